package audit

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// missingRun returns the evidence that a check with no run was skipped, or nil.
// Without any, missingRunProofs has the last word.
func missingRun(rep Report, c checkRun) *rule.Verdict {
	r, h, full := rep.r, rep.audit.history[c.check], rep.FullyPromoted()
	if c.at != behind && !full || !rep.in.Snapshot.Readable(model.Runs) && !h.skipped && !full {
		return nil
	}
	why, unpassed := rep.in.completion(), rep.audit.runs.lastUnpassed(rep.in, c.check)
	var v *rule.Verdict
	switch {
	case full && !reachedBeforeFull(rep, c):
		v = rule.End(result.AnalysisSkipped, "%s never ran: promote --full skipped it", c)
		v.ByPerson = true
	case c.role == model.RoleBackground && r.Canary != nil && !r.Canary.BackgroundDue(len(r.Steps())):
		v = rule.End(result.AnalysisSkipped, "%s never ran: its startingStep is %d, and the canary has only %s", c, r.Canary.BackgroundFrom, result.Count(len(r.Steps()), "step"))
	case unpassed != nil && h.named == "":
		v = decidedBy(unpassed, result.AnalysisSkipped, "%s did not pass in an earlier attempt, and never ran again", c)
		v.ByPerson = c.isStep()
		return v
	case why == events.FirstDeploy:
		v = rule.End(result.AnalysisSkipped, "%s never ran: the controller took revision %d for a first deploy", c, rep.in.Pin.Revision).
			With("Controller", r.Name, "it does so when the stable ReplicaSet is deleted, or the active Service is applied again without the pod hash in its selector")
	case why.Rollback():
		v = rule.End(result.AnalysisSkipped, "%s never ran: the controller skipped it as for a rollback (%q), and this update is not one that may", c, why)
	case h.skipped:
		v = rule.End(result.AnalysisSkipped, "%s never ran: the update was moved past it", c)
		v.ByPerson = c.isStep() && !c.sharesStep(r)
	default:
		return nil
	}
	return v.With("Rollout", r.Name, fmt.Sprintf("revision %d has no run of %s", rep.in.Pin.Revision, c))
}

// reachedBeforeFull reports whether the update got to the check before anybody promoted it fully.
func reachedBeforeFull(rep Report, c checkRun) bool {
	h := rep.audit.history[c.check]
	laterStepRan := slices.ContainsFunc(rep.audit.checks, func(next checkRun) bool {
		return c.isStep() && next.isStep() && next.index > c.index && next.run != nil
	})
	return h.passedBeforeFull || h.named != "" && !rep.audit.fullPromotion || laterStepRan
}
