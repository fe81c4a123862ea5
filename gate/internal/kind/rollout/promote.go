package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/promotion"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/audit"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pauseGoal proposes to pass at a manual pause, or to promote past it, as the
// flags ask. It returns nil anywhere else.
func pauseGoal(f facts) *judge.Goal {
	r, revision := f.r, f.Pin.Revision
	if currentPause(r).kind != manual || !wantsToLeave(f) {
		return nil
	}
	goal := &judge.Goal{Proofs: pauseProofs(f)}
	switch {
	case targetReached(f) && r.BlueGreen != nil:
		goal.Pass = rule.End(result.TargetReached, "revision %d is paused before the switch, which is where --until stops a blue-green Rollout", revision)
	case targetReached(f):
		goal.Pass = rule.End(result.TargetReached, "the target %s is reached: revision %d is paused%s with weight %d", f.Until, revision, atStep(r), f.traffic.Wanted())
	case f.OnPause == judge.PausePass:
		goal.Pass = rule.End(result.PauseReached, "revision %d is paused%s, with its pods available and its checks clean so far", revision, atStep(r))
	default:
		// The write clears the pause and nothing else, on the version that was
		// judged. So unlike the plugin's promote, it can never skip a step.
		goal.Promote = &model.Write{Verb: model.Promote, Version: r.Version}
		return goal
	}
	wanted := r.Status.Updated
	if f.rs != nil {
		wanted = f.rs.Desired
	}
	goal.Pass, goal.Soak = withPassWarnings(f, goal.Pass), toSoak(f, wanted)
	goal.Proofs.Await(result.ProofPromoted, promotionFailure(f))
	return goal
}

// wantsToLeave reports whether the gate would pass or promote at a manual pause here.
func wantsToLeave(f facts) bool {
	mode := f.OnPause
	return targetReached(f) || mode == judge.PausePromote || mode == judge.PausePass && !f.Until.Set()
}

func targetReached(f facts) bool {
	u := f.Until
	if f.r.BlueGreen != nil {
		return u.Set() // it has one pause
	}
	return u.Set() && f.r.Status.StepIndex+1 >= u.Step && f.traffic.Wanted() >= u.Weight
}

// checkTarget rules on an --until that this Rollout can never stop at.
func checkTarget(look judge.Look, r *model.Rollout) rule.Outcome {
	var v *rule.Verdict
	u, c := look.Until, r.Canary
	switch {
	case !u.Set(), c == nil && look.Together:
	case c == nil:
		v = rule.End(result.TargetOutOfRange, "--until %s needs a canary, and this Rollout is blue-green", u)
	case u.Step > len(c.Steps):
		v = rule.End(result.TargetOutOfRange, "--until %s is out of range: the canary has %s", u, result.Count(len(c.Steps), "step"))
	case u.Weight > c.MaxWeight:
		v = rule.End(result.TargetOutOfRange, "--until %s is out of range: the full weight is %d", u, c.MaxWeight)
	case !stopsAt(r, u):
		v = rule.End(result.TargetOutOfRange, "--until %s has no manual pause to stop at, so the update runs to its end", u)
		if !look.Options.Strict {
			return rule.Outcome{Warnings: []rule.Warning{v.Warning()}}
		}
	}
	return rule.Outcome{Verdict: v}
}

func stopsAt(r *model.Rollout, u judge.Until) bool {
	for i, step := range r.Steps() {
		if step.Kind == model.StepManual && i+1 >= u.Step && r.WeightAt(i) >= u.Weight {
			return true
		}
	}
	return false
}

// pauseProofs shows that the update is sound as far as it has come.
func pauseProofs(f facts) rule.Proofs {
	r := f.r
	var proofs rule.Proofs
	if problem := specProblem(r); problem != nil {
		proofs.Await(result.ProofPromoted, problem.Message)
	}
	if f.traffic.Error() != nil {
		proofs.Await(result.ProofTraffic, "the traffic router reports an error")
	}
	proofs.Require(result.ProofPromoted, unobserved(f.Snapshot), "revision %d is paused%s", f.Pin.Revision, atStep(r))
	if rs := f.rs; rs != nil {
		proofs = append(proofs, podsOf(f, rs, rs.Desired, r.Needed(rs.Desired)).Proofs(describeAvailable(rs))...)
	} else if f.Snapshot.Readable(model.ReplicaSets) || r.Status.Available < max(r.Replicas, r.Status.Pods) {
		proofs.Await(result.ProofPods, "not all pods are available")
	}
	if f.traffic.WeightPending() {
		proofs.Await(result.ProofTraffic, f.traffic.DescribeWeight())
	} else if r.HasRouter() {
		proofs.Prove(result.ProofTraffic, "%s has %s", r.Canary.Router, f.traffic.DescribeWeight())
	}
	checks, _ := audit.Proofs(f.checks, f.Options.Strict && !f.Options.WarnUnverified)
	return slices.Concat(proofs, f.history.routing.Proofs(f.traffic, true), checks, unreadableProofs(f))
}

// pauseBlocker says why the gate cannot leave a manual pause that it wants to leave, or returns "".
func pauseBlocker(f facts, goal *judge.Goal) string {
	if goal == nil {
		return ""
	}
	return cmp.Or(goal.Proofs.Outstanding(), promotionFailure(f))
}

func promotionFailure(f facts) string {
	if f.PromotionFailure == "" {
		return ""
	}
	return "the promotion failed: " + f.PromotionFailure
}

// promotablePause returns the pause step or blue-green pause that the update is in, or nil.
func promotablePause(r *model.Rollout) *promotion.Pause {
	p, atPause := r.Pause(model.PauseStep, model.PauseBlueGreen)
	switch {
	case !atPause:
		return nil
	case len(r.Steps()) == 0:
		return &promotion.Pause{Name: "the blue-green pause", Since: p.Since}
	}
	return &promotion.Pause{Name: fmt.Sprintf("the pause at step %d", r.Status.StepIndex+1), Since: p.Since}
}
