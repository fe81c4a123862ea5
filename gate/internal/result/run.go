package result

import (
	"fmt"
	"slices"
)

// Of returns the outcome of a run from those of its workloads.
func Of(rollouts []Rollout) Run {
	if len(rollouts) == 0 {
		return Ended(NoRollouts, "there was no Rollout to follow")
	}
	lead := Lead(rollouts)
	run := Ended(lead.Reason, lead.Message)
	run.Next, run.Rollouts = lead.Next, rollouts
	if len(rollouts) > 1 {
		run.Message = sumUp(lead, rollouts)
	}
	return run
}

// sumUp words the outcome of several workloads. It does not count those that were only called off.
func sumUp(lead Rollout, rollouts []Rollout) string {
	alike := 0
	for _, r := range rollouts {
		if r.Verdict == lead.Verdict && !r.CalledOff {
			alike++
		}
	}
	count := fmt.Sprintf("%d of %d %ss", alike, len(rollouts), Noun(rollouts))
	switch {
	case lead.Verdict == Passed:
		return count + " passed"
	case lead.Verdict == Done:
		return count + " are done"
	case lead.CalledOff:
		return lead.Message
	case alike == 1:
		return lead.ID() + ": " + lead.Message
	}
	return fmt.Sprintf("%s ended as %s; %s: %s", count, lead.Verdict, lead.ID(), lead.Message)
}

// Lead returns the workload whose verdict decides the run: the first of those with the worst one.
func Lead(rollouts []Rollout) Rollout {
	return slices.MinFunc(rollouts, ByPrecedence)
}

// ByPrecedence orders workloads by how much their verdict counts for the run.
func ByPrecedence(a, b Rollout) int { return a.Reason.rank() - b.Reason.rank() }

// Ended returns a run that ended for this reason, with no workloads.
func Ended(reason Reason, message string) Run {
	return Run{
		SchemaVersion: SchemaVersion, Verdict: reason.Verdict(), ExitCode: reason.exitCode(),
		Reason: reason, Message: message, Next: reason.Next(),
	}
}

// Unless returns the run unchanged, unless the given reason is worse than its own.
// Then that reason and message decide the run, and the workloads keep their verdicts.
func (r Run) Unless(reason Reason, message string) Run {
	if r.Reason.rank() <= reason.rank() {
		return r
	}
	ended := Ended(reason, message)
	ended.Undo, ended.Warnings, ended.Rollouts = r.Undo, r.Warnings, r.Rollouts
	ended.Objects = r.Objects
	ended.StillServing = r.StillServing
	return ended
}
