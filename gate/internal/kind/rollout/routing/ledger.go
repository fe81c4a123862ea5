package routing

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Ledger remembers the routing steps that did not take effect.
//
// From 1.8.1, the controller leaves the router alone while the stable pods are
// too few for their share of the traffic. It only logs that, and goes on with
// the steps. Pauses and analysis then pass with no traffic on the new pods.
type Ledger struct {
	version   uint64
	stepIndex int
	// weightStep is the setWeight step in force, counted from 1. applied is set once the router was seen to have its weight.
	weightStep int
	applied    bool
	// short describes that weight while the update is past its step without it.
	// gap is set if a version of the Rollout has gone unseen since.
	short string
	gap   bool

	// skipped describes the first weight that was never applied, and unsure the first step that may not have been.
	skipped, unsure string
}

// Update takes in a look. Use a new Ledger for each attempt of an update.
func (l *Ledger) Update(t Traffic) {
	r, firstLook := t.rollout, l.version == 0
	l.gap = l.gap || r.Version != l.version && !t.snapshot.Unbroken
	if l.version = r.Version; !r.HasRouter() || !r.Observed() {
		return
	}
	if r.Status.Abort || r.Status.PromoteFull {
		l.short = "" // neither keeps to the steps
	}
	if step := weightStep(r); step != l.weightStep {
		l.closeWeight()
		l.weightStep, l.applied = step, false
	}
	if short := t.Shortfall(); short == "" {
		l.applied, l.short = l.applied || t.Applied() >= t.Wanted(), ""
	} else if !l.applied {
		l.short, l.gap = short, false
	}
	if passed := r.Status.StepIndex - 1; !firstLook && passed >= l.stepIndex && passed < len(r.Steps()) && r.Steps()[passed].Kind == model.StepRoute && t.stableTooSmall() && l.unsure == "" {
		l.unsure = fmt.Sprintf("the route of step %d may not have been set: too few stable pods were available", passed+1)
	}
	l.stepIndex = r.Status.StepIndex
}

func (l *Ledger) closeWeight() {
	switch {
	case l.short == "":
	case l.gap && l.unsure == "":
		l.unsure = fmt.Sprintf("step %d was never seen to take effect: %s", l.weightStep, l.short)
	case !l.gap && l.skipped == "":
		l.skipped = fmt.Sprintf("step %d never took effect: %s", l.weightStep, l.short)
	}
	l.short = ""
}

// weightStep returns the setWeight step in force, counted from 1; 0 before the first, and one more than the steps at their end.
func weightStep(r *model.Rollout) int {
	steps := r.Steps()
	if r.Promoted() || r.Status.StepIndex >= len(steps) {
		return len(steps) + 1
	}
	for i := r.Status.StepIndex; i >= 0; i-- {
		if steps[i].Kind == model.StepWeight {
			return i + 1
		}
	}
	return 0
}

// Shortfall describes a weight that the update has gone on without, or returns "".
func (t Traffic) Shortfall() string {
	r := t.rollout
	inLaterStep := r.Step().Kind != "" && r.Step().Kind != model.StepWeight && !r.Promoted() && !r.Status.Abort && !r.Status.PromoteFull
	if !r.HasRouter() || !r.Observed() || r.Replicas == 0 || !inLaterStep || t.Applied() >= t.Wanted() {
		return ""
	}
	return t.DescribeWeight()
}

// stableTooSmall is the controller's reason to leave the router alone.
func (t Traffic) stableTooSmall() bool {
	r, stable := t.rollout, t.snapshot.ReplicaSet(t.rollout.Status.StableHash)
	return !r.Promoted() && stable != nil && stable.Available < r.Needed(r.Replicas*(r.Canary.MaxWeight-t.Wanted())/r.Canary.MaxWeight)
}

// Proofs returns what speaks against the routing steps so far having taken effect.
// followedSteps is false for an update that the controller let skip its steps.
func (l Ledger) Proofs(t Traffic, followedSteps bool) rule.Proofs {
	var proofs rule.Proofs
	r, skipped := t.rollout, l.skipped
	if skipped == "" && followedSteps {
		skipped = t.jumpedWeight()
	}
	switch {
	case skipped != "":
		proofs.Disprove(result.ProofTraffic, "", rule.End(result.WeightSkipped, "%s", skipped).With("Controller", r.Name, SkipsWeights))
	case l.unsure != "":
		proofs.Unknown(result.ProofTraffic, rule.Warning{Reason: result.WeightSkipped, Message: l.unsure})
	case followedSteps && r.Routed() && !r.HasRouter() && r.Replicas > 0 && r.HasStep(model.StepWeight) && t.Wanted() > 0:
		proofs.Unknown(result.ProofTraffic, rule.Warning{Reason: result.NoRouter, Message: "trafficRouting names no router that the controller knows, so no weight was applied"})
	}
	return proofs
}

// SkipsWeights explains a weight that the controller did not apply.
const SkipsWeights = "it does not apply a weight while no new pod is available or, from 1.8.1, while too few stable pods are, and goes on with the steps"

// jumpedWeight finds in the events a weight that the router was moved past, for a gate that came too late to see that.
func (t Traffic) jumpedWeight() string {
	r, rs := t.rollout, t.snapshot.ReplicaSet(t.hash)
	if !r.HasRouter() || rs == nil || rs.Reused || r.EditedSinceCompletion() {
		return "" // events name no revision, so only a new ReplicaSet's age says which are this update's
	}
	changes, steps := events.Of(t.snapshot).WeightChanges(rs.Created), r.Steps()
	for i := range min(r.Status.StepIndex, len(steps)-1) {
		weight := steps[i].Weight
		if steps[i].Kind != model.StepWeight || steps[i+1].Kind == model.StepWeight || changes.Reaching(weight) != nil {
			continue
		}
		if jump := changes.Jumping(weight); jump != nil {
			return fmt.Sprintf("step %d never took effect: the weight went from %s to %s, past %s", i+1, t.percent(jump.From), t.percent(jump.To), t.percent(weight))
		}
	}
	return ""
}
