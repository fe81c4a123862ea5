package result

// The reasons that belong to --deploy, --soak, --check, --together, abort and rollback.
var (
	Unchanged = reason("Unchanged", Passed, "")

	DeployFailed = reason("DeployFailed", Failed, "fix what the deploy command reports, and deploy again")
	SoakFailed   = reason("SoakFailed", Failed, "fix what makes the pods fail once they have run for a while")
	CalledOff    = reason("CalledOff", Failed, "fix the workload that ended the release")

	CheckCommandFailed = reason("CheckCommandFailed", Failed, "fix what the check reports, and deploy again")

	AlreadyBroken = warning("AlreadyBroken")

	UpdateAborted = reason("UpdateAborted", Done, "")
	Restored      = reason("Restored", Done, "")
	LeftAlone     = reason("LeftAlone", Done, "")
	NotUndone     = reason("NotUndone", Stalled, "see to what is left; the command is safe to run again")
)

// Bystander reports whether a workload that ends for this reason was no part of the release.
func (r Reason) Bystander() bool { return r == Unchanged || r == LeftAlone || r == AlreadyStable }
