package node

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The reasons for which a container waits.
const (
	containerCreating = "ContainerCreating"
	podInitializing   = "PodInitializing"
	invalidImageName  = "InvalidImageName"
	errImagePull      = "ErrImagePull"
	imagePullBackOff  = "ImagePullBackOff"
	configError       = "CreateContainerConfigError"
	runContainerError = "RunContainerError"
	crashLoopBackOff  = "CrashLoopBackOff"
)

// container is a state machine that moves at most one visible step per sync, so
// that a busy machine slows a crash loop down but skips none of its states.
type container struct {
	pod    *pod
	spec   corev1.Container
	init   bool
	status corev1.ContainerStatus

	firstTry, firstStart time.Time
	since                time.Time // when the present state began
	pulled               bool
	initialized          bool // the next container may start
}

func newContainer(p *pod, spec corev1.Container, isInit bool) *container {
	c := &container{pod: p, spec: spec, init: isInit}
	c.status = corev1.ContainerStatus{Name: spec.Name, Image: spec.Image}
	if len(p.obj.Spec.InitContainers) > 0 {
		c.wait(podInitializing, "")
	} else {
		c.wait(containerCreating, "")
	}
	return c
}

func (c *container) advance() {
	b := c.behaviour()
	switch {
	case c.status.State.Running != nil:
		c.run(b)
	case c.status.State.Terminated != nil:
		if !c.done() && !c.pod.before(c.since.Add(exitShown)) {
			c.status.LastTerminationState = c.status.State
			c.backOff()
		}
	case c.waitingFor(runContainerError):
		if !c.pod.before(c.since.Add(crashUptime)) {
			c.backOff()
		}
	case c.waitingFor(crashLoopBackOff):
		if !c.pod.before(c.since.Add(backOff)) {
			c.status.RestartCount++
			c.start(b)
		}
	case c.pull(b) && c.configure(b):
		c.firstStart = c.pod.now
		c.start(b)
	}
}

func (c *container) behaviour() behaviour {
	tag := tagOf(c.spec.Image)
	if override := c.pod.obj.Annotations[BehaviourAnnotation]; override != "" && !c.init {
		tag = override
	}
	b := parseBehaviour(tag, c.pod.firstOfOwner)
	if b.exitOnce && c.status.LastTerminationState.Terminated != nil {
		b = behaviour{}
	}
	if b.exit == nil && c.runsToCompletion() {
		b.exit = &completed
	}
	return b
}

func (c *container) start(b behaviour) {
	id := fmt.Appendf(nil, "%s/%s/%d", c.pod.obj.UID, c.spec.Name, c.status.RestartCount)
	c.status.ContainerID = fmt.Sprintf("containerd://%x", sha256.Sum256(id))
	c.status.ImageID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(c.spec.Image)))
	c.enter(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(c.pod.now)}})
	if b.exit == &startError {
		c.failToStart()
		return
	}
	c.initialized = c.initialized || !c.runsToCompletion()
	c.run(b)
}

func (c *container) failToStart() {
	command := "/app"
	if len(c.spec.Command) > 0 {
		command = c.spec.Command[0]
	}
	message := fmt.Sprintf("failed to create containerd task: failed to create shim task: OCI runtime create failed: "+
		"runc create failed: unable to start container process: exec: %q: executable file not found in $PATH: unknown", command)
	c.pod.event(c, corev1.EventTypeWarning, "Failed", "Error: "+message)
	c.terminate(startError)
	// The runtime gives the epoch as the start of a container that never ran.
	c.status.State.Terminated.Message, c.status.State.Terminated.StartedAt = message, metav1.Unix(0, 0)
	if !c.done() {
		c.status.LastTerminationState = c.status.State
		c.wait(runContainerError, message)
		c.pod.before(c.since.Add(crashUptime))
	}
}

func (c *container) run(b behaviour) {
	healthy := c.pod.before(c.firstStart.Add(b.healthy))
	switch {
	case b.exit == nil || healthy:
		c.probe(b)
	case c.pod.before(c.since.Add(b.uptime)):
		// With no probe to fail, even a doomed container counts as ready.
		c.status.Ready = c.spec.ReadinessProbe == nil && !c.runsToCompletion()
	default:
		c.terminate(*b.exit)
	}
}

func (c *container) probe(b behaviour) {
	c.status.Ready = !b.unready && !c.runsToCompletion()
	if b.flaps {
		turn := c.pod.now.Sub(c.since) / retryPeriod
		c.status.Ready = turn%2 == 0
		c.pod.before(c.since.Add((turn + 1) * retryPeriod))
	}
	if (b.unready || b.flaps) && !c.status.Ready {
		c.pod.keepWarning(c, "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")
	}
}

func (c *container) terminate(how exit) {
	c.enter(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode:    how.code,
		Reason:      how.reason,
		StartedAt:   metav1.NewTime(c.since),
		FinishedAt:  metav1.NewTime(c.pod.now),
		ContainerID: c.status.ContainerID,
	}})
	if c.runsToCompletion() && how == completed {
		c.initialized, c.status.Ready = true, true
	}
	if !c.done() {
		c.pod.before(c.since.Add(exitShown))
	}
}

func (c *container) backOff() {
	obj := c.pod.obj
	pod := fmt.Sprintf("%s_%s(%s)", obj.Name, obj.Namespace, obj.UID)
	quoted := min(10*time.Second<<min(c.status.RestartCount, 5), 5*time.Minute)
	c.wait(crashLoopBackOff, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", quoted, c.spec.Name, pod))
	c.pod.event(c, corev1.EventTypeWarning, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, pod))
	c.pod.before(c.since.Add(backOff))
}

// done reports whether the container has ended and will not be restarted.
func (c *container) done() bool {
	end, policy := c.status.State.Terminated, c.pod.obj.Spec.RestartPolicy
	switch {
	case end == nil, c.init && !c.runsToCompletion():
		return false
	case end.ExitCode == 0:
		return c.init || policy != corev1.RestartPolicyAlways
	}
	return policy == corev1.RestartPolicyNever
}

// runsToCompletion is true of init containers other than sidecars.
func (c *container) runsToCompletion() bool { return c.init && c.spec.RestartPolicy == nil }

func (c *container) waitingFor(reason string) bool {
	return c.status.State.Waiting != nil && c.status.State.Waiting.Reason == reason
}

func (c *container) wait(reason, message string) {
	c.enter(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func (c *container) enter(state corev1.ContainerState) {
	c.status.State, c.since = state, c.pod.now
	c.status.Ready, c.status.Started = false, new(state.Running != nil)
}
