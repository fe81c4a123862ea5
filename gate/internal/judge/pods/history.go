package pods

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// loopRestarts is the number of restarts that makes crashes a loop.
const loopRestarts = 3

// history is what is remembered of one pod.
//
// The kubelet tries a pull, a mount or a start again after ever longer waits, and
// shows the last error until then, even if the cause has been mended meanwhile. So
// a fault is fatal once a try made after the grace has failed. Events tell
// of most tries, and can be lost or forbidden, so the wait ends after a second grace.
type history struct {
	events events
	// faulty is set from a fatal error until the pod is free of errors, and since is when that began.
	faulty bool
	since  time.Duration
	// broken is set if the pod's fault would be fatal, were it to last. failed is set once it is.
	broken, failed bool
	// excused is set if it is crashing, and a prerequisite in the release may be the reason.
	excused bool

	mount      try
	containers map[string]*containerHistory
}

type containerHistory struct {
	// started is when it last came up after a crash. tried is its last pull or creation, and exited the end of its last run.
	started, tried, exited try
}

// try is something that the kubelet repeats. id tells one time from the next.
type try struct {
	id uint64
	at time.Duration
}

func (t *try) note(id uint64, at time.Duration) {
	if id > t.id {
		*t = try{id, at}
	}
}

// update returns the wait until the pod's standing changes by itself.
func (p *history) update(in Input, excuse excuse, pod *model.Pod) time.Duration {
	if in.NewStage {
		p.since, p.failed = in.Now.Sighted, false
	}
	s := p.survey(in, excuse, pod)
	hasFault, healed := s.down || s.looping, !s.down && !s.unsettled
	switch {
	case hasFault && !p.faulty:
		p.faulty, p.since = true, in.Now.Sighted
	case healed:
		p.faulty = false
	}
	stuck := s.down && !s.pulling
	p.broken, p.excused = s.crashing || stuck, s.excused
	if !p.faulty {
		p.failed = false
		return s.wake
	}
	graceEnds := p.since + in.Grace
	graceLeft := graceEnds - in.Now.Sighted
	retried := s.lastTry >= graceEnds || graceLeft+in.Grace <= 0
	fatal := stuck && retried
	if in.SkipRetry {
		fatal = s.down
	}
	fatal = fatal && !s.downWithExcuse
	stillFailed := p.failed && s.looping && !s.excused
	p.failed = false
	if graceLeft <= 0 {
		p.failed = fatal || stillFailed
	}
	return clock.Soonest(s.wake, graceLeft, graceLeft+in.Grace)
}

// survey is the state of a pod's volumes and containers, taken together.
type survey struct {
	// down is set if a fatal error shows just now, and lastTry is the time of the newest try that gave one.
	down    bool
	lastTry time.Duration
	// pulling is set if an image is being pulled. The kubelet retries nothing else in the pod meanwhile.
	pulling bool
	// crashing is set if a container is down after a crash, or has crashed twice.
	// looping is set if one is in a crash loop, whether it is up or down just now.
	crashing, looping bool
	// excused is set if a container's last crash has an excuse, and downWithExcuse if such crashes are all that has the pod down.
	excused, downWithExcuse bool
	// unsettled is set for a pod that is on its way from one error to the next: not down, but not healed either.
	unsettled bool
	wake      time.Duration
}

func (s *survey) isDown(last try, excused bool) {
	if !s.down || !excused {
		s.downWithExcuse = excused
	}
	s.down, s.lastTry = true, max(s.lastTry, last.at)
}

func (p *history) survey(in Input, excuse excuse, pod *model.Pod) survey {
	s := survey{wake: clock.Never, pulling: p.events.pulling()}
	if e := p.events.missingVolume(pod); e != nil {
		p.mount.note(e.Version, in.Now.Sighted)
		s.isDown(p.mount, false)
	}
	for _, c := range pod.Containers {
		untroubled := c.Exit == nil && c.Waiting == ""
		if !untroubled && !c.Completed() {
			p.surveyContainer(in, excuse, c, &s)
		}
	}
	return s
}

func (p *history) surveyContainer(in Input, excuse excuse, c model.ContainerState, s *survey) {
	past := p.container(c.Name)
	if c.Running {
		past.started.note(uint64(c.Restarts)+1, startOf(in.Now, c))
		s.wake = clock.Soonest(s.wake, p.healsIn(in, c))
	} else {
		past.exited.note(uint64(c.Restarts), in.Now.Sighted)
	}
	crashing := p.crashing(in, c)
	looping := crashing && c.Restarts >= loopRestarts
	excused := crashing && excuse.covers(c.Exit)
	switch {
	case pullFails(c):
		began, pulled := p.events.lastPull(c.Image)
		past.tried.note(began, in.Now.Sighted)
		// The status trails the events, and shows the old error for a moment after a pull has succeeded.
		s.pulling = s.pulling || pulled
		s.isDown(past.tried, false)
	case cannotRun(c):
		s.isDown(past.exited, false)
	case waitingFaults[c.Waiting] != "":
		past.tried.note(p.events.lastFailure(), in.Now.Sighted)
		s.isDown(past.tried, false)
	case looping && !c.Running:
		s.isDown(past.exited, excused)
	}
	upAfterOneCrash := c.Running && c.Restarts <= 1
	if crashing && !upAfterOneCrash {
		s.crashing = true
	}
	s.looping, s.excused = s.looping || looping, s.excused || excused
	s.unsettled = s.unsettled || crashing || c.Waiting != ""
}

func (p *history) container(name string) *containerHistory {
	if p.containers == nil {
		p.containers = map[string]*containerHistory{}
	}
	if p.containers[name] == nil {
		p.containers[name] = &containerHistory{}
	}
	return p.containers[name]
}

// startOf returns when a running container came up, in sighted time.
func startOf(now clock.Time, c model.ContainerState) time.Duration {
	if up, known := now.Ago(c.Started); known {
		return now.Sighted - max(up-clock.StampSlack, 0)
	}
	return now.Sighted
}

// healsIn returns how much longer a restarted container must stay up.
func (p *history) healsIn(in Input, c model.ContainerState) time.Duration {
	return p.containers[c.Name].started.at + containerProbation(c, in.Grace) - in.Now.Sighted
}

// crashing reports whether a container has exited, and has not stayed up for its probation since.
func (p *history) crashing(in Input, c model.ContainerState) bool {
	if c.Exit == nil || c.Completed() {
		return false
	}
	return !c.Running || p.healsIn(in, c) > 0
}
