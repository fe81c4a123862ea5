package audit

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// failedCheck returns the first check whose run has failed. After a full
// promotion that is a person's decision, which Unverified reports.
func (rep Report) failedCheck() (checkRun, bool) {
	for _, c := range rep.audit.checks {
		if c.run != nil && (c.run.Phase.Bad() || c.at == behind && firstChild(rep.in.Snapshot, c.run, isBad) != nil) {
			return c, !rep.FullyPromoted()
		}
	}
	return checkRun{}, false
}

// Failed rules on a failed run that has not led to an abort. The controller normally
// aborts at once, and AbortCause then names the run. But a routing error can keep it
// from acting, and it goes on regardless if the run fails while it is being stopped.
// blockers is evidence of the first.
func (rep Report) Failed(blockers []rule.Evidence) rule.Outcome {
	c, found := rep.failedCheck()
	switch {
	case !found:
		return rule.Outcome{}
	case c.at == behind:
		return rule.Outcome{Verdict: failure(rep.in.Snapshot, c.check, c.run).With("Controller", rep.r.Name, "the update went on regardless")}
	case !rep.audit.unanswered.Lasted(clock.ControllerLag):
		return rule.Outcome{Hold: true}
	}
	return rule.Outcome{Verdict: failure(rep.in.Snapshot, c.check, c.run).WithAll(blockers...).
		With("Controller", rep.r.Name, "the run has finished, and the controller has not acted on it: the update is not aborted")}
}

// Wake returns the wait until the report changes by itself.
func (rep Report) Wake() time.Duration { return rep.audit.unanswered.Left(clock.ControllerLag) }

// AbortCause returns the failed check that the update was aborted for, or nil.
// controllerMessage is the controller's reason for the abort, if it gave one. earlierGateReason is
// the reason for which an earlier run of the gate set it, if one did.
func (rep Report) AbortCause(controllerMessage string, earlierGateReason result.Reason) *rule.Verdict {
	for _, c := range declared(rep.r) {
		run := rep.audit.runs.newest(c, "")
		if run == nil || !run.Phase.Bad() {
			continue
		}
		v, caused := failure(rep.in.Snapshot, c, run), false
		switch {
		case earlierGateReason != "":
			caused = earlierGateReason == v.Reason
		case rep.audit.history[c].named == run.Name:
			caused = true
		case !rep.audit.runs.discarded[run.Name] && controllerMessage != "": // an abort with no reason is a person's, whatever failed before
			caused = quotes(controllerMessage, run.Message)
		}
		if !caused {
			continue
		}
		if c.isStep() {
			v.Reached = rule.Position{Step: c.index + 1, Steps: len(rep.r.Steps()), Weight: rep.r.WeightAt(c.index)}
		}
		return v
	}
	return prunedFailure(rep.r, controllerMessage)
}

// prunedFailure reads a failed check from the controller's reason for an abort,
// which is all that is left under unsuccessfulRunHistoryLimit: 0.
func prunedFailure(r *model.Rollout, controllerMessage string) *rule.Verdict {
	reason := result.AnalysisFailed
	onlyExperiments := !slices.ContainsFunc(declared(r), func(c check) bool { return c.role != model.RoleExperiment })
	switch {
	case !r.DeclaresAnalysis() || !failedCheckReason.MatchString(controllerMessage):
		return nil
	case onlyExperiments || strings.HasPrefix(controllerMessage, "Experiment"):
		reason = result.ExperimentFailed
	case strings.Contains(controllerMessage, "assessed Error"):
		reason = result.AnalysisError
	}
	return rule.End(reason, "a check did not pass, and its run is gone: %s", controllerMessage).With("Rollout", r.Name, r.Progressing().Message)
}

var failedCheckReason = regexp.MustCompile(`assessed (Failed|Error)|analysis phase (is )?error/failed`)

// quotes reports whether one message of the controller may hold another. Long messages
// are clipped as they are read, and a clipped one can no longer be looked for.
func quotes(outer, inner string) bool {
	return strings.Contains(outer, inner) || strings.HasSuffix(inner, "...")
}

// Inconclusive returns the run that the update is paused on as a verdict, or nil if that run cannot be seen.
func (rep Report) Inconclusive() *rule.Verdict {
	for _, c := range rep.audit.checks {
		run := rep.audit.runs.newest(c.check, "")
		if run != nil && c.role == model.RoleExperiment && !run.Phase.Finished() {
			run = rep.audit.runs.newest(c.check, run.Name) // the controller has started it again
		}
		if c.at != current || run == nil || run.Phase != model.Inconclusive {
			continue
		}
		for _, child := range children(rep.in.Snapshot, run) {
			if child.EndedInconclusive() {
				run = child
			}
		}
		return decidedBy(run, result.AnalysisInconclusive, "%s is inconclusive", c)
	}
	return nil
}

func failure(s *model.Snapshot, c check, run *model.Run) *rule.Verdict {
	switch {
	case run.Role == model.RoleExperiment:
		if child := firstChild(s, run, isBad); child != nil {
			run = child
		}
		return decidedBy(run, result.ExperimentFailed, "%s failed", c)
	case run.Phase == model.Errored:
		return decidedBy(run, result.AnalysisError, "%s could not measure", c)
	}
	return decidedBy(run, result.AnalysisFailed, "%s failed", c)
}
