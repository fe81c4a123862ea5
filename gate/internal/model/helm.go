package model

import (
	"slices"
	"strings"
	"time"
)

// OpHelm is a reading of the Helm release that is the change's target.
const OpHelm Op = "helm"

// HelmReading is what the user's helm said of a release at one moment. It holds no manifest and no value.
type HelmReading struct {
	// Asked is set if this answers a HelmQuery.
	Asked bool
	// Error says why Helm gave no answer. The rest is then empty.
	Error string
	// History is empty if there is no such release.
	History HelmHistory
	// Contents describe those revisions that were read for this reading.
	Contents []HelmContents
	// Output is set for the reading that follows the deploy command.
	Output *HelmOutput
	// Watched are the workloads and hooks of a new revision, which are watched from now on. Nothing is expected of them yet.
	Watched []Target
	// Expected is the revision that HelmQuery.Expect named, and Targets are its workloads and the hooks that it ran.
	Expected int
	Targets  []Target
	// Serving answers HelmQuery.Serving, and Rollback HelmQuery.Undo.
	Serving  []ServingTemplate
	Rollback *HelmRollback
}

// HelmStatus is the status of a revision. None of them says anything of its pods.
type HelmStatus string

// The statuses that the gate tells apart. The others begin with "pending-" or "uninstall".
const (
	HelmDeployed   HelmStatus = "deployed"
	HelmSuperseded HelmStatus = "superseded"
	HelmFailed     HelmStatus = "failed"
)

// Pending reports whether a Helm client is at work on the revision, or was killed while it was.
func (s HelmStatus) Pending() bool { return strings.HasPrefix(string(s), "pending-") }

// HelmRevision is one line of helm history.
type HelmRevision struct {
	Number      int
	Status      HelmStatus
	Description string
	// Age is the time from Helm's last write of it to the reading.
	Age time.Duration
	// RollbackTo is the revision whose manifest it brings back, or 0 if it is no rollback.
	RollbackTo int
	// FailedAt says where it failed, or is "". It outlasts the status failed, which a later rollback may replace.
	FailedAt HelmFailure
}

// Applied reports whether Helm applied all of the revision, and ran its hooks.
func (r HelmRevision) Applied() bool {
	return r.FailedAt == "" && (r.Status == HelmDeployed || r.Status == HelmSuperseded)
}

// IsRollback reports whether helm rollback stored the revision.
func (r HelmRevision) IsRollback() bool { return r.RollbackTo > 0 || r.FailedAt == FailedRollback }

// HelmFailure is the point at which a revision failed.
type HelmFailure string

// The points.
const (
	FailedBeforeApply HelmFailure = "before-apply" // in a hook, before Helm touched any object of the manifest
	FailedLater       HelmFailure = "later"
	FailedRollback    HelmFailure = "rollback" // such a revision no longer says which one it was to bring back
)

// HelmHistory lists the revisions that Helm keeps, oldest first.
type HelmHistory []HelmRevision

// Latest returns the revision with the highest number, or the zero one.
func (h HelmHistory) Latest() HelmRevision {
	if len(h) == 0 {
		return HelmRevision{}
	}
	return h[len(h)-1]
}

// Earliest returns the revision with the lowest number, or the zero one.
func (h HelmHistory) Earliest() HelmRevision {
	if len(h) == 0 {
		return HelmRevision{}
	}
	return h[0]
}

// Find returns the revision with that number, or the zero one.
func (h HelmHistory) Find(number int) HelmRevision {
	at := slices.IndexFunc(h, func(r HelmRevision) bool { return r.Number == number })
	if at < 0 {
		return HelmRevision{}
	}
	return h[at]
}

// After returns the revisions with a higher number.
func (h HelmHistory) After(number int) HelmHistory {
	return slices.DeleteFunc(slices.Clone(h), func(r HelmRevision) bool { return r.Number <= number })
}

// Before returns the revisions with a lower number.
func (h HelmHistory) Before(number int) HelmHistory {
	return slices.DeleteFunc(slices.Clone(h), func(r HelmRevision) bool { return r.Number >= number })
}

// Deployed returns the newest revision that Helm calls deployed, or the zero one.
func (h HelmHistory) Deployed() HelmRevision {
	for _, r := range slices.Backward(h) {
		if r.Status == HelmDeployed {
			return r
		}
	}
	return HelmRevision{}
}

// LatestApplied returns the newest revision that Helm applied in full, or the zero one.
func (h HelmHistory) LatestApplied() HelmRevision {
	return slices.DeleteFunc(slices.Clone(h), func(r HelmRevision) bool { return !r.Applied() }).Latest()
}

// BeforeRollbacks returns the newest revision that is no rollback, or the zero one.
func (h HelmHistory) BeforeRollbacks() HelmRevision {
	return slices.DeleteFunc(slices.Clone(h), HelmRevision.IsRollback).Latest()
}

// HelmContents names what is in one revision.
type HelmContents struct {
	Revision int
	// Hooks are those that an install or an upgrade may run.
	Hooks []HelmHook
	// RollbackHooks is set if it also has hooks that a rollback to it runs.
	RollbackHooks bool
	// Unmet lists the expected images and annotations that the revision lacks.
	Unmet []string
}

// HelmHook is a hook of one revision.
type HelmHook struct {
	ObjectName
	// Events are the moments at which Helm runs it, such as pre-upgrade.
	Events []string
	// Phase is "" if this revision has not run it.
	Phase HookPhase
}

// HookPhase is how a hook's last run stands in Helm's record. The record learns of an end only with Helm's next write.
type HookPhase string

// HookSucceeded is the only phase that the gate tells apart. The others are Running, Failed and Unknown.
const HookSucceeded HookPhase = "Succeeded"

// Workload returns the hook's name as a workload. It means something only if the hook is a Job.
func (h HelmHook) Workload() Ref {
	return Ref{Kind: Kind(h.Kind), Namespace: h.Namespace, Name: h.Name}
}

// Unfinished reports whether Helm began to run the hook, and did not see it succeed.
func (h HelmHook) Unfinished() bool { return h.Phase != "" && h.Phase != HookSucceeded }

// HelmOutput is what the deploy command's output says of a release.
type HelmOutput struct {
	// Printed is the revision that Helm printed, or 0.
	Printed int
	// Quoted lists the failed revisions whose cause is in the output.
	Quoted []int
	// Locked is set if Helm refused to start because another operation is in progress.
	Locked bool
	// ConflictWith is the field manager that a server-side apply ran into, or "".
	ConflictWith string
}

// HelmQuery asks for a fresh reading, and for what its fields name.
type HelmQuery struct {
	// Expect is a revision whose workloads, and the hooks that it ran, are to be watched and compared with its manifest.
	Expect int
	// Since is the revision that Expect is compared with, to tell which objects changed. It is 0 if there is none.
	Since int
	// Serving asks which revisions gave these workloads the pod templates that they serve.
	Serving []ServingTemplate
	// Undo is the revision to take back. With Command.Revision, it asks what that rollback would do.
	Undo int
}

// ServingTemplate names the ReplicaSet or ControllerRevision that serves a workload. Holder is "" if none does.
type ServingTemplate struct {
	Workload Ref
	Holder   string
	// Revisions is the answer: the revisions that have that template. With no Holder, it is those without the workload.
	Revisions []int
}

// HelmRollback is what helm rollback would do, going from one revision to another.
type HelmRollback struct {
	// Same is set if the two manifests are the same.
	Same bool
	// Changes lists the workloads that both revisions have, with different pod templates.
	Changes []Ref
	// Destroys lists the objects whose data it would delete, and Reruns the Jobs that it would run again.
	Destroys, Reruns []ObjectName
	// Keeps lists the objects that the earlier revision lacks, and that Helm is told to keep.
	Keeps []ObjectName
	// Line is the command as a person would type it, without credentials.
	Line string
}
