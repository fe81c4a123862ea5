package model

import "time"

// The other objects of a release are those that are no workloads: Services, routes, custom resources and so on.

// Statuses is the collection of a group of other objects.
const Statuses Collection = "statuses"

// OpServed tells how the cluster serves the kind of an ObjectGroup.
const OpServed Op = "served"

// ObjectGroup is those of a release's other objects that have one kind and namespace. They are read together.
type ObjectGroup struct {
	// Ref is the Target of every change about the group.
	Ref
	APIVersion, ObjectKind string
	Names                  []string
	// WantStatus is false if no rule would read their status, so that only OpServed is wanted.
	WantStatus bool
}

// Served is how the cluster serves a kind. If it has a status, and that is wanted, lists of it follow.
type Served struct {
	ClusterScoped, HasStatus bool
	// Unreadable says why that is not known.
	Unreadable string
}

// ObjectStatus is the little that is read of another object.
type ObjectStatus struct {
	Meta
	// Generation is the spec's, and Observed the one that the status names. Either is 0 if there is none.
	Generation, Observed int64
	HasStatus            bool
	// Suspended is set if the spec tells its controller to leave changes alone.
	Suspended bool
	Phase     string
	// LoadBalancer is set for a Service of that type, and HasAddress once a load balancer has one.
	LoadBalancer, HasAddress bool
	Conditions               []ObjectCondition
	// Parts has one entry for each parent in a route's spec, or each listener in a Gateway's.
	Parts []ObjectPart
}

// ObjectPart is something in an object's spec that has conditions of its own. It has none until the status mentions it.
type ObjectPart struct {
	Name       string
	Conditions []ObjectCondition
}

// ObjectCondition is one entry of a list of conditions. Unlike a workload's, it may be Unknown, and may name a generation.
type ObjectCondition struct {
	Type, Status    string
	Reason, Message string
	Observed        int64
}

// The types of condition that the rules for other objects read. No others are kept.
const (
	ConditionReady         = "Ready"
	ConditionAvailable     = "Available"
	ConditionStalled       = "Stalled"
	ConditionReconciling   = "Reconciling"
	ConditionAccepted      = "Accepted"
	ConditionProgrammed    = "Programmed"
	ConditionResolvedRefs  = "ResolvedRefs"
	ConditionEstablished   = "Established"
	ConditionNamesAccepted = "NamesAccepted"
	ConditionIssuing       = "Issuing"
	ConditionPaused        = "Paused"
	ConditionFallback      = "Fallback"
)

// Status returns the other object with that name, or nil.
func (s *Snapshot) Status(name string) *ObjectStatus {
	at, found := find(s.Statuses, name)
	if !found {
		return nil
	}
	return &s.Statuses[at]
}

// Age returns how long the object has existed at that time of the API server's, or 0 if that is unknown.
func (o *ObjectStatus) Age(serverTime time.Time) time.Duration {
	if serverTime.IsZero() || o.Created.IsZero() {
		return 0
	}
	return serverTime.Sub(o.Created)
}
