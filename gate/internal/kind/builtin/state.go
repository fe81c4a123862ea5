// Package builtin holds what Kubernetes' own kinds of workload have in common.
//
// The controllers of Deployments, StatefulSets and DaemonSets all keep a numbered
// copy of each pod template, and replace the pods of the older ones with those of
// the newest. None of them gives up or goes back, and none says which revision was
// the last good one. Each kind reads its controller's status into a State, and
// Follower does the rest.
package builtin

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// DefaultDeadline is the progress deadline of a kind that has none of its own. It is a Deployment's default.
const DefaultDeadline = 10 * time.Minute

// startupMargin is the time for scheduling and pulling that a deadline leaves on top of a long startup probe.
const startupMargin = 5 * time.Minute

// NoRevisionYet is the usual State.Stale.
const NoRevisionYet = "the controller has not made a revision of this template yet"

// Controller reads what one kind's controller has written. It changes nothing.
type Controller func(View) State

// View is one look at a workload that exists.
type View struct {
	*model.Builtin
	Ref      model.Ref
	Snapshot *model.Snapshot
	// SeenEmpty is the hash of the last revision that the gate saw finished with no pod wanted, or "".
	SeenEmpty string
}

// State is how a workload's newest revision stands.
type State struct {
	// History is the collection that holds the revisions, and Revisions are the workload's own.
	History   model.Collection
	Revisions []Revision
	// Stale says why the newest revision is not known to hold the present template, or is "".
	// It need not cover a generation that the controller has yet to observe.
	Stale string
	// Strategy says how it is rolled out, for the log.
	Strategy string
	// Deadline is the progress deadline, and DeadlineExceeded is set if the controller says that it has passed.
	Deadline         time.Duration
	DeadlineExceeded bool
	// NewAvailable counts the newest revision's available pods, as well as the controller's status allows.
	NewAvailable int
	// WasAvailable is set if the cluster shows that the newest revision once had all its pods up.
	WasAvailable bool
	// Hold is set while the spec tells the controller not to go on.
	Hold *Hold
	// Fault is a verdict that needs no waiting.
	Fault *rule.Verdict
	// Obstacle is a cause of standing still that the controller's own rules bring about. It is warned of at once.
	Obstacle *rule.Verdict
	// Deadlock is set if the Obstacle is all that the controller waits for.
	Deadlock *Deadlock
	// SlowedBy explains a stall, but may also be seen for a moment in a healthy update.
	SlowedBy *rule.Verdict
	Excused  Excused
	// Blocked says what a person must do before a restored template can take effect, or is "".
	Blocked string
}

// Deadlock is an old pod that the controller waits for. It ends the run after --grace, unless the pod may still be starting.
type Deadlock struct {
	PodUID string
	// StartingUntil is when the pod has had all the time that it may need to start, or zero if it is not starting.
	StartingUntil time.Time
}

// Revision is one pod template that a workload has had.
type Revision struct {
	// Name is that of the ReplicaSet or ControllerRevision.
	Name     string
	Number   int
	Hash     string
	Created  time.Time
	Template model.Template
	// Reused is set if the object says that it has had a lower number.
	Reused bool
	// Pods are all its pods that can be seen, terminating ones too.
	Pods *model.PodSet
	// Serving is set if it has a pod that is available.
	Serving bool
}

// Hold is a pause that needs a person.
type Hold struct {
	// Text says what holds the update, and Next how to let it go on.
	Text, Next string
	// Planned is the number of new pods at a pause that is a stage of the release, as a partition is.
	// It is 0 for a pause that says nothing of the update's health.
	Planned int
}

// Newest returns the revision with the highest number, or the zero Revision.
func (s State) Newest() Revision {
	if len(s.Revisions) == 0 {
		return Revision{}
	}
	return slices.MaxFunc(s.Revisions, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
}

// OldPods returns the pods of every revision but the newest, less those that have ended.
func (s State) OldPods() Pods {
	var old Pods
	newest := s.Newest()
	for _, r := range s.Revisions {
		if r.Name != newest.Name {
			old = append(old, r.Pods.Where(notEnded))
		}
	}
	return old
}

func (s State) revision(hash string) (Revision, bool) {
	if at := slices.IndexFunc(s.Revisions, func(r Revision) bool { return r.Hash == hash }); at >= 0 {
		return s.Revisions[at], true
	}
	return Revision{}, false
}

// PodsSeen reports whether the snapshot holds the workload's pods.
func (v View) PodsSeen() bool { return v.Snapshot.Readable(model.Pods) }
