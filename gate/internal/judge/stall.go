package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (j *Judge) specDeadline() time.Duration { return time.Duration(j.r.DeadlineSeconds) * time.Second }

func (j *Judge) deadline() time.Duration { return cmp.Or(j.opts.ProgressDeadline, j.specDeadline()) }

// deadlineOverdue reports whether the controller should have acted on its own deadline by now.
func (j *Judge) deadlineOverdue() bool { return j.clock.stall >= j.specDeadline()+controllerLag }

// stalled rules on an update that should be moving and is not.
func (j *Judge) stalled() *ending {
	r, own := j.r, j.opts.ProgressDeadline > 0
	if !j.doing.clockRuns {
		if r.Progressing().Reason == model.ReasonDeadlineExceeded && !j.story.toldOfDeadline {
			j.story.toldOfDeadline = true
			j.say(result.NoteLine, "ignoring the controller's "+model.ReasonDeadlineExceeded+": the update is not meant to be moving")
		}
		return nil
	}
	limit := j.deadline()
	if !own && r.DeadlineAbort && j.pin != nil {
		limit += controllerLag
	}
	// The controller's word matters when the stall began before the gate did.
	reported := !own && j.pin != nil && r.Progressing().Reason == model.ReasonDeadlineExceeded && j.clock.lasted(model.ReasonDeadlineExceeded, j.opts.Grace)
	if !j.clock.due(limit-j.clock.stall) && !reported {
		return nil
	}
	e := j.stallCause()
	if e.reason == result.InvalidSpec {
		return e // a deadline shorter than the grace does not make it a stall
	}
	lead := "no progress for " + result.Duration(j.clock.stall) + j.atStep()
	if j.clock.stall < limit {
		lead = fmt.Sprintf("the controller's progress deadline of %s has passed%s", result.Duration(limit), j.atStep())
	}
	if idle := j.story.paused + j.story.analysis; idle >= time.Second {
		lead += fmt.Sprintf(" (%s of pause and analysis not counted)", result.Duration(idle))
	}
	e.message = lead + ": " + e.message
	if r.DeadlineAbort && j.deadlineOverdue() && !r.Promoted() {
		e.with("Controller", j.key.Name, "progressDeadlineAbort is set, but the controller has not aborted")
	}
	return e
}

// stallCause names the most specific thing that holds the update up.
func (j *Judge) stallCause() *ending {
	if j.pin == nil {
		return cmp.Or(j.specProblem(), j.routingFailure(), j.controllerSilent(),
			end(result.ControllerNotActing, "%s", j.doubt()))
	}
	e := cmp.Or(j.likelyCause(), j.controllerLate(), j.trafficStuck(), j.controllerSilent(), j.oldPodsStuck(),
		end(result.NoProgress, "%s", j.doing.text).with("Rollout", j.key.Name, j.lastStatus()))
	for _, more := range j.troubles() {
		if !slices.ContainsFunc(e.evidence, func(have evidence) bool { return have.Kind == more.Kind && have.Name == more.Name }) {
			e.evidence = append(e.evidence, more)
		}
	}
	return e
}

// likelyCause returns a fault that the cluster itself reports, or nil.
func (j *Judge) likelyCause() *ending {
	if j.promotion.refusal != "" {
		return end(result.PromotionRefused, "the promotion failed: %s", j.promotion.refusal)
	}
	pods := cmp.Or(j.podsRefused(), j.podsNotReady())
	// A single routing error may be a write conflict, and unready pods explain a lagging weight.
	if e := j.routingError(); e != nil && e.Count == 1 && pods != nil {
		return cmp.Or(j.specProblem(), pods)
	}
	return cmp.Or(j.specProblem(), j.routingFailure(), j.pluginError(), pods)
}

// warnOfLikelyCause shows a fault when it first appears.
func (j *Judge) warnOfLikelyCause() {
	if j.r.Status.Abort {
		return
	}
	for _, e := range []*ending{j.routingFailure(), j.podsRefused(), j.pluginError()} {
		if e != nil {
			j.warn(e.reason, "", e.message)
		}
	}
	for _, f := range j.podFindings() {
		if f.worthWarning {
			j.warn(f.reason, f.container, f.summary(len(j.pinnedPods())))
		}
	}
	if j.lastCause = j.likelyCause(); j.lastCause != nil {
		j.lastCause.evidence = j.troubles()
	}
}

// troubles is all the evidence on pods, ReplicaSet and routing.
func (j *Judge) troubles() []evidence {
	list := j.podEvidence()
	if e := j.podsRefused(); e != nil {
		list = append(list, e.evidence...)
	}
	return append(list, j.routingEvidence()...)
}

func (j *Judge) podsRefused() *ending {
	name, failure := j.key.Name, ""
	if rs := j.replicaSet(); rs != nil {
		name, failure = rs.Name, rs.Failure
	} else if c := j.r.Status.Conditions.Get(model.ReplicaFailure); c.True {
		failure = c.Message
	}
	if failure == "" {
		return nil
	}
	return end(result.PodsRefused, "the new pods cannot be created: %s", failure).with("ReplicaSet", name, failure)
}

func (j *Judge) podsNotReady() *ending {
	rs := j.replicaSet()
	if rs == nil || rs.Available >= rs.Desired && !j.pods.allCrashing() {
		return nil
	}
	findings := j.podFindings()
	if len(findings) == 0 {
		return end(result.PodsNotReady, "%d of %s available", rs.Available, count(rs.Desired, "new pod")).
			with("ReplicaSet", rs.Name, fmt.Sprintf("%d wanted, %d created, %d available", rs.Desired, rs.Pods, rs.Available))
	}
	reason := result.PodsNotReady
	if findings[0].reason == result.PodsUnschedulable {
		reason = result.PodsUnschedulable
	}
	return end(reason, "%s", findings[0].summary(len(j.pinnedPods())))
}

func (j *Judge) pluginError() *ending {
	if p, ok := j.plugin(); ok && p.Phase == model.Errored {
		return end(result.StepPluginError, "plugin %s keeps failing to run: %s", p.Name, p.Message).with("StepPlugin", p.Name, p.Message)
	}
	if j.r.Step().Kind != model.StepPlugin {
		return nil
	}
	if e := j.lastEvent(func(e model.Event) bool { return e.Reason == model.EventReconcileError }); e != nil && !e.Last.Before(j.r.Progressing().Updated) {
		return end(result.StepPluginError, "the plugin step cannot run: %s", e.Message).with("Rollout", j.key.Name, e.Message)
	}
	return nil
}

// controllerLate reports something that is due and that the controller has not done.
func (j *Judge) controllerLate() *ending {
	r := j.r
	late := func(format string, args ...any) *ending {
		return end(result.ControllerNotActing, format, args...).with("Controller", j.key.Name, cmp.Or(j.unobserved(), "the status has not moved"))
	}
	if kind, p := j.pause(); kind == timed {
		return late("the pause of %s is %s overdue", result.Duration(j.pauseLength()), result.Duration(j.pausedFor(p)-j.pauseLength()))
	}
	if len(r.Status.Pauses) == 0 && r.Status.ControllerPause {
		return late("the pause was promoted, and the controller has not acted on it")
	}
	for _, a := range j.checks.attempts {
		if a.position == current && j.experimentOverdue(a.run) {
			return end(result.ControllerNotActing, "the required analysis of %s has passed, and the controller has not ended the experiment", a).
				with("Experiment", a.run.Name, "the controller leaves it running if an analysis that is not required outlasts those that are")
		}
		acted := a.role == model.RolePre && r.Status.Current[a.role].Phase.Finished()
		if a.position == current && a.role != model.RoleBackground && a.run != nil && a.run.Phase.Finished() && !acted {
			return late("%s has finished (%s), and the controller has not acted on it", a, a.run.Phase)
		}
	}
	return nil
}

func (j *Judge) trafficStuck() *ending {
	if stale := j.staleService(); stale != "" {
		return end(result.TrafficNotShifted, "%s", stale).with("Service", j.r.UnreportedService(), "its selector lacks the pod hash "+j.pin.hash)
	}
	if !j.weightPending() && !j.trafficElsewhere() {
		return nil
	}
	return end(result.TrafficNotShifted, "%s: %s, and no event says why", j.r.Canary.Router, j.describeWeight())
}

func (j *Judge) controllerSilent() *ending {
	unobserved := j.unobserved()
	if unobserved == "" {
		return nil
	}
	hint := "no controller may be running, or it may be limited to another namespace or to an instance id that this Rollout is not labelled with"
	if id := j.r.InstanceID; id != "" {
		hint = fmt.Sprintf("the label %s=%s leaves this Rollout to a controller with that --instance-id", model.InstanceLabel, id)
	}
	return end(result.ControllerNotActing, "%s", unobserved).with("Controller", j.key.Name, hint)
}

func (j *Judge) oldPodsStuck() *ending {
	if stale := j.stalePods(); j.restarting() {
		return end(result.OldPodsRemain, "the restart has not finished").with("Rollout", j.key.Name, count(stale, "pod")+" known to be older than restartAt")
	}
	if old := j.oldPods(j.pin.hash); old > 0 && j.r.Promoted() && j.r.Canary != nil && !j.r.Routed() {
		return end(result.OldPodsRemain, "%s still running", count(old, "old pod")).with("Rollout", j.key.Name, j.r.Status.Message)
	}
	return nil
}
