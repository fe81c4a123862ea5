package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Unverified rules on the first check that did not get to give its answer.
func (rep Report) Unverified() rule.Outcome {
	var o rule.Outcome
	for _, c := range rep.audit.checks {
		v := rep.finding(c)
		if v == nil {
			continue
		}
		message, tolerated := rep.audit.tolerated[toleration{c.check, v.Reason}]
		switch {
		case !rep.in.Tolerant:
			return rule.Outcome{Verdict: v}
		case !tolerated:
			o.Hold, o.Confirm = true, rule.Claim{Topic: rule.ClaimUnchecked, About: c.String()}
			return o
		}
		o.Warnings = append(o.Warnings, rule.Warning{Reason: v.Reason, Subject: c.String(), Message: message})
	}
	return o
}

// Unconfirmed returns the claim that the audit needs a fresh read for, if any.
func (rep Report) Unconfirmed() rule.Claim {
	if rep.audit.runs.unconfirmed {
		return rule.Claim{Topic: rule.ClaimOldRuns}
	}
	return rule.Claim{}
}

// FullyPromoted reports whether somebody used promote --full on the pinned update.
func (rep Report) FullyPromoted() bool {
	return rep.audit.fullPromotion || rep.in.completion() == events.FullPromotion
}

// finding says why a check does not count as done, or returns nil if nothing is against it.
func (rep Report) finding(c checkRun) *rule.Verdict {
	if rep.exempt() {
		return nil
	}
	run, passed, full := c.run, c.at == behind, rep.FullyPromoted()
	switch {
	case run == nil:
		return missingRun(rep, c)
	case run.Phase.Bad():
		// Without a full promotion, Failed has ruled on it.
		v := decidedBy(run, result.AnalysisSkipped, "%s did not pass, and promote --full overrode it", c)
		v.ByPerson = true
		return v
	case c.role == model.RoleBackground && !full:
		return backgroundFinding(rep, c)
	case run.CutShort(), (passed || full) && stillMeasuring(run):
		return cutShort(rep, c, run, full)
	case passed && !full && c.sharesStep(rep.r) && run.EndedInconclusive():
		return decidedBy(run, result.AnalysisInconclusive, "%s was inconclusive, and the setCanaryScale in the same step moved the update past it", c)
	case c.role == model.RoleExperiment:
		return cmp.Or(experimentFinding(rep, c), withoutTraffic(rep, c))
	}
	return withoutTraffic(rep, c)
}

// withoutTraffic catches a step that measured while the router did not give the
// update the weight that the steps before it had set. A gate that comes late goes by the events.
func withoutTraffic(rep Report, c checkRun) *rule.Verdict {
	shortfall, rs := rep.audit.history[c.check].shortfallWhenMeasured, rep.in.Snapshot.ReplicaSet(rep.in.Pin.Hash)
	if wanted := rep.r.WeightAt(c.index); shortfall == "" && c.isStep() && rs != nil && !rs.Reused && !c.run.Ended.IsZero() &&
		events.Of(rep.in.Snapshot).WeightChanges(rs.Created).OnlyReachedAfter(wanted, c.run.Ended.Add(clock.StampSlack)) {
		shortfall = fmt.Sprintf("the router got weight %d only after it had ended", wanted)
	}
	if shortfall == "" {
		return nil
	}
	v := rule.End(result.AnalysisWithoutTraffic, "%s ran without the traffic that its steps called for: %s", c, shortfall).
		With(kindOf(c.run), c.run.Name, "its measurements say nothing about the new pods under load")
	v.Run = c.run.Name
	return v
}

func stillMeasuring(run *model.Run) bool {
	return !run.Terminated && !run.Phase.Finished() && (run.Role == model.RoleExperiment || len(run.Unfinished()) > 0)
}

// backgroundFinding looks at background analysis, which the promotion, and only that, is meant to stop.
func backgroundFinding(rep Report, c checkRun) *rule.Verdict {
	run, promoted := c.run, rep.r.Completed()
	stoppedEarly := promoted.True && !run.Ended.IsZero() && run.Ended.Add(clock.StampSlack).Before(promoted.Changed)
	switch {
	case run.CutShort() && (c.at != behind || stoppedEarly):
		return cutShort(rep, c, run, false)
	case c.at == behind && run.EndedInconclusive():
		// A resume starts a new run, so nobody has judged this one. The final promotion does not look at pauses.
		return decidedBy(run, result.AnalysisInconclusive, "%s was inconclusive, and the controller promoted without waiting for anyone", c)
	}
	return replacedRun(rep, c)
}

// replacedRun catches controllers before 1.8.2, which answer an inconclusive
// background run during a pause step with a new run at once, and ask nobody.
func replacedRun(rep Report, c checkRun) *rule.Verdict {
	earlier := rep.audit.runs.newest(c.check, c.run.Name)
	if earlier == nil || !earlier.EndedInconclusive() || earlier.Ended.IsZero() || c.run.Created.Sub(earlier.Ended) >= clock.StampSlack {
		return nil
	}
	pause := events.Of(rep.in.Snapshot).Last(func(e model.Event) bool {
		return e.Reason == model.EventPaused && strings.Contains(e.Message, string(model.PauseInconclusiveAnalysis)) && !e.Last.Before(earlier.Ended)
	})
	if rep.audit.pausedInconclusive || pause != nil {
		return nil
	}
	return decidedBy(earlier, result.AnalysisInconclusive, "%s was inconclusive, and the controller replaced the run without asking anyone", c)
}

// experimentFinding looks inside an experiment, which counts a terminated run as a
// success, and at the one before it: the controller pauses on an inconclusive
// experiment, starts another all the same, and goes on if that passes.
func experimentFinding(rep Report, c checkRun) *rule.Verdict {
	for _, child := range children(rep.in.Snapshot, c.run) {
		counted := slices.Contains(c.run.Counted, child.Name) || slices.Contains(c.run.Required, child.Name) && c.run.Phase == model.Successful
		switch {
		case counted && child.CutShort():
			return cutShort(rep, c, child, false)
		case c.run.Phase == model.Successful && child.EndedInconclusive():
			// From a stale cache, the controller may start a finished run again and count only the second.
			return decidedBy(child, result.AnalysisInconclusive, "%s passed over an inconclusive run", c)
		}
	}
	earlier := rep.audit.runs.newest(c.check, c.run.Name)
	if c.at != behind || earlier == nil || !earlier.EndedInconclusive() ||
		rep.audit.history[c.check].resumed || rep.audit.runs.discarded[earlier.Name] || earlier.Created.Before(rep.in.lastAbort()) {
		return nil
	}
	return decidedBy(earlier, result.AnalysisInconclusive, "%s was inconclusive, and the controller repeated it until it passed, without waiting for anyone", c)
}

// cutShort says who ended a run early, as far as that can be told.
func cutShort(rep Report, c checkRun, run *model.Run, full bool) *rule.Verdict {
	how, hint, byPerson := "", "", false
	switch {
	case full:
		how, byPerson = "by promote --full", true
	case c.at == behind && c.sharesStep(rep.r):
		how, hint = "by the setCanaryScale in the same step", "it ends such a step as soon as the pods are scaled; give the check a step of its own"
	case c.isStep() && c.at == behind:
		how, byPerson = "by a promote or a termination", true
	case c.isStep() || c.role == model.RoleBackground:
		how = "by a termination"
	case !rep.in.lastAbort().Before(run.Created):
		how, hint = "by an abort, and the retry did not repeat it", "it takes a retry within abortScaleDownDelaySeconds for a rollback"
	case rep.in.Pin.StableAtStart && rep.in.completion() == "":
		how, byPerson = "for a reason that is no longer on record", true
	default:
		how = "with no abort or full promotion to explain it"
		hint = "before 1.8.4, the controller terminates blue-green analysis when a new pod is deleted, turns unready or is scaled"
	}
	what := ""
	if metrics := run.Unfinished(); len(metrics) > 0 {
		what = fmt.Sprintf(": metric %q had %s", metrics[0].Name, measured(metrics[0]))
	}
	state := "was still going when the update moved past it"
	if run.Terminated {
		state = "was terminated, so a phase of Successful means nothing"
	}
	v := rule.End(result.AnalysisCutShort, "%s was cut short %s%s", c, how, what).With(kindOf(run), run.Name, state)
	v.Run, v.ByPerson = run.Name, byPerson
	if hint != "" {
		return v.With("Controller", rep.r.Name, hint)
	}
	return v
}
