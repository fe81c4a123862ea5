package rollout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/routing"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// standing applies the Rollout's rules to the pinned update.
func standing(f facts) judge.Standing {
	r := f.r
	target := checkTarget(f.Look, r)
	if target.Decisive() {
		return judge.Standing{Faults: target}
	}
	routingEvidence := f.traffic.Evidence(f.StalledFor)
	s := judge.Standing{
		Goal: cmp.Or(completion(f), pauseGoal(f)), LikelyCause: likelyCause(f), Troubles: troubles(f, routingEvidence),
		Faults: rule.First(target, rule.Outcome{Confirm: f.checks.Unconfirmed()},
			aborted(f), f.checks.Failed(routingEvidence), unverified(f), invalidSpec(f), jobCheck(f.Look, f.others)),
		Wake: clock.Soonest(f.checks.Wake(), f.traffic.Wake(), pauseOverdueIn(f), f.others.jobCheckIn,
			f.timers.invalidSpec.Left(f.Options.Grace), f.timers.unacknowledgedAbort.Left(clock.ControllerLag), f.timers.unexplainedPromotion.Left(eventLag)),
	}
	s.Activity = activity(f, s.Goal)
	s.Pause = pauseOutcome(f, s.Activity)
	if !r.Status.Abort {
		s.Position = rule.Position{Step: r.Status.StepIndex + 1, Steps: len(r.Steps()), Weight: f.traffic.Applied()}
		s.Warnings = faultWarnings(f)
	}
	if s.Activity.ClockRuns {
		s.StallCause = stallCause(f, s)
	}
	if s.LikelyCause != nil {
		s.LikelyCause = &rule.Verdict{Reason: s.LikelyCause.Reason, Message: s.LikelyCause.Message, Evidence: s.Troubles}
	}
	return s
}

// unverified rules on a check that did not get to give its answer, and says what kept traffic from it.
func unverified(f facts) rule.Outcome {
	o := f.checks.Unverified()
	if o.Verdict != nil && o.Verdict.Reason == result.AnalysisWithoutTraffic {
		o.Verdict = o.Verdict.With("Controller", f.r.Name, routing.SkipsWeights).WithAll(troubles(f, nil)...)
	}
	return o
}

// unpinnedStanding is for an expected template that the controller has not started on.
func unpinnedStanding(f facts) judge.Standing {
	problem := specProblem(f.r)
	if scalingHeldBack(f.r) && problem == nil {
		s := judge.Standing{Activity: onHoldActivity(f.r, "")}
		if f.OnPause.Ends() {
			s.Pause.Verdict = s.Activity.AtTimeout
		}
		return s
	}
	return judge.Standing{
		Activity: rule.Activity{State: result.StateWaiting, Text: "waiting: " + f.Stale, ClockRuns: true},
		Faults:   invalidSpec(f), Wake: f.timers.invalidSpec.Left(f.Options.Grace),
		StallCause: cmp.Or(problem, f.traffic.Failure(), controllerSilent(f), rule.End(result.ControllerNotActing, "%s", f.Stale)),
	}
}

// activity says what the update is doing, and so whether the stall clock runs.
func activity(f facts, goal *judge.Goal) rule.Activity {
	r := f.r
	if r.Status.Abort && !r.Promoted() {
		return rule.Waiting("aborted")
	}
	var a rule.Activity
	switch pause, blocking := currentPause(r), blockingStep(f); {
	case pause.kind != notPaused:
		a = pauseActivity(f, pause, goal)
	case jobCannotStart(f) != nil:
		a = rule.Activity{State: result.StateMoving, Text: "the analysis Job cannot start", ClockRuns: true}
	case blocking != "":
		a = rule.Activity{State: result.StateAnalysis, Text: blocking}
	case f.traffic.Error() != nil:
		a = rule.Activity{State: result.StateStalled, Text: describeMove(f, "traffic router refuses the change"), ClockRuns: true}
	case goal != nil && !restartDue(f):
		a = rule.Activity{State: result.StateMoving, Text: describeMove(f, goal.Proofs.Outstanding()), ClockRuns: true}
	default:
		a = rule.Activity{State: result.StateMoving, Text: describeMove(f, ""), ClockRuns: true}
	}
	a.Step, a.Where = min(r.Status.StepIndex+1, len(r.Steps())), atStep(r)
	return a
}

// atStep continues a sentence with the present step, if there is one.
func atStep(r *model.Rollout) string {
	if index, steps := r.Status.StepIndex, len(r.Steps()); index >= 0 && index < steps {
		return fmt.Sprintf(" at step %d/%d", index+1, steps)
	}
	return ""
}

// blockingStep describes the analysis, experiment or plugin step that the update waits for, or returns "".
func blockingStep(f facts) string {
	if running := f.checks.Blocking(); running != "" {
		return running
	}
	if p, ok := currentPlugin(f.r); ok && p.Phase == model.Running {
		return fmt.Sprintf("plugin %s running", p.Name)
	}
	return ""
}

// currentPlugin returns the state of the present step, if that is a plugin.
func currentPlugin(r *model.Rollout) (model.Plugin, bool) {
	for _, p := range r.Status.Plugins {
		if p.Index == r.Status.StepIndex && r.Step().Kind == model.StepPlugin {
			return p, true
		}
	}
	return model.Plugin{}, false
}

// describeMove is the progress line of an update that should be moving. holdUp ends it, if it is not "".
func describeMove(f facts, holdUp string) string {
	r := f.r
	var parts []string
	switch {
	case restartDue(f):
		parts = append(parts, "restarting")
	case r.Promoted():
		parts = append(parts, "promoted")
	case r.BlueGreen != nil && r.Status.ActiveHash == f.Pin.Hash:
		parts = append(parts, "active Service switched")
	case r.Canary != nil:
		parts = append(parts, f.traffic.DescribeWeight())
	}
	if f.rs != nil {
		parts = append(parts, describeAvailable(f.rs))
	} else {
		parts = append(parts, fmt.Sprintf("%d/%d pods updated", r.Status.Updated, r.Replicas))
	}
	if holdUp != "" {
		parts = append(parts, holdUp)
	}
	return strings.Join(parts, "  ")
}

func describeAvailable(rs *model.ReplicaSet) string {
	return fmt.Sprintf("new pods %d/%d available", rs.Available, rs.Desired)
}
