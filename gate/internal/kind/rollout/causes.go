package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// stallCause names the most specific thing that holds the update up, and adds all other evidence.
func stallCause(f facts, s judge.Standing) *rule.Verdict {
	v := cmp.Or(s.LikelyCause, controllerLate(f), stablePodsBlocking(f), f.traffic.Stuck(), controllerSilent(f), oldPodsStuck(f), warned(f),
		rule.End(result.NoProgress, "%s", s.Activity.Text).With("Rollout", f.r.Name, describeStatus(f.r)))
	for _, more := range s.Troubles {
		if !slices.ContainsFunc(v.Evidence, func(have rule.Evidence) bool { return have.Kind == more.Kind && have.Name == more.Name }) {
			v = v.WithAll(more)
		}
	}
	return v
}

// likelyCause returns a fault that the cluster itself reports, or nil.
func likelyCause(f facts) *rule.Verdict {
	if failure := promotionFailure(f); failure != "" {
		return rule.End(result.PromotionRefused, "%s", failure)
	}
	ofPods := cmp.Or(podsRefused(f), podsNotReady(f))
	// A single routing error may be a write conflict, and unready pods explain a lagging weight.
	if e := f.traffic.Error(); e != nil && e.Count == 1 && ofPods != nil {
		return cmp.Or(specProblem(f.r), ofPods)
	}
	return cmp.Or(specProblem(f.r), f.traffic.Failure(), pluginError(f), jobCannotStart(f), ofPods)
}

// faultWarnings shows each fault as soon as it appears, long before it can end the run.
func faultWarnings(f facts) []rule.Warning {
	var warnings []rule.Warning
	for _, fault := range []*rule.Verdict{f.traffic.Failure(), podsRefused(f), pluginError(f), jobCannotStart(f), sickStablePods(f)} {
		if fault != nil {
			warnings = append(warnings, fault.Warning())
		}
	}
	return append(warnings, f.Pods.Warnings()...)
}

// troubles is all the evidence on the pods, the ReplicaSet and the routing.
func troubles(f facts, routing []rule.Evidence) []rule.Evidence {
	list := f.Pods.Evidence()
	for _, fault := range []*rule.Verdict{podsRefused(f), sickStablePods(f), jobCannotStart(f), warned(f)} {
		if fault != nil {
			list = append(list, fault.Evidence...)
		}
	}
	return append(list, routing...)
}

// warned returns the controller's latest warning, unless a rule of its own reads that one.
// Each router has reasons of its own, and an event is often the only cause on offer.
func warned(f facts) *rule.Verdict {
	e := events.Of(f.Snapshot).RecentWarning()
	if e == nil || e.Reason.Routing() && f.traffic.Error() != nil {
		return nil
	}
	return rule.End(result.NoProgress, "%s", e.Message).With("Event", string(e.Reason), e.Message)
}

// podsRefused reports pods that a quota or an admission policy keeps from being created.
func podsRefused(f facts) *rule.Verdict {
	name, failure := f.r.Name, ""
	if f.rs != nil {
		name, failure = f.rs.Name, f.rs.Failure
	} else if c := f.r.Status.Conditions.Get(model.ReplicaFailure); c.True {
		failure = c.Message
	}
	if failure == "" {
		return nil
	}
	return pods.Refused("ReplicaSet", name, failure)
}

func podsNotReady(f facts) *rule.Verdict {
	rs := f.rs
	if rs == nil || podsOf(f, rs, rs.Desired, f.r.Needed(rs.Desired)).Enough() || rs.Available >= rs.Desired && f.Pods.StallCause() == nil {
		return nil
	}
	return cmp.Or(f.Pods.StallCause(),
		rule.End(result.PodsNotReady, "%d of %s available", rs.Available, result.Count(rs.Desired, "new pod")).
			With("ReplicaSet", rs.Name, fmt.Sprintf("%d wanted, %d created, %d available", rs.Desired, rs.Pods, rs.Available)))
}

func pluginError(f facts) *rule.Verdict {
	r := f.r
	if p, ok := currentPlugin(r); ok && p.Phase == model.Errored {
		return rule.End(result.StepPluginError, "plugin %s keeps failing to run: %s", p.Name, p.Message).With("StepPlugin", p.Name, p.Message)
	}
	if r.Step().Kind != model.StepPlugin {
		return nil
	}
	e := events.Of(f.Snapshot).Last(func(e model.Event) bool { return e.Reason == model.EventReconcileError })
	if e == nil || e.Last.Before(r.Progressing().Updated) {
		return nil
	}
	return rule.End(result.StepPluginError, "the plugin step cannot run: %s", e.Message).With("Rollout", r.Name, e.Message)
}

// controllerLate reports something that is due and that the controller has not done.
func controllerLate(f facts) *rule.Verdict {
	r := f.r
	silence := rule.Finding("Controller", r.Name, cmp.Or(unobserved(f.Snapshot), "the status has not moved"))
	switch length := pauseLength(r); {
	case currentPause(r).kind == timed:
		return rule.End(result.ControllerNotActing, "the pause of %s is %s overdue", result.Duration(length), result.Duration(pausedFor(f)-length)).WithAll(silence)
	case len(r.Status.Pauses) == 0 && r.Status.ControllerPause:
		return rule.End(result.ControllerNotActing, "the pause was promoted, and the controller has not acted on it").WithAll(silence)
	}
	return f.checks.Overdue(silence)
}

// controllerSilent reports a spec that no controller has looked at.
func controllerSilent(f facts) *rule.Verdict {
	unseen := unobserved(f.Snapshot)
	if unseen == "" {
		return nil
	}
	hint := "no controller may be running, or it may be limited to another namespace or to an instance id that this Rollout is not labelled with"
	if id := f.r.InstanceID; id != "" {
		hint = fmt.Sprintf("the label %s=%s leaves this Rollout to a controller with that --instance-id", model.InstanceLabel, id)
	}
	return rule.End(result.ControllerNotActing, "%s", unseen).With("Controller", f.r.Name, hint)
}

func oldPodsStuck(f facts) *rule.Verdict {
	r := f.r
	if restartDue(f) {
		return rule.End(result.OldPodsRemain, "the restart has not finished").
			With("Rollout", r.Name, result.Count(podsBeforeRestart(f), "pod")+" known to be older than restartAt")
	}
	if old := oldPodsServing(f); old != "" && r.Promoted() {
		return rule.End(result.OldPodsRemain, "%s", old).With("Rollout", r.Name, r.Status.Message)
	}
	return nil
}
