package model

import (
	"slices"
	"time"
)

// Event is a Kubernetes event about a workload or one of its pods.
type Event struct {
	Meta
	Reason EventReason
	// Warning is set for an event of that type.
	Warning bool
	Message string
	Count   int
	First   time.Time
	Last    time.Time
}

// EventReason is the kind of an event.
type EventReason string

// The reasons that the judge reads, beside those of routing errors. Each must be in Useful.
const (
	EventCompleted      EventReason = "RolloutCompleted"
	EventAborted        EventReason = "RolloutAborted"
	EventPaused         EventReason = "RolloutPaused"
	EventReconcileError EventReason = "ReconciliationError"
	EventWeightUpdated  EventReason = "TrafficWeightUpdated"
	EventSkipSteps      EventReason = "SkipSteps"

	EventBackOff          EventReason = "BackOff"
	EventFailedScheduling EventReason = "FailedScheduling"
	EventFailed           EventReason = "Failed"
	EventFailedMount      EventReason = "FailedMount"
	EventPulling          EventReason = "Pulling"
	EventPulled           EventReason = "Pulled"
	EventUnhealthy        EventReason = "Unhealthy"

	EventProvisioned EventReason = "ProvisioningSucceeded"
)

// Routing reports whether the event is a traffic router's error.
func (r EventReason) Routing() bool {
	return slices.Contains([]EventReason{
		"TrafficRoutingError", "WeightVerifyError", "VirtualServiceNotFound", "DestinationRuleNotFound",
		"TrafficSplitNotCreated", "TargetGroupVerifyError", "LoadBalancerNotFound",
	}, r)
}

// ofClaim reports whether the event says how the binding of a PersistentVolumeClaim goes. Most such events are not warnings.
func (r EventReason) ofClaim() bool {
	return slices.Contains([]EventReason{"FailedBinding", "ExternalProvisioning", "Provisioning", EventProvisioned}, r)
}

// Useful reports whether the judge reads such events. Others are dropped as they arrive, unless they are warnings.
func (r EventReason) Useful() bool {
	return r.Routing() || r.ofBuiltin() || r.ofClaim() || slices.Contains([]EventReason{
		EventCompleted, EventAborted, EventPaused, EventReconcileError, EventWeightUpdated, EventSkipSteps,
		EventBackOff, EventFailedScheduling, EventFailed, EventFailedMount, EventPulling, EventPulled, EventUnhealthy,
	}, r)
}

// LastEvent returns the newest event about the object with that UID that fits, or nil.
func LastEvent(events []Event, subject string, fits func(Event) bool) *Event {
	var last *Event
	for i := range events {
		if e := &events[i]; e.Owner == subject && fits(*e) && (last == nil || e.Version > last.Version) {
			last = e
		}
	}
	return last
}
