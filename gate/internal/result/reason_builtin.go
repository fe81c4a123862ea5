package result

// The reasons that only Deployments, StatefulSets, DaemonSets and Jobs have.
var (
	HookNotSeen = reason("HookNotSeen", Passed, "")
	JobFailed   = reason("JobFailed", Failed, "fix what the Job's log shows, and deploy again; delete the Job first, unless it is a hook")
	PodStuck    = reason("PodStuck", Stalled, "delete the pod, so that it comes back with the new template")
	NoNodes     = reason("NoNodes", Unverified, "check the template's node selector, affinity and tolerations against the nodes")
	JobGone     = reason("JobGone", Unverified, "check that the Job was applied; raise its ttlSecondsAfterFinished, or start the gate before it")

	NotRestarted     = warning("NotRestarted")
	JobLeftOut       = warning("JobLeftOut")
	NotGated         = warning("NotGated")
	FlaggerTarget    = warning("FlaggerTarget")
	NodesLeftOut     = warning("NodesLeftOut")
	NothingToPromote = warning("NothingToPromote")
)
