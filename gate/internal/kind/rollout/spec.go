package rollout

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// specProblem returns what keeps the controller from starting on the spec, or nil.
// The controller says so in a condition, keeps trying, and leaves the rest of the
// status as it was, so that the previous update still reads Healthy.
func specProblem(r *model.Rollout) *rule.Verdict {
	if c := r.Status.Conditions.Get(model.InvalidSpec); c.True {
		return rule.End(result.InvalidSpec, "the spec is invalid: %s", c.Message)
	}
	if c := r.Progressing(); c.Reason == model.ReasonCreateError {
		return rule.End(result.ReplicaSetCreateError, "the ReplicaSet cannot be created: %s", c.Message).With("ReplicaSet", r.Name, c.Message)
	}
	return nil
}

// invalidSpec fails a spec that stays invalid for --grace. It may heal before:
// a Service or AnalysisTemplate is often applied a moment after its Rollout.
// A ReplicaSet that is refused, as by a quota, only warns here. It is the cause of
// the stall if it lasts for the progress deadline.
func invalidSpec(f facts) rule.Outcome {
	problem, timer := specProblem(f.r), f.timers.invalidSpec
	if problem == nil {
		return rule.Outcome{}
	}
	o := rule.Outcome{Warnings: []rule.Warning{problem.Warning()}}
	if timer.Lasted(f.Options.Grace) {
		o.Verdict = problem.With("Rollout", f.r.Name, fmt.Sprintf("InvalidSpec has been set for %s", result.Duration(timer.Age())))
	}
	return o
}
