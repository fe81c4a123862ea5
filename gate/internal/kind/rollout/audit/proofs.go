package audit

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// AccessLosses says what the audit cannot do without each collection.
var AccessLosses = map[model.Collection]string{model.Runs: "analysis is not audited", model.Experiments: "experiments are not audited"}

// Proofs returns the entries of the checks proof, and the end of a sentence that
// sums them up. A check that lies ahead has none, and nor has one that the
// controller skips by design. patient waits for a first measurement of
// background analysis, where otherwise the lack of one is unknown.
func Proofs(rep Report, patient bool) (proofs rule.Proofs, summary string) {
	switch {
	case len(rep.audit.checks) == 0:
		return nil, ""
	case rep.in.Pin.First:
		return nil, "; a first deploy runs no analysis"
	case rep.exempt():
		return nil, "; this rollback may skip analysis"
	}
	due, verified := 0, 0
	for _, c := range rep.audit.checks {
		if c.at == ahead || measuresNothing(rep.in.Snapshot, c.run) {
			continue
		}
		against := checkProofs(rep, c, patient)
		if due, proofs = due+1, append(proofs, against...); len(against) == 0 {
			verified++
		}
	}
	if due == 0 {
		return nil, ""
	}
	count := fmt.Sprintf("%d of %s verified", verified, result.Count(due, "check"))
	proofs.Prove(result.ProofChecks, "%s", count)
	if slices.ContainsFunc(proofs, func(p rule.Proof) bool { return p.State == result.Disproven }) {
		return proofs, ", with analysis that did not finish"
	}
	return proofs, ", with " + count
}

// measuresNothing reports an experiment that only ran its pods for a while. The spec asks no more of it.
func measuresNothing(s *model.Snapshot, run *model.Run) bool {
	return run != nil && run.Role == model.RoleExperiment && run.Phase == model.Successful && !run.Terminated &&
		s.Readable(model.Runs) && len(run.Counted) == 0 && len(children(s, run)) == 0
}

// checkProofs returns what keeps one check from being proven; nothing if it is.
func checkProofs(rep Report, c checkRun, patient bool) rule.Proofs {
	var proofs rule.Proofs
	unknown := func(reason result.Reason, format string) {
		proofs.Unknown(result.ProofChecks, rule.Warning{Reason: reason, Subject: c.String(), Message: fmt.Sprintf(format, c)})
	}
	s, unreadable := rep.in.Snapshot, unreadableFor(rep.in.Snapshot, c.check)
	switch v := rep.finding(c); {
	case v != nil:
		if v.Reason != result.AnalysisCutShort { // one that was cut short may be let go before it has ended
			proofs.Await(result.ProofChecks, unended(s, c))
		}
		proofs.Disprove(result.ProofChecks, c.String(), v)
	case notPassed(rep.r, c):
		proofs.Await(result.ProofChecks, fmt.Sprintf("%s has not passed", c))
	case unreadable != "":
		proofs.Unknown(result.ProofChecks, rule.NoAccess(s, unreadable, AccessLosses[unreadable]))
	case c.run == nil && c.at == current:
		proofs.Await(result.ProofChecks, fmt.Sprintf("%s has no run yet", c))
	case c.run == nil:
		return missingRunProofs(rep, c)
	case unended(s, c) != "":
		proofs.Await(result.ProofChecks, unended(s, c))
	case c.run.EndedInconclusive():
		unknown(result.AnalysisInconclusive, "%s was inconclusive, and somebody moved past it")
	case stopUnexplained(rep, c):
		message := fmt.Sprintf("%s was stopped at the promotion, and no event is left to say that this was not promote --full", c)
		return lostEvidence(rep, rule.Warning{Reason: result.NotProven, Subject: c.String(), Message: message})
	default:
		return measurementProofs(s, c, patient && !c.run.Phase.Finished())
	}
	return proofs
}

func unreadableFor(s *model.Snapshot, c check) model.Collection {
	switch {
	case !s.Readable(model.Runs):
		return model.Runs
	case c.role == model.RoleExperiment && !s.Readable(model.Experiments):
		return model.Experiments
	}
	return ""
}

// notPassed reports a check that keeps a pause from being left. Background
// analysis runs until the end, so only a bad result of it does.
func notPassed(r *model.Rollout, c checkRun) bool {
	phase := r.Status.Current[c.role].Phase
	if c.run != nil {
		phase = c.run.Phase
	}
	return c.at == current && (phase.Bad() || phase == model.Inconclusive || c.role == model.RolePre && phase != model.Successful)
}

// unended says that the update is past a check whose run is still being stopped, or returns "". Such a run can still end Failed.
func unended(s *model.Snapshot, c checkRun) string {
	unfinished := func(run *model.Run) bool { return !run.Phase.Finished() }
	if c.at == behind && c.run != nil && (unfinished(c.run) || firstChild(s, c.run, unfinished) != nil) {
		return fmt.Sprintf("%s has not ended", c)
	}
	return ""
}

// stopUnexplained reports background analysis that was stopped by a promotion
// which the gate did not see. A normal end and promote --full leave the same objects.
func stopUnexplained(rep Report, c checkRun) bool {
	return c.role == model.RoleBackground && c.at == behind && c.run != nil && c.run.CutShort() && !rep.audit.sawPromotion && rep.in.completion() == ""
}

// measurementProofs returns an entry for each metric that has shown nothing. A
// run can succeed without a good measurement: within failureLimit, or by being stopped.
func measurementProofs(s *model.Snapshot, c checkRun, wait bool) rule.Proofs {
	var proofs rule.Proofs
	counted := 0
	for _, run := range append(children(s, c.run), c.run) {
		for _, m := range run.Metrics {
			if m.DryRun {
				continue
			}
			switch counted++; {
			case goodMeasurements(m) > 0:
			case wait && !m.Phase.Finished():
				proofs.AwaitPatiently(result.ProofChecks, fmt.Sprintf("%s has no good measurement yet", c), 0)
			default:
				subject := metricSubject(run, m)
				proofs.Unknown(result.ProofChecks, rule.Warning{Reason: result.NoGoodMeasurement, Subject: subject, Message: subject + " has no good measurement"})
			}
		}
	}
	if counted == 0 {
		proofs.Unknown(result.ProofChecks, rule.Warning{Reason: result.NoGoodMeasurement, Subject: c.String(), Message: fmt.Sprintf("%s has no measurement that counts", c)})
	}
	return proofs
}

// Unexplained reports whether the update was promoted with a check that has no run, and the controller's
// event about the promotion is missing. If background is set, a stopped background analysis counts like a missing run.
func (rep Report) Unexplained(background bool) bool {
	s := rep.in.Snapshot
	return !rep.exempt() && rep.r.Promoted() && s.Readable(model.Runs) && s.Readable(model.Events) && rep.in.completion() == "" &&
		slices.ContainsFunc(rep.audit.checks, func(c checkRun) bool { return c.run == nil || background && stopUnexplained(rep, c) })
}

// FollowedSteps reports whether the update is known to have gone through its steps one by one.
func (rep Report) FollowedSteps() bool {
	return !rep.exempt() && !rep.FullyPromoted() && (!rep.r.Promoted() || rep.audit.sawPromotion || rep.in.completion() != "")
}
