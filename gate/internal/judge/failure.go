package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// controllerLag is how long the controller gets to take a step that is due, so
// that the report says what it did and not that it has yet to.
const controllerLag = 3 * time.Second

// aborted rules on an abort. One that comes after the promotion has no effect.
func (j *Judge) aborted() *ending {
	r := j.r
	if !r.Status.Abort || r.Promoted() {
		return nil
	}
	// promoteFull and a rollback window erase an abort before it is acknowledged.
	if r.Status.AbortedAt.IsZero() && !j.clock.lasted("abort", controllerLag) {
		return undecided
	}
	e := j.abortCause()
	if r.Status.AbortedAt.IsZero() {
		e.with("Controller", j.key.Name, "the controller has not acknowledged the abort")
	}
	return e
}

func (j *Judge) abortCause() *ending {
	r := j.r
	progressing := r.Progressing()
	_, why, _ := strings.Cut(progressing.Message, ": ")
	if progressing.Reason != model.ReasonAborted {
		why = ""
	}
	earlier := result.Reason(r.AbortedFor)
	// An abort that gives no cause is a person's, whatever failed in an earlier attempt.
	for _, c := range declared(r) {
		run := j.newest(c, "")
		if run != nil && run.Phase.Bad() && !j.abortedByDeadline() && j.causedAbort(c, run, why, earlier) {
			j.story.reach(r, c)
			return j.runFailure(c, run)
		}
	}
	for _, p := range r.Status.Plugins {
		if p.Phase == model.Failed {
			return end(result.StepPluginFailed, "plugin %s failed at step %d: %s", p.Name, p.Index+1, p.Message).with("StepPlugin", p.Name, p.Message)
		}
	}
	switch {
	case recoverable(earlier):
		return end(earlier, "an earlier run of the gate found this update %s (%s), and aborted it", earlier.Verdict(), earlier).
			with("Rollout", j.key.Name, "the abort was set by rollout-gate, whose log has the evidence")
	case j.abortedByDeadline():
		return j.deadlineAbort()
	case why != "":
		return end(result.Aborted, "the update was aborted: %s", why).with("Rollout", j.key.Name, progressing.Message)
	}
	return end(result.Aborted, "the update was aborted, and no failed check explains it").with("Rollout", j.key.Name, cmp.Or(r.Status.Message, "status.abort is set"))
}

func (j *Judge) causedAbort(c check, run *model.Run, why string, earlier result.Reason) bool {
	switch {
	case recoverable(earlier):
		return earlier == j.runFailure(c, run).reason
	case j.checks.history[c].named == run.Name:
		return true
	case j.checks.void[run.Name] || why == "":
		return false
	}
	return strings.Contains(why, run.Message) || strings.HasSuffix(run.Message, "...")
}

// abortedByDeadline tells the controller's deadline abort from others. Up to
// 1.9 the status gives the cause for one version only, and an event keeps it.
func (j *Judge) abortedByDeadline() bool {
	const timedOut = "timed out progressing"
	r := j.r
	j.marks.deadlineAbort = j.marks.deadlineAbort || r.Progressing().Reason == model.ReasonDeadlineExceeded && !r.Status.AbortedAt.IsZero()
	return j.marks.deadlineAbort || r.DeadlineAbort && (r.Progressing().Reason == model.ReasonAborted && strings.Contains(r.Progressing().Message, timedOut) ||
		j.lastEvent(func(e model.Event) bool {
			return e.Reason == model.EventAborted && strings.Contains(e.Message, timedOut) && e.Last.Sub(r.Status.AbortedAt).Abs() <= stampSlack
		}) != nil)
}

func (j *Judge) deadlineAbort() *ending {
	e := end(result.DeadlineAbort, "the controller aborted the update at its progress deadline of %s", result.Duration(j.specDeadline()))
	if cause := j.lastCause; cause != nil {
		e.message += ": " + cause.message
		e.evidence = cause.evidence
	}
	if j.story.lastActive != result.StateMoving && j.story.lastActive != "" {
		e.with("Controller", j.key.Name, fmt.Sprintf("the deadline ran out in the state %q, which is no stall; raise progressDeadlineSeconds or drop progressDeadlineAbort", j.story.lastActive))
	}
	return e.with("Rollout", j.key.Name, "progressDeadlineAbort is set")
}

// checkFailed rules on a failed run that has not led to an abort.
func (j *Judge) checkFailed() *ending {
	if j.fullyPromoted() {
		return nil // a person's decision, which the audit reports
	}
	for _, a := range j.checks.attempts {
		if a.run == nil {
			continue
		}
		bad := a.run.Phase.Bad() || a.position == behind && slices.ContainsFunc(j.children(a.run), func(child *model.Run) bool { return child.Phase.Bad() })
		if !bad {
			continue
		}
		e := j.runFailure(a.check, a.run)
		if a.position == behind {
			return e.with("Controller", j.key.Name, "the update went on regardless")
		}
		if !j.clock.lasted("failed "+a.run.Name, controllerLag) {
			return undecided
		}
		e.evidence = append(e.evidence, j.routingEvidence()...)
		return e.with("Controller", j.key.Name, "the run has finished, and the controller has not acted on it: the update is not aborted")
	}
	return nil
}

func (j *Judge) runFailure(c check, run *model.Run) *ending {
	switch {
	case run.Role == model.RoleExperiment:
		for _, child := range j.children(run) {
			if child.Phase.Bad() {
				return j.runEnding(result.ExperimentFailed, child, "%s failed", c)
			}
		}
		return j.runEnding(result.ExperimentFailed, run, "%s failed", c)
	case run.Phase == model.Errored:
		return j.runEnding(result.AnalysisError, run, "%s could not measure", c)
	}
	return j.runEnding(result.AnalysisFailed, run, "%s failed", c)
}

// runEnding is a verdict that a run decided, explained by its deciding metric.
func (j *Judge) runEnding(reason result.Reason, run *model.Run, format string, args ...any) *ending {
	e := end(reason, format, args...)
	e.deciding = run.Name
	at := slices.IndexFunc(run.Metrics, func(m model.Metric) bool { return !m.DryRun && m.Phase == run.Phase })
	if at < 0 {
		if run.Message != "" {
			e.message += ": " + run.Message
		}
		return e.with(kindOf(run), run.Name, cmp.Or(run.Message, string(run.Phase)))
	}
	m := run.Metrics[at]
	e.message += fmt.Sprintf(": metric %q%s", m.Name, readings(m))
	e.with(kindOf(run), run.Name, cmp.Or(run.Message, string(run.Phase)))
	for _, taken := range slices.Backward(m.Last) {
		if taken.Job != "" && taken.Phase != model.Successful {
			e.with("Job", taken.Job, cmp.Or(taken.Message, "the Job failed"))
			e.evidence[len(e.evidence)-1].log = &model.LogRef{Namespace: cmp.Or(taken.JobNamespace, j.key.Namespace), Job: taken.Job}
			break
		}
	}
	return e
}
