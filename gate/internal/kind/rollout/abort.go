package rollout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// aborted rules on an abort. The controller ignores an abort that comes after the promotion.
func aborted(f facts) rule.Outcome {
	r := f.r
	switch {
	case !r.Status.Abort || r.Promoted():
		return rule.Outcome{}
	case !r.Status.AbortedAt.IsZero():
		return rule.Outcome{Verdict: withAftermath(f, abortCause(f))}
	case !f.timers.unacknowledgedAbort.Lasted(clock.ControllerLag):
		// Under promoteFull, or within a rollback window, the controller erases an abort instead of acknowledging it.
		return rule.Outcome{Hold: true}
	}
	return rule.Outcome{Verdict: withAftermath(f, abortCause(f)).With("Controller", r.Name, "the controller has not acknowledged the abort")}
}

// withAftermath adds what an abort has not made safe: traffic that is left on the new pods, and sick stable pods.
func withAftermath(f facts, v *rule.Verdict) *rule.Verdict {
	if left := f.traffic.LeftOnAborted(); left != "" {
		v = v.With("TrafficRouter", f.r.Canary.Router, left)
	}
	if sick := sickStablePods(f); sick != nil {
		v = v.WithAll(sick.Evidence...)
	}
	return v
}

// abortCause says why the update was aborted: a check, a plugin, an earlier run of the gate, the deadline, or a person.
func abortCause(f facts) *rule.Verdict {
	r, progressing := f.r, f.r.Progressing()
	var controllerMessage string
	if progressing.Reason == model.ReasonAborted {
		_, controllerMessage, _ = strings.Cut(progressing.Message, ": ")
	}
	earlierGateReason := result.Reason(r.AbortedFor)
	if !recovery.Applies(earlierGateReason) {
		earlierGateReason = ""
	}
	byDeadline := abortedByDeadline(f)
	if v := f.checks.AbortCause(controllerMessage, earlierGateReason); v != nil && !byDeadline {
		return v
	}
	for _, p := range r.Status.Plugins {
		if p.Phase == model.Failed {
			return rule.End(result.StepPluginFailed, "plugin %s failed at step %d: %s", p.Name, p.Index+1, p.Message).With("StepPlugin", p.Name, p.Message)
		}
	}
	switch {
	case result.Reason(r.AbortedFor) == result.UpdateAborted:
		return rule.End(result.Aborted, "the update was aborted with rollout-gate abort").With("Rollout", r.Name, cmp.Or(r.Status.Message, "status.abort is set"))
	case earlierGateReason != "":
		return rule.End(earlierGateReason, "an earlier run of the gate found this update %s (%s), and aborted it", earlierGateReason.Verdict(), earlierGateReason).
			With("Rollout", r.Name, "the abort was set by rollout-gate, whose log has the evidence")
	case byDeadline:
		return deadlineAbort(f)
	case controllerMessage != "":
		return rule.End(result.Aborted, "the update was aborted: %s", controllerMessage).With("Rollout", r.Name, progressing.Message)
	}
	return rule.End(result.Aborted, "the update was aborted, and no failed check explains it").With("Rollout", r.Name, cmp.Or(r.Status.Message, "status.abort is set"))
}

// abortedByDeadline tells progressDeadlineAbort from other aborts. From 1.10 the
// condition's message says so. Before, only one version of the status and an event do.
func abortedByDeadline(f facts) bool {
	const timedOut = "timed out progressing"
	r := f.r
	inStatus := r.Progressing().Reason == model.ReasonAborted && strings.Contains(r.Progressing().Message, timedOut)
	inEvent := events.Of(f.Snapshot).Last(func(e model.Event) bool {
		return e.Reason == model.EventAborted && strings.Contains(e.Message, timedOut) && e.Last.Sub(r.Status.AbortedAt).Abs() <= clock.StampSlack
	}) != nil
	return f.history.deadlineAbort || r.DeadlineAbort && (inStatus || inEvent)
}

// deadlineAbort is the verdict when the controller has aborted at its own deadline. The
// abort has removed the new pods, so the cause is what the judge saw at the look before it.
func deadlineAbort(f facts) *rule.Verdict {
	v := rule.End(result.DeadlineAbort, "the controller aborted the update at its progress deadline of %s", result.Duration(f.r.Deadline()))
	if cause := f.BeforeAbort.Cause; cause != nil {
		v = v.Saying("%s: %s", v.Message, cause.Message).WithAll(cause.Evidence...)
	}
	if state := f.BeforeAbort.State; state != result.StateMoving && state != "" {
		v = v.With("Controller", f.r.Name, fmt.Sprintf("the deadline ran out in the state %q, which is no stall; raise progressDeadlineSeconds or drop progressDeadlineAbort", state))
	}
	return v.With("Rollout", f.r.Name, "progressDeadlineAbort is set")
}
