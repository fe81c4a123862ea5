package result

import (
	"maps"
	"slices"
)

// Reason is the stable name of a cause. Each reason belongs to one verdict, or is
// only ever a warning.
type Reason string

type meaning struct {
	verdict Verdict // empty for a warning
	next    string
	extra   extraAdvice
}

var meanings = map[Reason]meaning{}

func reason(name string, verdict Verdict, next string) Reason {
	return reasonWith(noExtra, name, verdict, next)
}

func reasonWith(extra extraAdvice, name string, verdict Verdict, next string) Reason {
	meanings[Reason(name)] = meaning{verdict, next, extra}
	return Reason(name)
}

func warning(name string) Reason { return reason(name, "", "") }

// The reasons of verdicts. NAME in the advice stands for the arguments that name the update.
var (
	Completed     = reason("Completed", Passed, "")
	AlreadyStable = reason("AlreadyStable", Passed, "")
	TargetReached = reason("TargetReached", Passed, "")

	Aborted          = reasonWith(thenRetry, "Aborted", Failed, "find out who aborted it and why")
	AnalysisFailed   = reasonWith(thenRetry, "AnalysisFailed", Failed, "fix what the metric found")
	AnalysisError    = reasonWith(thenRetry, "AnalysisError", Failed, "fix the metric or its provider")
	ExperimentFailed = reasonWith(thenRetry, "ExperimentFailed", Failed, "fix what the experiment found")
	StepPluginFailed = reasonWith(thenRetry, "StepPluginFailed", Failed, "fix what the plugin found")
	InvalidSpec      = reason("InvalidSpec", Failed, "fix the spec, or create the object that it refers to")
	RolloutDeleted   = reason("RolloutDeleted", Failed, "find out what deleted it, then apply it again")
	ImagePullFailed  = reason("ImagePullFailed", Failed,
		"check the image's name, its tag and the pull secret; if the image is still being pushed, raise --grace")
	CrashLoop          = reason("CrashLoop", Failed, "fix what makes the container exit")
	OutOfMemory        = reason("OutOfMemory", Failed, "raise the memory limit, or make the container use less")
	ConfigMissing      = reason("ConfigMissing", Failed, "create the Secret, ConfigMap or key, or fix the pod template")
	ContainerCannotRun = reason("ContainerCannotRun", Failed, "check the container's command, mounts and securityContext, and the image's user and architecture")

	BadUsage           = reason("BadUsage", Error, "see `rollout-gate --help`")
	BadManifest        = reason("BadManifest", Error, "fix the manifest")
	BadKubeconfig      = reason("BadKubeconfig", Error, "point --kubeconfig or KUBECONFIG at a working kubeconfig, and check --context")
	BadRecording       = reason("BadRecording", Error, "record again with `rollout-gate wait --record FILE`")
	RecordingEnded     = reason("RecordingEnded", Error, "replay with the recorded flags, or record again with these")
	ReportUnwritable   = reason("ReportUnwritable", Error, "create the folder, or choose another path")
	NoRollouts         = reason("NoRollouts", Error, "check the selector or the manifests, and the namespace")
	RolloutNotFound    = reason("RolloutNotFound", Error, "check the name, --namespace and --context; to wait for it to appear, give --image or --sync-timeout")
	CRDMissing         = reason("CRDMissing", Error, "install Argo Rollouts, or check that --context names the right cluster")
	Forbidden          = reason("Forbidden", Error, "grant the Role that `rollout-gate rbac` prints for these flags")
	Unauthorized       = reason("Unauthorized", Error, "log in again, or renew the credentials in the kubeconfig")
	ClusterUnreachable = reason("ClusterUnreachable", Error, "check the network, the server's address and the credential plugin; the update goes on without the gate")
	TargetOutOfRange   = reason("TargetOutOfRange", Error, "give --until a step or weight of this canary that a manual pause follows")

	AwaitingPromotion = reasonWith(orAbort, "AwaitingPromotion", Paused, "run `rollout-gate wait NAME --on-pause promote` to go on")
	PauseReached      = reason("PauseReached", Paused, "when ready, run `rollout-gate wait NAME --on-pause promote` to go on")
	OnHold            = reason("OnHold", Paused, "ask whoever paused it; setting spec.paused to false resumes it")

	TrafficRoutingError   = reasonWith(orAbort, "TrafficRoutingError", Stalled, "fix the router")
	TrafficNotShifted     = reasonWith(orAbort, "TrafficNotShifted", Stalled, "read the controller's log for this Rollout")
	PodsNotReady          = reason("PodsNotReady", Stalled, "fix what keeps the new pods from becoming ready")
	StablePodsNotReady    = reason("StablePodsNotReady", Stalled, "fix the stable revision's pods: the controller waits for them, and an abort would send them all the traffic")
	AnalysisNotStarted    = reasonWith(orAbort, "AnalysisNotStarted", Stalled, "fix the Job in the AnalysisTemplate, or make room for its pod")
	PodsUnschedulable     = reason("PodsUnschedulable", Stalled, "add capacity, or fix the pods' requests, selectors and tolerations")
	PodsRefused           = reason("PodsRefused", Stalled, "raise the quota, or make the pod template satisfy the admission policy or the node")
	ReplicaSetCreateError = reason("ReplicaSetCreateError", Stalled, "raise the quota, or fix the pod template")
	OldPodsRemain         = reason("OldPodsRemain", Stalled, "look for disruption budgets and finalizers that keep the old pods")
	ControllerNotActing   = reason("ControllerNotActing", Stalled, "check that the Argo Rollouts controller runs and covers this Rollout, and read its log")
	StepPluginError       = reason("StepPluginError", Stalled, "fix the step plugin or its configuration")
	PromotionRefused      = reason("PromotionRefused", Stalled, "fix what refuses the write, or promote by hand")
	DeadlineAbort         = reasonWith(thenRetry, "ProgressDeadlineAbort", Stalled, "fix what held it up")
	NoProgress            = reason("NoProgress", Stalled, "read the controller's log for this Rollout; if it only needs longer, raise --progress-deadline")

	AnalysisCutShort       = reasonWith(orRollback, "AnalysisCutShort", Unverified, "treat this release as unchecked: verify it another way")
	AnalysisSkipped        = reasonWith(orRollback, "AnalysisSkipped", Unverified, "treat this release as unchecked: verify it another way")
	AnalysisWithoutTraffic = reasonWith(orRollback, "AnalysisWithoutTraffic", Unverified, "treat this release as unchecked: verify it another way")
	WeightSkipped          = reasonWith(orRollback, "WeightSkipped", Unverified, "treat this release as untried at that weight: verify it another way")
	AnalysisInconclusive   = reasonWith(orAbort, "AnalysisInconclusive", Unverified, "judge the measurements yourself, and promote by hand if they are good")
	NotProven              = reason("NotProven", Unverified,
		"give the gate what it lacks and run it again, or verify the release another way")

	NewerUpdate = reason("NewerUpdate", Superseded, "gate the newer update instead")
	RolledBack  = reason("RolledBack", Superseded, "find out who rolled it back and why")
	Recreated   = reason("Recreated", Superseded, "run the gate again on the new workload")

	TimedOut        = reason("TimedOut", Timeout, "raise --timeout, or run the gate again: the update goes on without it")
	UpdateNotSynced = reason("UpdateNotSynced", Timeout, "check that the change was applied or synced, and that the expectation is right; or raise --sync-timeout")

	Interrupted = reason("Interrupted", Cancelled, "run the gate again: the update goes on without it")
	Terminated  = reason("Terminated", Cancelled, "run the gate again: the update goes on without it")
)

// The reasons that only warnings have. A warning about a fault that may decide
// the verdict later carries that verdict's reason instead.
var (
	MissingAccess     = warning("MissingAccess")
	NoRouter          = warning("NoRouter")
	NoReplicas        = warning("NoReplicas")
	NearMiss          = warning("NearMiss")
	TimeoutTooShort   = warning("TimeoutTooShort")
	AnalysisNotFound  = warning("AnalysisNotFound")
	NoGoodMeasurement = warning("NoGoodMeasurement")
	DryRunFailed      = warning("DryRunFailed")
	FailuresTolerated = warning("FailuresTolerated")
	RestartScheduled  = warning("RestartScheduled")
	GitOpsManaged     = warning("GitOpsManaged")
	EmptySetting      = warning("EmptySetting")
	UnknownVariable   = warning("UnknownVariable")
	FieldPruned       = warning("FieldPruned")
	ManifestDiffers   = warning("ManifestDiffers")
	NamespaceNotFound = warning("NamespaceNotFound")
	RepeatedContext   = warning("RepeatedContext")
)

// Reasons lists every reason, in alphabetical order.
func Reasons() []Reason { return slices.Sorted(maps.Keys(meanings)) }

// Verdict returns the verdict that the reason implies, or "" if it is only a warning.
func (r Reason) Verdict() Verdict { return meanings[r].verdict }

// Succeeds reports whether it exits 0: a pass, or a pause that was asked to count as one.
func (r Reason) Succeeds() bool { return r.exitCode() == 0 }

func (r Reason) exitCode() int {
	switch r {
	case PauseReached, UpdateAborted, Restored, LeftAlone:
		return 0
	case Interrupted:
		return 130
	case Terminated:
		return 143
	}
	return slices.Index(byExitCode, r.Verdict())
}

// rank is lowest for the reason that decides a run. Reasons go by their verdicts, with
// three exceptions. CalledOff goes after every reason that can have caused it. A pause
// that exits 0 goes after one that exits 3. A workload that was no part of the release goes after one that was.
func (r Reason) rank() int {
	const places = 3 // for each verdict
	switch rank := places * slices.Index(precedence, r.Verdict()); r {
	case CalledOff:
		return AwaitingPromotion.rank() + 1
	case Unchanged, LeftAlone, PauseReached:
		return rank + 2
	default:
		return rank
	}
}
