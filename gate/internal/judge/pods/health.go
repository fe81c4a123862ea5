// Package pods says how the pods of an update are doing, whoever owns them:
// which cannot start, why, and whether that has gone on for too long.
package pods

import (
	"maps"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// loopRestarts is the number of restarts that makes crashes a loop.
const loopRestarts = 3

// Input is one look at the pods.
type Input struct {
	Now clock.Time
	// Grace is how long a fault must last to be fatal, and a container must stay up to have healed.
	Grace time.Duration
	Pods  []*model.Pod
	// Events are those about the pods, and may include others.
	Events []model.Event
	// Unreadable says why the pods cannot be seen, or is "".
	Unreadable string
	// NewStage is set when the update has just taken a step. The pods were good
	// enough for that, so their faults get a new grace.
	NewStage bool
}

// Owned returns the pods of one owner, less those that are evicted, preempted
// or being deleted: that is not the update's fault.
func Owned(all []model.Pod, ownerUID string) []*model.Pod {
	var pods []*model.Pod
	for i := range all {
		if pod := &all[i]; pod.Owner == ownerUID && !pod.Deleting && !pod.Disrupted {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Health remembers the faults of the scheduled pods. The zero value is ready.
type Health struct {
	byUID map[string]*history
	// registryAnswers keeps the registry's first answer for each image. The
	// kubelet soon replaces it with "Back-off pulling image".
	registryAnswers map[string]string
}

// history is what is remembered of one pod.
type history struct {
	// faulty is set from a fatal error until the pod is free of errors, and since is when that began.
	faulty bool
	since  time.Duration
	// looping is set while a container is in a crash loop, whether it is up or down just now.
	looping bool
	// failed is set once the pod was found down after the grace.
	failed bool
	starts map[string]start
}

// start is when a container that had crashed came up again.
type start struct {
	restarts int
	at       time.Duration
}

// Update takes in a look at the pods, and reports on them.
func (h *Health) Update(in Input) Report {
	if h.byUID == nil {
		h.byUID, h.registryAnswers = map[string]*history{}, map[string]string{}
	}
	wake, scheduled := clock.Never, map[string]bool{}
	for _, pod := range in.Pods {
		if !pod.Scheduled {
			continue
		}
		scheduled[pod.UID] = true
		if h.byUID[pod.UID] == nil {
			h.byUID[pod.UID] = &history{starts: map[string]start{}}
		}
		for _, c := range pod.Containers {
			if c.Waiting == "ErrImagePull" && h.registryAnswers[c.Image] == "" {
				h.registryAnswers[c.Image] = c.Message
			}
		}
		wake = min(wake, h.byUID[pod.UID].update(in, pod))
	}
	maps.DeleteFunc(h.byUID, func(uid string, _ *history) bool { return !scheduled[uid] })
	return Report{
		Wake: wake, count: len(in.Pods), unreadable: in.Unreadable, findings: h.findings(in),
		AllCrashing: h.all(func(p *history) bool { return p.looping }),
		allFailed:   h.all(func(p *history) bool { return p.failed }),
	}
}

func (h *Health) all(is func(*history) bool) bool {
	for _, p := range h.byUID {
		if !is(p) {
			return false
		}
	}
	return len(h.byUID) > 0
}

// update returns the wait until the pod's standing changes by itself.
func (p *history) update(in Input, pod *model.Pod) time.Duration {
	if in.NewStage {
		p.since, p.failed = in.Now.Sighted, false
	}
	// A pod that is on its way from one error to the next is not down, but it has not healed either.
	down, unsettled, wake := mountFailure(in.Events, pod) != "", false, clock.Never
	p.looping = false
	for _, c := range pod.Containers {
		if c.Running && c.Exit != nil {
			p.noteStart(in.Now, c)
			wake = clock.Soonest(wake, p.healsIn(in, c))
		}
		crashing := p.crashing(in, c)
		looping := crashing && c.Restarts >= loopRestarts
		p.looping = p.looping || looping
		down = down || waitingFaults[c.Waiting] != "" || cannotStart(c) || looping && !c.Running
		unsettled = unsettled || crashing || c.Waiting != ""
	}
	switch {
	case (down || p.looping) && !p.faulty:
		p.faulty, p.since = true, in.Now.Sighted
	case !down && !unsettled:
		p.faulty = false
	}
	graceLeft := p.since + in.Grace - in.Now.Sighted
	p.failed = p.faulty && graceLeft <= 0 && (down || p.failed && p.looping)
	if p.faulty {
		wake = clock.Soonest(wake, graceLeft)
	}
	return wake
}

func (p *history) noteStart(now clock.Time, c model.ContainerState) {
	if last, seen := p.starts[c.Name]; seen && last.restarts == c.Restarts {
		return
	}
	at := now.Sighted
	if up, known := now.Ago(c.Started); known {
		at -= max(up-clock.StampSlack, 0)
	}
	p.starts[c.Name] = start{c.Restarts, at}
}

// healsIn returns how much longer a restarted container must stay up.
func (p *history) healsIn(in Input, c model.ContainerState) time.Duration {
	return p.starts[c.Name].at + in.Grace - in.Now.Sighted
}

// crashing reports whether a container has exited, and has not stayed up for the grace since.
func (p *history) crashing(in Input, c model.ContainerState) bool {
	if c.Exit == nil || c.Init && c.Exited && c.Exit.Code == 0 {
		return false
	}
	return !c.Running || p.healsIn(in, c) > 0
}
