package judge

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// loopRestarts is the number of restarts that makes crashes a loop.
const loopRestarts = 3

var (
	// waitingFaults are the container states that no amount of waiting is expected to cure.
	waitingFaults = map[string]result.Reason{
		"ErrImagePull": result.ImagePullFailed, "ImagePullBackOff": result.ImagePullFailed,
		"InvalidImageName": result.ImagePullFailed, "ErrImageNeverPull": result.ImagePullFailed,
		"ImageInspectError": result.ImagePullFailed, "RegistryUnavailable": result.ImagePullFailed,
		"SignatureValidationFailed":  result.ImagePullFailed,
		"CreateContainerConfigError": result.ConfigMissing,
		"CreateContainerError":       result.ContainerCannotRun, "RunContainerError": result.ContainerCannotRun,
	}
	missingVolume = regexp.MustCompile(`(secret|configmap) "[^"]+" not found|references non-existent (secret|config) key`)
)

// podWatch is the memory of the pinned update's scheduled pods.
type podWatch struct {
	health map[string]*podHealth
	// answers keeps the registry's first answer for each image, since a back-off replaces it.
	answers map[string]string
}

type podHealth struct {
	// since is when its present run of fatal errors began, on the seen clock.
	since  time.Duration
	faulty bool
	// looping is set while it is in a crash loop, up or down; doomed once it was down after the grace.
	looping, doomed bool
	// starts holds, by container, when its latest start was.
	starts map[string]start
}

type start struct {
	restarts int
	at       time.Duration
}

// of returns what is remembered of a pod, which may be nothing yet.
func (w *podWatch) of(pod *model.Pod) *podHealth {
	if h := w.health[pod.UID]; h != nil {
		return h
	}
	return &podHealth{starts: map[string]start{}}
}

// movedOn gives faults a new grace: the pods were good enough for a step.
func (w *podWatch) movedOn(now time.Duration) {
	for _, h := range w.health {
		h.since, h.doomed = now, false
	}
}

func (w *podWatch) all(is func(*podHealth) bool) bool {
	for _, h := range w.health {
		if !is(h) {
			return false
		}
	}
	return len(w.health) > 0
}

// allCrashing reports whether every pod is in a crash loop, even if all are up just now.
func (w *podWatch) allCrashing() bool { return w.all(func(h *podHealth) bool { return h.looping }) }

// pinnedPods leaves out old pods, and those that are evicted, preempted or going.
func (j *Judge) pinnedPods() []*model.Pod {
	rs := j.replicaSet()
	var pods []*model.Pod
	for i := range j.s.Pods {
		if pod := &j.s.Pods[i]; rs != nil && pod.Owner == rs.UID && !pod.Deleting && !pod.Disrupted {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (j *Judge) trackPods() {
	w := &j.pods
	if w.health == nil {
		w.health, w.answers = map[string]*podHealth{}, map[string]string{}
	}
	scheduled := map[string]bool{}
	for _, pod := range j.pinnedPods() {
		if !pod.Scheduled {
			continue
		}
		scheduled[pod.UID] = true
		w.health[pod.UID] = w.of(pod)
		j.trackPod(pod, w.health[pod.UID])
	}
	maps.DeleteFunc(w.health, func(uid string, _ *podHealth) bool { return !scheduled[uid] })
}

func (j *Judge) trackPod(pod *model.Pod, h *podHealth) {
	down, between := j.mountFailure(pod) != "", false
	h.looping = false
	for _, c := range pod.Containers {
		if c.Waiting == "ErrImagePull" && j.pods.answers[c.Image] == "" {
			j.pods.answers[c.Image] = c.Message
		}
		crashing := j.crashing(c, h)
		looping := crashing && c.Restarts >= loopRestarts
		h.looping = h.looping || looping
		down = down || waitingFaults[c.Waiting] != "" || cannotStart(c) || looping && !c.Running
		between = between || crashing || c.Waiting != ""
	}
	switch {
	case (down || h.looping) && !h.faulty:
		h.faulty, h.since = true, j.clock.seen
	case !down && !between:
		h.faulty = false
	}
	// On the way from one error to the next it has not healed, but it may be about to.
	h.doomed = h.faulty && j.clock.due(h.since+j.opts.Grace-j.clock.seen) && (down || h.doomed && h.looping)
}

// crashing reports whether a container has exited, and has not stayed up for the grace since.
func (j *Judge) crashing(c model.ContainerState, h *podHealth) bool {
	switch {
	case c.Exit == nil, c.Init && c.Exited && c.Exit.Code == 0:
		return false
	case !c.Running:
		return true
	}
	if last, seen := h.starts[c.Name]; !seen || last.restarts != c.Restarts {
		at := j.clock.seen
		if up, known := j.ago(c.Started); known {
			at -= max(up-stampSlack, 0)
		}
		h.starts[c.Name] = start{c.Restarts, at}
	}
	return !j.clock.due(h.starts[c.Name].at + j.opts.Grace - j.clock.seen)
}

func cannotStart(c model.ContainerState) bool { return !c.Running && c.Exit.NeverRan() }

// mountFailure returns why a volume's Secret or ConfigMap is missing, or "".
// Only events tell: the pod just stays in ContainerCreating.
func (j *Judge) mountFailure(pod *model.Pod) string {
	if len(pod.Containers) == 0 || slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool {
		return c.Exit != nil || c.Waiting != "ContainerCreating" && c.Waiting != "PodInitializing"
	}) {
		return ""
	}
	e := lastEvent(j.s.PodEvents, pod.UID, func(e model.Event) bool {
		return e.Reason == model.EventPulling || e.Reason == model.EventPulled || e.Reason == model.EventFailedMount && missingVolume.MatchString(e.Message)
	})
	if e == nil || e.Reason != model.EventFailedMount {
		return ""
	}
	return e.Message
}

// podsFailed rules on an update none of whose pods can start. It applies in
// pauses and analysis too, where the controller's deadline never runs.
func (j *Judge) podsFailed() *ending {
	if !j.pods.all(func(h *podHealth) bool { return h.doomed }) {
		return nil
	}
	f := j.podFindings()[0]
	e := end(f.reason, "%s", f.summary(len(j.pinnedPods())))
	e.evidence = j.troubles()
	return e
}
