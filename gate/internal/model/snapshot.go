package model

import (
	"slices"
	"time"
)

// Snapshot is all that is known of one workload. Its lists may still hold
// objects of an earlier workload of that name: match on Owner.
type Snapshot struct {
	Objects
	// Unbroken is set when no state of the workload can have been missed
	// between its previous version and this one.
	Unbroken bool
	// Nearby holds names like that of a missing workload.
	Nearby []string
	// NoNamespace is set if its namespace is known not to exist either.
	NoNamespace bool

	// revised is set once anything but a first list has been applied.
	revised bool
	lists   map[Collection]listState
	// epoch is the API server's time when the run began.
	epoch time.Time
	// podSet indexes Pods, from when it is first asked for until the next list of them.
	podSet *PodSet
}

type listState struct {
	version    uint64
	unreadable string
	late       bool
}

// Rollout returns the workload, or nil if there is none or it is of another kind.
func (s *Snapshot) Rollout() *Rollout {
	if len(s.Rollouts) == 0 {
		return nil
	}
	return &s.Rollouts[0]
}

// Workload returns the object that the Rollout's workloadRef names, or nil.
func (s *Snapshot) Workload() *TemplateHolder {
	r := s.Rollout()
	if r == nil || r.WorkloadRef == nil {
		return nil
	}
	if at, ok := find(s.Workloads, r.WorkloadRef.Name); ok {
		return &s.Workloads[at]
	}
	return nil
}

// Template returns the template in force, wherever it is kept.
func (s *Snapshot) Template() (Template, bool) {
	if b := s.Builtin(); b != nil {
		return b.Template, true
	}
	if w := s.Workload(); w != nil {
		return w.Template, true
	}
	if r := s.Rollout(); r != nil && r.WorkloadRef == nil {
		return r.Template, true
	}
	return Template{}, false
}

// ReplicaSet returns the Rollout's ReplicaSet with that pod hash, or nil.
func (s *Snapshot) ReplicaSet(hash string) *ReplicaSet {
	r := s.Rollout()
	for i := range s.ReplicaSets {
		if rs := &s.ReplicaSets[i]; r != nil && rs.Owner == r.UID && rs.Hash == hash {
			return rs
		}
	}
	return nil
}

// AnyReplicaSet reports whether one of the Rollout's ReplicaSets fits.
func (s *Snapshot) AnyReplicaSet(fits func(*ReplicaSet) bool) bool {
	return slices.ContainsFunc(s.ReplicaSets, func(rs ReplicaSet) bool { return rs.Owner == s.Rollout().UID && fits(&rs) })
}

// Answered reports whether the API server has listed or refused the collection.
func (s *Snapshot) Answered(collection Collection) bool {
	_, ok := s.lists[collection]
	return ok
}

// Unreadable returns why the collection cannot be read, or "".
func (s *Snapshot) Unreadable(collection Collection) string { return s.lists[collection].unreadable }

// Awaited reports whether the collection's list is still on its way.
func (s *Snapshot) Awaited(collection Collection) bool {
	return !s.Answered(collection) || s.lists[collection].late
}

// FirstLists reports whether the snapshot holds nothing but the first list of each
// collection. A source lists the workload first, so that is as good as a fresh read.
func (s *Snapshot) FirstLists() bool { return !s.revised }

// Readable reports whether the collection has been listed.
func (s *Snapshot) Readable(collection Collection) bool {
	return s.Answered(collection) && s.Unreadable(collection) == ""
}

// ServerTime returns the API server's clock at the given time into the run, or the zero time if that is unknown.
func (s *Snapshot) ServerTime(now time.Duration) time.Time {
	if s.epoch.IsZero() {
		return time.Time{}
	}
	return s.epoch.Add(now)
}

// Apply takes in a change. Anything older than what is held is dropped, so
// changes may repeat, and a watch may lag behind a fresh read.
func (s *Snapshot) Apply(c Change, now time.Duration) {
	if !c.ServerTime.IsZero() {
		s.epoch = c.ServerTime.Add(-now)
	}
	if c.Op == OpRead {
		s.Nearby, s.NoNamespace = c.Nearby, c.NoNamespace
	}
	before := s.WorkloadVersion()
	for _, b := range c.Batches {
		s.revised = s.revised || c.Op != OpList || s.Answered(b.Collection)
		s.applyBatch(c.Op, b)
	}
	if s.WorkloadVersion() != before {
		s.Unbroken = c.Op == OpPut
	}
}

// TemplateHolder returns the object that holds the workload's pod template, if that is not the workload itself.
func (s *Snapshot) TemplateHolder(namespace string) (holder Ref, isElsewhere bool) {
	r := s.Rollout()
	if r == nil || r.WorkloadRef == nil {
		return Ref{}, false
	}
	return Ref{Kind: Kind(r.WorkloadRef.Kind), Namespace: namespace, Name: r.WorkloadRef.Name}, true
}
