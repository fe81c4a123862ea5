package node

import (
	corev1 "k8s.io/api/core/v1"
)

// The reasons that the scheduler gives. All others are the kubelet's.
const (
	scheduled        = "Scheduled"
	failedScheduling = "FailedScheduling"
)

// event records an event on the pod, or on one container if c is not nil. A pod
// that has had no warning gets no events: they would double the cost of a good one.
func (p *pod) event(c *container, eventType, reason, message string) {
	if eventType == corev1.EventTypeWarning {
		p.warned[message] = p.now
	} else if len(p.warned) == 0 {
		return
	}
	about := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.obj.Namespace, Name: p.obj.Name, UID: p.obj.UID}
	if c != nil {
		about.FieldPath = "spec.containers{" + c.spec.Name + "}"
		if c.init {
			about.FieldPath = "spec.initContainers{" + c.spec.Name + "}"
		}
	}
	recorder := p.node.kubelet
	if reason == scheduled || reason == failedScheduling {
		recorder = p.node.scheduler
	}
	recorder.Event(about, eventType, reason, message)
}

// keepWarning reports a lasting fault once per retryPeriod, and asks for the
// sync that will find out whether it has healed.
func (p *pod) keepWarning(c *container, reason, message string) {
	if !p.before(p.warned[message].Add(retryPeriod)) {
		p.event(c, corev1.EventTypeWarning, reason, message)
		p.before(p.now.Add(retryPeriod))
	}
}
