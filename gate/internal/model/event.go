package model

import (
	"slices"
	"time"
)

// Event is a Kubernetes event about a Rollout or one of its pods.
type Event struct {
	Meta
	Reason  EventReason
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

	EventFailed      EventReason = "Failed"
	EventFailedMount EventReason = "FailedMount"
	EventPulling     EventReason = "Pulling"
	EventPulled      EventReason = "Pulled"
	EventUnhealthy   EventReason = "Unhealthy"
)

// Routing reports whether the event is a traffic router's error.
func (r EventReason) Routing() bool {
	return slices.Contains([]EventReason{
		"TrafficRoutingError", "WeightVerifyError", "VirtualServiceNotFound", "DestinationRuleNotFound",
		"TrafficSplitNotCreated", "TargetGroupVerifyError", "LoadBalancerNotFound",
	}, r)
}

// Useful reports whether the judge reads such events. Others are dropped as they arrive.
func (r EventReason) Useful() bool {
	return r.Routing() || slices.Contains([]EventReason{
		EventCompleted, EventAborted, EventPaused, EventReconcileError,
		EventFailed, EventFailedMount, EventPulling, EventPulled, EventUnhealthy,
	}, r)
}
