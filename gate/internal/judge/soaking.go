package judge

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// updateSoak begins the soak once nothing else stands in the way of a pass, and adds its proof to the facts.
func updateSoak(s *soak.Soak, f *facts) {
	goal, step, opts := f.standing.Goal, f.standing.Position.Step, f.look.Options
	if goal == nil || goal.Soak == nil || !s.RunsAt(step) {
		*s = soak.Soak{}
	}
	if f.look.Soak == 0 || goal == nil || goal.Pass == nil {
		return
	}
	if goal.Soak == nil {
		f.proofs.Await(result.ProofSoak, "not shown yet") // silence is never a pass
		return
	}
	if s.Running() {
		f.proofs = s.Settled(*goal.Soak, f.proofs)
	}
	complete := f.proofs.Outstanding() == ""
	if refusal, _ := weigh(*f); complete && refusal != nil {
		return // grant refuses the pass, and need not wait to do so
	}
	if !s.Running() {
		f.awaitsSoak = complete && f.look.Hold.Soak
		if !complete || f.look.Delivered.Running || f.awaitsSoak {
			f.proofs.AwaitPatiently(result.ProofSoak, "the soak has not begun", 0)
			return
		}
		s.Begin(*goal.Soak, step, f.proofs)
	}
	in := soak.Input{
		Subject: *goal.Soak, Now: f.look.Now, Health: f.look.Pods,
		Length: f.look.Soak, Grace: opts.Grace, Deadline: progressDeadline(opts, f.subject),
	}
	s.Update(in)
	f.proofs = slices.Concat(f.proofs, s.Proofs(in))
	f.standing.Faults = rule.First(f.standing.Faults, rule.Outcome{Verdict: s.Failure(in, f.standing.Troubles)})
	f.soaking = true
}
