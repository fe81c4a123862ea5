package result

import "github.com/OWNER/rollout-gate/gate/internal/model"

// The reasons that only a run through Argo CD has.
var (
	ManifestError = reason("ManifestError", Failed, "fix the manifest, and push again")
	HookFailed    = reason("HookFailed", Failed, "fix what the hook found and push again, or sync again; while Argo CD retries this sync, it holds back the next commit")
	SyncFailed    = reason("SyncFailed", Failed, "fix what made the sync fail and push again, or sync again; while Argo CD retries this sync, it holds back the next commit")

	BadArgoCDServer = reason("BadArgoCDServer", Error, "check ARGOCD_SERVER, and --grpc-web-root-path, --server-crt, --plaintext and --header in ARGOCD_OPTS")
	BadArgoCDToken  = reason("BadArgoCDToken", Error, "make a new token with `argocd account generate-token`, and put it in ARGOCD_AUTH_TOKEN")
	AppNotFound     = reason("AppNotFound", Error, "check the app's name, and give the token's account the policy that `rollout-gate rbac --argocd-app` prints")
	CommitNotFound  = reason("CommitNotFound", Error, "push first, and give --git-revision a commit of the repository that the app tracks")
	UnsupportedApp  = reason("UnsupportedApp", Error, "do as the message says, or give the gate a kubeconfig and name the workloads")

	AwaitingSync = reason("AwaitingSync", Paused, "sync the app, or wait for its window, and run the gate again")
	SyncHeldBack = reason("SyncHeldBack", Paused, "deal with the workload that the sync waits for, and run the gate again")

	AppError       = reason("AppError", Stalled, "fix what the app's condition says")
	StillOutOfSync = reason("StillOutOfSync", Stalled, "see what differs with `argocd app diff`; if another controller owns that field, add it to ignoreDifferences")

	NewerCommit = reason("NewerCommit", Superseded, "gate the newer commit instead")

	NotPruned      = warning("NotPruned")
	HookNotRun     = warning("HookNotRun")
	LaterCommit    = warning("LaterCommit")
	OwnerMayChange = warning("OwnerMayChange")
)

// adviseThroughArgoCD is the advice for a user who has no kubeconfig, and so cannot run the commands that write.
func adviseThroughArgoCD(r Reason, next string, extra extraAdvice, s Situation) string {
	switch {
	case s.Kind == model.KindRollout && (r == AwaitingPromotion || r == PauseReached):
		return "when ready, resume the Rollout in Argo CD, and run the gate again"
	case extra == thenRetry || s.Aborted:
		return next + ", then push a new version; to try this one again, retry the Rollout in Argo CD, since a sync does not clear the abort"
	case extra != noExtra || r.Verdict() == Failed:
		return next + "; to take the release back, revert the commit"
	}
	return next
}
