package release

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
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

// Stop ends one workload's part of the run, or that of one of the delivery's own entries. The zero ref ends all of them.
func (r *Release) Stop(at delivery.Moment, ref model.Ref, problem result.Problem) []delivery.Request {
	r.at = at
	if ref == (model.Ref{}) {
		r.stopAll(problem)
	} else if m := r.byRef[ref]; m != nil {
		r.stop(m, problem)
	}
	r.delivery.Stop(ref, problem)
	return r.take()
}

func (r *Release) stopAll(problem result.Problem) {
	r.stopped = true
	for _, m := range r.members {
		if problem.Reason.Verdict() == result.Cancelled && m.judge.BetweenWrites() {
			r.interruption = interruption{problem, r.at.Now + lastWrites}
			r.say(m.target.Ref, result.Line{Kind: result.WarningLine, Text: problem.Message + "; finishing the rollback first"})
		} else {
			r.stop(m, problem)
		}
	}
}

// Finishing reports whether a run that was stopped still has a write to make.
func (r *Release) Finishing() bool { return r.interruption.until > 0 && r.open > 0 }

func (r *Release) stop(m *member, problem result.Problem) {
	if !m.Done() {
		r.note(m, m.judge.Stop(r.input(m, model.Change{}), problem.Reason, problem.Message))
	}
}

// concludeInterruption stops the members that have made their last write, or have no more time for it.
func (r *Release) concludeInterruption() {
	if r.interruption.until == 0 {
		return
	}
	for _, m := range r.members {
		if !m.judge.BetweenWrites() || r.at.Now >= r.interruption.until {
			r.stop(m, r.interruption.problem)
		}
	}
}
