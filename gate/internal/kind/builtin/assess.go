package builtin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Assess implements judge.KindRules.
func (w *Follower) Assess(look judge.Look) judge.Standing {
	r := w.read(look.Snapshot)
	s := judge.Standing{Warnings: look.Pods.Warnings(), Troubles: look.Pods.Evidence(), LikelyCause: r.Obstacle}
	if r.Obstacle != nil {
		s.Warnings, s.Troubles = append(s.Warnings, r.Obstacle.Warning()), slices.Concat(r.Obstacle.Evidence, s.Troubles)
	}
	switch {
	case look.Pin != nil && r.Stale == "" && r.Fault != nil:
		s.Activity, s.Faults.Verdict = rule.Waiting(r.Fault.Message), r.Fault
		return s
	case r.Hold != nil && r.unfinished() != "":
		r.hold(look, &s)
		return s
	case look.Pin == nil:
		s.Activity = rule.Waiting("waiting: " + r.Stale)
	default:
		s.Activity = rule.Activity{State: result.StateMoving, Text: r.progress()}
		s.Goal = r.completion(look, w.doneWith)
	}
	s.Activity.ClockRuns = true
	s.StallCause = r.stallCause(look, s.Troubles)
	if look.Pin != nil && r.Deadlock != nil && w.doneWith == 0 {
		s.Wake = w.deadlocked.Left(look.Options.Grace)
		if overdue, known := look.Now.Ago(r.Deadlock.StartingUntil); known {
			s.Wake = max(s.Wake, look.Options.Grace-overdue)
		}
		if s.Wake <= 0 {
			s.Faults.Verdict = s.StallCause
		}
	}
	return s
}

func (r reading) progress() string {
	text := fmt.Sprintf("new pods %d/%d available", r.NewAvailable, r.Desired)
	if old := r.Pods - r.Updated; old > 0 {
		text += "  " + result.Count(old, "old pod") + " still running"
	}
	return text
}

// completion proposes the pass. Its proofs say what is still missing. An update need be
// done only once: the pods that an autoscaler or a new node adds later are not waited for.
func (r reading) completion(look judge.Look, doneWith int) *judge.Goal {
	goal := &judge.Goal{Pass: judge.Completion(look, false, ""), Soak: r.toSoak(r.Desired)}
	missing, wanted := r.unfinished(), r.Desired
	if doneWith > 0 {
		missing, wanted = r.Stale, min(doneWith, r.Desired)
	}
	goal.Proofs.Require(result.ProofPromoted, missing, "revision %d is fully rolled out%s", r.newest.Number, r.scope())
	goal.Proofs = append(goal.Proofs, r.podsProofs(look, wanted)...)
	goal.LeftOut = r.Excused.warnings()
	goal.Pass.Warnings = append(goal.Pass.Warnings, goal.LeftOut...)
	if r.Desired == 0 {
		goal.Pass.Warnings = append(goal.Pass.Warnings, rule.Warning{Reason: result.NoReplicas, Message: "no pod is wanted, so nothing shows that this template can run"})
	}
	return goal
}

// scope limits a statement about a DaemonSet's pods to the nodes that were judged.
func (r reading) scope() string {
	switch {
	case r.Excused.Nodes != "":
		return " on the nodes that were healthy before"
	case r.Misscheduled > 0:
		return " on the nodes that it selects"
	}
	return ""
}

// toSoak returns the newest revision's pods for --soak, of which that many are wanted.
func (r reading) toSoak(wanted int) *soak.Subject {
	return &soak.Subject{
		Pods: r.newPods(), Unreadable: r.Snapshot.Unreadable(model.Pods), Late: r.Snapshot.Awaited(model.Pods),
		Available: r.NewAvailable, Wanted: wanted, Needed: wanted - r.MaxUnavailable, MaxUnavailable: r.MaxUnavailable,
		Settles: []result.ProofName{result.ProofPromoted, result.ProofPods},
	}
}

// podsProofs checks the controller's count of available pods against the pods themselves.
func (r reading) podsProofs(look judge.Look, wanted int) rule.Proofs {
	serving := pods.Serving{
		Snapshot: r.Snapshot, Now: look.Now, Grace: look.Options.Grace, Health: look.Pods,
		Pods: r.newPods(), Available: r.NewAvailable, Wanted: wanted, Needed: wanted,
	}
	proofs := serving.Proofs(fmt.Sprintf("%d of %s available", r.NewAvailable, result.Count(wanted, "new pod")))
	// An old pod that was unready for its own reasons looks like a dead node until it has terminated.
	if grace := look.Options.Grace; r.excusing.Waiting(grace) {
		proofs.AwaitPatiently(result.ProofPods, "giving "+result.Duration(grace)+" to "+r.Excused.Nodes, r.excusing.Left(grace))
	}
	return proofs
}

func (r reading) hold(look judge.Look, s *judge.Standing) {
	h, opts := r.Hold, look.Instruction
	if h.Planned == 0 || look.Pin == nil {
		Pause(look, s, result.OnHold, *h)
		return
	}
	Pause(look, s, result.AwaitingPromotion, *h)
	if opts.OnPause == judge.PausePass && opts.Until == (judge.Until{}) {
		s.Pause = rule.Outcome{}
		s.Goal = &judge.Goal{Pass: rule.End(result.PauseReached, "%s", h.Text).Advising(h.Next), Soak: r.toSoak(h.Planned)}
		s.Goal.Proofs.Prove(result.ProofPromoted, "%s", h.Text)
		s.Goal.Proofs = append(s.Goal.Proofs, r.podsProofs(look, h.Planned)...)
	}
}

// Pause fills in the standing of an update that waits for a person.
func Pause(look judge.Look, s *judge.Standing, reason result.Reason, h Hold) {
	ref := look.Ref
	v := rule.End(reason, "%s", h.Text).With(string(ref.Kind), ref.Name, h.Text).Advising(h.Next)
	s.Activity = rule.Activity{State: result.StatePaused, Text: "paused: " + h.Text, AtTimeout: v}
	switch look.OnPause {
	case judge.PauseExit, judge.PausePass:
		s.Pause.Verdict = v
	case judge.PausePromote:
		s.Warnings = append(s.Warnings, rule.Warning{
			Reason: result.NothingToPromote, Message: fmt.Sprintf("--on-pause promote writes nothing to a %s, so the gate waits for a person", ref.Kind),
		})
	}
}

// stallCause names the most specific thing that holds the update up.
func (r reading) stallCause(look judge.Look, troubles []rule.Evidence) *rule.Verdict {
	var v *rule.Verdict
	old := r.OldPods()
	if r.Stale != "" {
		// Recreate makes no new revision until these are gone.
		old = append(old, r.newest.Pods).Where(terminating)
	}
	switch ofPods := look.Pods.StallCause(); {
	case r.Obstacle != nil:
		v = r.Obstacle.Saying("%s", r.Obstacle.Message)
		v.Evidence = nil // it is among the troubles
	case !r.Observed():
		v = ControllerSilent(r.Stale)
	case r.SlowedBy != nil && r.NewAvailable >= r.Updated:
		v = r.SlowedBy
	case ofPods != nil:
		v = ofPods
	case old.Where(terminating).Len() > 0, old.Len() > 0 && r.NewAvailable >= r.Desired:
		v = oldPodsRemain(old)
	case r.Stale != "":
		v = ControllerSilent(r.Stale)
	case r.NewAvailable < r.Desired && r.MinReadySeconds > 0 && r.newest.Pods.Len() > 0:
		v = rule.End(result.PodsNotReady, "%s; a pod counts once it has stayed ready for minReadySeconds, %d s", r.unfinished(), r.MinReadySeconds)
	case r.NewAvailable < r.Desired && !r.PodsSeen():
		v = rule.End(result.PodsNotReady, "%s", r.unfinished())
	default:
		v = rule.End(result.NoProgress, "%s", cmp.Or(r.unfinished(), r.progress())).Advising(ReadEvents(r.Ref))
	}
	return v.WithAll(troubles...)
}

// ControllerSilent is the stall of a workload that its controller does not act on.
func ControllerSilent(message string) *rule.Verdict {
	return rule.End(result.ControllerNotActing, "%s", message).Advising("check that kube-controller-manager runs, and read its log")
}

// ReadEvents is the advice for a stall that nothing explains.
func ReadEvents(ref model.Ref) string {
	return fmt.Sprintf("see `kubectl describe %s -n %s`; if it only needs longer, raise --progress-deadline", ref.KindAndName(), ref.Namespace)
}

// oldPodsRemain names a terminating pod if there is one, since the controller waits for that.
func oldPodsRemain(old Pods) *rule.Verdict {
	pod, state := old.First(), "is still running"
	if going := old.Where(terminating).First(); going != nil {
		pod, state = going, "is still terminating"
	}
	if pod.Node != "" {
		state += " on node " + pod.Node
	}
	return rule.End(result.OldPodsRemain, "%s left: %s %s", result.Count(old.Len(), "old pod"), pod.Name, state).With("Pod", pod.Name, "it "+state).
		Advising("check the pod's node, its finalizers and its terminationGracePeriodSeconds")
}
