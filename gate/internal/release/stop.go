package release

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// lastWrites is how long a rollback may go on after a signal. A GitHub runner kills the step 10 s after its first one.
const lastWrites = 5 * time.Second

// interruption is a signal that came between the two writes of a rollback. Leaving
// out the second would send the restored template through all the canary steps.
type interruption struct {
	problem result.Problem
	// until is when the gate stops in any case; 0 if there is no interruption.
	until time.Duration
}

// Stop ends one workload's part of the run. The zero ref ends all of them.
func (r *Release) Stop(at Moment, ref model.Ref, problem result.Problem) (decisions []Decision, all bool) {
	r.at = at
	if ref != (model.Ref{}) {
		if m := r.byRef[ref]; m != nil {
			r.stop(m, problem)
		}
		return r.take(), false
	}
	r.deployment.phase = deployed
	for _, m := range r.members {
		if problem.Reason.Verdict() == result.Cancelled && !m.done && m.judge.BetweenWrites() {
			r.interruption = interruption{problem, at.Now + lastWrites}
			r.say(m.ref, result.Line{Kind: result.WarningLine, Text: problem.Message + "; finishing the rollback first"})
		} else {
			r.stop(m, problem)
		}
	}
	return r.take(), true
}

// Finishing reports whether a run that was stopped still has a write to make.
func (r *Release) Finishing() bool {
	return r.interruption.until > 0 && slices.ContainsFunc(r.members, func(m *member) bool { return !m.done })
}

func (r *Release) stop(m *member, problem result.Problem) {
	if !m.done {
		r.note(m, m.judge.Stop(r.input(m, model.Change{}), problem.Reason, problem.Message))
	}
}

// conclude stops the members that have made their last write, or have no more time for it.
func (i interruption) conclude(r *Release) {
	if i.until == 0 {
		return
	}
	for _, m := range r.members {
		if !m.judge.BetweenWrites() || r.at.Now >= i.until {
			r.stop(m, i.problem)
		}
	}
}
