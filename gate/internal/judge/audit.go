package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unverified rules on analysis that did not get to give its answer.
func (j *Judge) unverified() *ending {
	for _, a := range j.checks.attempts {
		e := j.audit(a)
		switch {
		case e == nil:
			continue
		case !j.opts.WarnUnverified:
			return e
		case j.warned(e.reason, a.String()):
		case j.confirmed(a.String()):
			j.warn(e.reason, a.String(), e.message)
		default:
			return undecided
		}
	}
	return nil
}

// excused reports a check that did not finish, and that --on-unverified warn has let go.
func (j *Judge) excused(a attempt) bool {
	return j.warned(result.AnalysisSkipped, a.String()) || j.warned(result.AnalysisCutShort, a.String())
}

func (j *Judge) audit(a attempt) *ending {
	if j.waived() {
		return nil
	}
	full := j.fullyPromoted()
	run, passed := a.run, a.position == behind
	switch {
	case run == nil:
		return j.auditMissing(a, full)
	case run.Phase.Bad():
		// Without a full promotion, checkFailed has ruled on it.
		e := j.runEnding(result.AnalysisSkipped, run, "%s did not pass, and promote --full overrode it", a)
		e.byPerson = true
		return e
	case a.role == model.RoleBackground && !full:
		// The promotion is the one thing that may stop it.
		if run.CutShort() && (!passed || j.endedEarly(run)) {
			return j.cutShort(a, run, full)
		}
		// A resume starts a new run, so nobody has ruled on this one. The final
		// promotion does not look at pauses.
		if passed && run.Phase == model.Inconclusive && !run.Terminated {
			return j.runEnding(result.AnalysisInconclusive, run, "%s was inconclusive, and the controller promoted without waiting for anyone", a)
		}
		return j.auditReplaced(a)
	case run.CutShort(), (passed || full) && !run.Terminated && !run.Phase.Finished() && (run.Role == model.RoleExperiment || len(run.Unfinished()) > 0):
		return j.cutShort(a, run, full)
	case passed && !full && j.sharesStep(a) && run.Phase == model.Inconclusive && !run.Terminated:
		return j.runEnding(result.AnalysisInconclusive, run, "%s was inconclusive, and the setCanaryScale in the same step moved the update past it", a)
	case a.role == model.RoleExperiment:
		return j.auditExperiment(a)
	}
	return nil
}

// endedEarly reports a background run that was terminated before the promotion.
func (j *Judge) endedEarly(run *model.Run) bool {
	promotedAt := j.r.Completed()
	return promotedAt.True && !run.Ended.IsZero() && run.Ended.Add(stampSlack).Before(promotedAt.Changed)
}

// auditMissing rules on a check with no run. The run may have been pruned, so it takes proof.
func (j *Judge) auditMissing(a attempt, full bool) *ending {
	h := j.checks.history[a.check]
	if a.position != behind && !full || !j.s.Readable(model.Runs) && !h.skipped && !full {
		return nil
	}
	reached := h.beforeFull || h.named != "" && !j.checks.full || slices.ContainsFunc(j.checks.attempts, func(next attempt) bool {
		return a.stepped() && next.stepped() && next.index > a.index && next.run != nil
	})
	why, last := j.completion(), j.lastUnpassed(a.check)
	var e *ending
	switch {
	case full && !reached:
		e = end(result.AnalysisSkipped, "%s never ran: promote --full skipped it", a)
		e.byPerson = true
	case a.role == model.RoleBackground && !j.r.Canary.BackgroundDue(len(j.r.Steps())):
		e = end(result.AnalysisSkipped, "%s never ran: its startingStep is %d, and the canary has only %s", a, j.r.Canary.BackgroundFrom, count(len(j.r.Steps()), "step"))
	case last != nil && h.named == "":
		e = j.runEnding(result.AnalysisSkipped, last, "%s did not pass in an earlier attempt, and never ran again", a)
		e.byPerson = a.stepped()
		return e
	case why == asFirstDeploy:
		e = end(result.AnalysisSkipped, "%s never ran: the controller took revision %d for a first deploy", a, j.pin.revision).
			with("Controller", j.key.Name, "it does so when the stable ReplicaSet is deleted, or the active Service is applied again without the pod hash in its selector")
	case why.rollback():
		e = end(result.AnalysisSkipped, "%s never ran: the controller skipped it as for a rollback (%q), and this update is not one that may", a, why)
	case h.skipped:
		e = end(result.AnalysisSkipped, "%s never ran: the update was moved past it", a)
		e.byPerson = a.stepped() && !j.sharesStep(a)
	default:
		return nil
	}
	return e.with("Rollout", j.key.Name, fmt.Sprintf("revision %d has no run of %s", j.pin.revision, a))
}

// auditReplaced catches controllers before 1.8.2, which answer an inconclusive
// background run during a pause step with a new run, and ask nobody.
func (j *Judge) auditReplaced(a attempt) *ending {
	earlier := j.newest(a.check, a.run.Name)
	if earlier == nil || earlier.Phase != model.Inconclusive || earlier.Terminated || j.checks.pausedInconclusive ||
		earlier.Ended.IsZero() || a.run.Created.Sub(earlier.Ended) >= stampSlack ||
		j.lastEvent(func(e model.Event) bool {
			return e.Reason == model.EventPaused && strings.Contains(e.Message, string(model.PauseInconclusiveAnalysis)) && !e.Last.Before(earlier.Ended)
		}) != nil {
		return nil
	}
	return j.runEnding(result.AnalysisInconclusive, earlier, "%s was inconclusive, and the controller replaced the run without asking anyone", a)
}

// auditExperiment looks inside an experiment, which counts a terminated run as a
// success, and at the one before it: the controller pauses on an inconclusive
// experiment, starts another all the same, and goes on if that passes.
func (j *Judge) auditExperiment(a attempt) *ending {
	for _, child := range j.children(a.run) {
		counted := slices.Contains(a.run.Counted, child.Name) || slices.Contains(a.run.Required, child.Name) && a.run.Phase == model.Successful
		switch {
		case counted && child.CutShort():
			return j.cutShort(a, child, false)
		case a.run.Phase == model.Successful && child.Phase == model.Inconclusive && !child.Terminated:
			// From a stale cache, the controller may start a finished run again and count only the second.
			return j.runEnding(result.AnalysisInconclusive, child, "%s passed over an inconclusive run", a)
		}
	}
	earlier := j.newest(a.check, a.run.Name)
	if a.position != behind || earlier == nil || earlier.Phase != model.Inconclusive || earlier.Terminated ||
		j.checks.history[a.check].resumed || j.checks.void[earlier.Name] || earlier.Created.Before(j.lastAbort()) {
		return nil
	}
	return j.runEnding(result.AnalysisInconclusive, earlier, "%s was inconclusive, and the controller repeated it until it passed, without waiting for anyone", a)
}

func (j *Judge) cutShort(a attempt, run *model.Run, full bool) *ending {
	how, hint, byPerson := "", "", false
	switch {
	case full:
		how, byPerson = "by promote --full", true
	case a.position == behind && j.sharesStep(a):
		how, hint = "by the setCanaryScale in the same step", "it ends such a step as soon as the pods are scaled; give the check a step of its own"
	case a.stepped() && a.position == behind:
		how, byPerson = "by a promote or a termination", true
	case a.stepped() || a.role == model.RoleBackground:
		how = "by a termination"
	case !j.lastAbort().Before(run.Created):
		how, hint = "by an abort, and the retry did not repeat it", "it takes a retry within abortScaleDownDelaySeconds for a rollback"
	case j.pin.stableAtStart && j.completion() == "":
		how, byPerson = "for a reason that is no longer on record", true
	default:
		how = "with no abort or full promotion to explain it"
		hint = "before 1.8.4, the controller terminates blue-green analysis when a new pod is deleted, turns unready or is scaled"
	}
	what := ""
	if metrics := run.Unfinished(); len(metrics) > 0 {
		what = fmt.Sprintf(": metric %q had %s", metrics[0].Name, measured(metrics[0]))
	}
	e := end(result.AnalysisCutShort, "%s was cut short %s%s", a, how, what)
	e.deciding, e.byPerson = run.Name, byPerson
	state := "was still going when the update moved past it"
	if run.Terminated {
		state = "was terminated, so a phase of Successful means nothing"
	}
	e.with(kindOf(run), run.Name, state)
	if hint != "" {
		e.with("Controller", j.key.Name, hint)
	}
	return e
}

func (j *Judge) sharesStep(a attempt) bool { return a.stepped() && j.r.Steps()[a.index].Scales }
