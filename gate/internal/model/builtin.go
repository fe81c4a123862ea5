package model

import (
	"slices"
	"time"
)

// Builtin is a workload of one of Kubernetes' own kinds: a Deployment, a
// StatefulSet, a DaemonSet or a Job. The API server has filled in its defaults.
type Builtin struct {
	Meta
	Generation, ObservedGeneration int64
	// Annotations holds only the keys that the user expects.
	Annotations map[string]string
	// GitOps names the tool that manages it, if any.
	GitOps      string
	Restoration Restoration
	// Flagger is set if it bears the marks of being the target of a Flagger Canary.
	Flagger  bool
	Selector string
	Template Template

	// Desired is spec.replicas, or the number of nodes that should run a DaemonSet's pod.
	Desired int
	// MaxUnavailable is how many of those an update may take down at once.
	MaxUnavailable  int
	MinReadySeconds int
	// StartupSeconds is how long the probes of a StatefulSet or DaemonSet allow a pod to take to start.
	StartupSeconds int
	// OnDelete is set if the controller replaces no pod by itself.
	OnDelete bool
	// Pods, Updated and Available are the counts of the status. Available includes old pods.
	Pods, Updated, Available int
	// Misscheduled counts the nodes that have a DaemonSet's pod and should not. They are in no other count.
	Misscheduled int
	Conditions   Conditions

	// Only the one for the workload's kind is set. A DaemonSet has no fields of its own.
	Deployment  *Deployment
	StatefulSet *StatefulSet
	Job         *Job
}

// Observed reports whether the controller has seen this generation of the spec.
func (b *Builtin) Observed() bool { return b.ObservedGeneration >= b.Generation }

// Deployment is what only a Deployment has.
type Deployment struct {
	// Revision is the annotation that the controller copies from the newest ReplicaSet.
	Revision        int
	Paused          bool
	Recreate        bool
	DeadlineSeconds int
}

// StatefulSet is what only a StatefulSet has.
type StatefulSet struct {
	// UpdateRevision names the ControllerRevision of the template.
	UpdateRevision string
	// Partition is the number of pods, counted from FirstOrdinal, that keep the old revision.
	Partition, FirstOrdinal int
	// Parallel is the podManagementPolicy. The other, OrderedReady, is the default.
	Parallel bool
}

// Job is what only a Job has.
type Job struct {
	Suspended   bool
	Parallelism int
	// Completions is 0 if any one success completes the Job.
	Completions               int
	Active, Succeeded, Failed int
	// ManagedBy names the controller that runs it, if that is not Kubernetes' own.
	ManagedBy string
}

// ControllerRevision is one revision of a StatefulSet or a DaemonSet.
type ControllerRevision struct {
	Meta
	Revision int
	// Hash is the controller-revision-hash label of its pods.
	Hash     string
	Template Template
	// Placement is a digest of the fields of the template that choose nodes.
	Placement string
}

// The condition types of a Job. The controller sets JobFailing as soon as a
// failure is certain, and the other two once the pods have ended.
const (
	JobComplete ConditionType = "Complete"
	JobFailed   ConditionType = "Failed"
	JobFailing  ConditionType = "FailureTarget"
)

// The reasons of the built-in controllers' events, beside those of a failed Job.
const (
	EventFailedCreate EventReason = "FailedCreate"
	EventCreatedPod   EventReason = "SuccessfulCreate"
	EventDeletedPod   EventReason = "SuccessfulDelete"
	EventJobCompleted EventReason = "Completed"
)

// JobFailure reports whether the event says that a Job has failed.
func (r EventReason) JobFailure() bool {
	return slices.Contains([]EventReason{
		"BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "MaxFailedIndexesExceeded", "FailedIndexes",
	}, r)
}

func (r EventReason) ofBuiltin() bool {
	return r.JobFailure() || slices.Contains([]EventReason{EventFailedCreate, EventCreatedPod, EventDeletedPod, EventJobCompleted}, r)
}

// Builtin returns the workload, or nil if there is none or it is a Rollout.
func (o *Objects) Builtin() *Builtin {
	if len(o.Builtins) == 0 {
		return nil
	}
	return &o.Builtins[0]
}

// Identity returns the workload's own annotations and its newest revision, whatever its kind.
func (o *Objects) Identity() (annotations map[string]string, revision int) {
	if len(o.Rollouts) > 0 {
		return o.Rollouts[0].Annotations, o.Rollouts[0].Revision
	}
	b := o.Builtin()
	if b == nil {
		return nil, 0
	}
	for _, rs := range o.ReplicaSets {
		if rs.Owner == b.UID {
			revision = max(revision, rs.Revision)
		}
	}
	for _, r := range o.Revisions {
		if r.Owner == b.UID {
			revision = max(revision, r.Revision)
		}
	}
	return b.Annotations, revision
}

// NewestTemplate returns when the workload with that UID last got a pod template that it had not had before, or
// zero if that cannot be seen. returned is set if it has since gone back to an earlier one, which keeps its first date.
func (o *Objects) NewestTemplate(uid string) (at time.Time, returned bool) {
	var current int
	var currentAt time.Time
	note := func(m Meta, revision int) {
		if m.Owner != uid {
			return
		}
		if m.Created.After(at) {
			at = m.Created
		}
		if revision > current {
			current, currentAt = revision, m.Created
		}
	}
	for _, rs := range o.ReplicaSets {
		note(rs.Meta, rs.Revision)
	}
	for _, r := range o.Revisions {
		note(r.Meta, r.Revision)
	}
	return at, currentAt.Before(at)
}
