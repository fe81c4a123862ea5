package reconcile_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// controllerTime is how long the controller takes for each move that a write sets off.
const controllerTime = second

// admits reports whether the write's guard holds.
func (a *app) admits(w model.Write) bool {
	if w.Guard == nil {
		return w.Version == a.versionOf(targetOf(w))
	}
	if w.Workload != nil {
		return w.Guard.UID == a.workload.UID && w.Guard.Generation == a.workload.Generation
	}
	s := a.rollout.Status
	status := map[string]any{"currentPodHash": s.Hash, "stableRS": s.StableHash}
	if s.PromoteFull {
		status["promoteFull"] = true
	}
	if !s.AbortedAt.IsZero() {
		status["abortedAt"] = s.AbortedAt
	}
	differs := func(field model.StatusField) bool { return status[field.Name] != field.Value }
	return w.Guard.UID == a.rollout.UID && w.Guard.Generation == a.rollout.Generation && !slices.ContainsFunc(w.Guard.Status, differs)
}

// accept stores one of the gate's writes, and returns the digest of a restored template.
func (a *app) accept(w model.Write) (digest string) {
	status := &a.rollout.Status
	react := func(moves ...func()) {
		at := a.c.now
		for _, move := range moves {
			at += controllerTime
			a.c.at(at, func() {
				if !a.controllerDown {
					move()
				}
			})
		}
	}
	switch w.Verb {
	case model.Promote:
		status.Pauses = nil
		react(a.resume)
	case model.PromoteFull:
		status.PromoteFull = true
		react(func() { a.completeAs("Full promotion requested") })
	case model.Abort:
		status.Abort, a.rollout.AbortedFor = true, w.Reason
		react(a.acknowledgeAbort, a.returnToStable)
	case model.Retry:
		status.Abort, a.rollout.AbortedFor = false, ""
		react(func() {
			status.AbortedAt = time.Time{}
			a.goTo(0)
		})
	case model.Restore:
		from := slices.IndexFunc(a.replicaSets, func(rs *model.ReplicaSet) bool { return rs.Name == w.From })
		digest = a.replicaSets[from].Template.Digest
		a.apply(digest)
		a.rollout.Restoration = w.Mark
		react(func() {
			if a.startUpdate(digest); a.rollout.Promoted() {
				a.completeAs("Rollback to stable")
			}
		})
	default:
		a.c.t.Fatalf("the test cluster does not know the write %q", w.Verb)
	}
	return digest
}

func (a *app) setConditions(reason, message string) {
	now := a.c.clock()
	a.rollout.Status.Conditions = model.Conditions{
		{Type: model.Progressing, True: reason != model.ReasonAborted, Reason: reason, Message: message, Updated: now, Changed: now},
		{Type: model.Completed, True: a.rollout.Promoted(), Updated: now, Changed: now},
	}
}

// startUpdate gives a template the next revision, and a ReplicaSet with no pods yet.
func (a *app) startUpdate(hash string) {
	r := &a.rollout
	r.Revision++
	if rs := a.replicaSet(hash); rs != nil {
		rs.Revision, rs.Reused = r.Revision, true
	} else {
		a.replicaSets = append(a.replicaSets, &model.ReplicaSet{Meta: a.owned(r.Name + "-" + hash), Revision: r.Revision, Hash: hash, Template: a.templateOf(hash)})
	}
	r.AbortedFor = ""
	r.Status = model.Status{ObservedGeneration: r.Generation, Phase: "Progressing", Hash: hash, StableHash: r.Status.StableHash, ActiveHash: r.Status.ActiveHash}
	if a.workload != nil {
		r.Status.WorkloadGeneration = a.workload.Generation
	}
	a.setConditions("ReplicaSetUpdated", "")
	a.route(0)
}

func (a *app) scale(hash string, pods int) {
	if rs := a.replicaSet(hash); rs != nil {
		rs.Desired, rs.Pods, rs.Available = pods, pods, pods
	}
}

func (a *app) route(weight int) {
	if s := &a.rollout.Status; a.rollout.Routed() {
		s.Weights = &model.Weights{Canary: weight, CanaryHash: s.Hash, Stable: 100 - weight, StableHash: s.StableHash}
	}
}

// goTo takes a canary to a step, counted from 0, and on to the first step that waits for something.
func (a *app) goTo(index int) *app {
	r := &a.rollout
	for r.Status.StepIndex = index; r.Step().Kind == model.StepWeight; {
		r.Status.StepIndex++
	}
	if r.Status.StepIndex >= len(r.Steps()) {
		return a.complete()
	}
	weight := r.WeightAt(r.Status.StepIndex)
	pods := (r.Replicas*weight + 99) / 100
	a.scale(r.Status.Hash, pods)
	if a.route(weight); !r.Routed() {
		a.scale(r.Status.StableHash, r.Replicas-pods)
	}
	r.Status.Phase, r.Status.Pauses, r.Status.ControllerPause = "Progressing", nil, false
	delete(r.Status.Current, model.RoleStep)
	a.setConditions("ReplicaSetUpdated", "")
	switch r.Step().Kind {
	case model.StepManual, model.StepTimed:
		a.pause(model.PauseStep)
	case model.StepAnalysis:
		a.analyse(model.RoleStep)
	}
	return a
}

// preview takes a blue-green update to its pause.
func (a *app) preview() *app {
	a.scale(a.rollout.Status.Hash, a.rollout.Replicas)
	a.pause(model.PauseBlueGreen)
	return a
}

func (a *app) pause(reason model.PauseReason) {
	s := &a.rollout.Status
	s.Phase, s.ControllerPause, s.Pauses = "Paused", true, append(s.Pauses, model.Pause{Reason: reason, Since: a.c.clock()})
}

// resume leaves a pause, as the controller does once the pause condition is cleared.
func (a *app) resume() { a.goTo(a.rollout.Status.StepIndex + 1) }

func (a *app) complete() *app { return a.completeAs("Completed all canary steps") }

func (a *app) completeAs(why string) *app {
	r := &a.rollout
	s := &r.Status
	for _, rs := range a.replicaSets {
		a.scale(rs.Hash, 0)
	}
	a.scale(s.Hash, r.Replicas)
	if s.StableHash == "" {
		why = "Initial deploy"
	}
	s.Phase, s.StableHash, s.StepIndex, s.Pauses, s.ControllerPause, s.PromoteFull = "Healthy", s.Hash, len(r.Steps()), nil, false, false
	if r.BlueGreen != nil {
		s.ActiveHash = s.Hash
	}
	a.route(0)
	a.setConditions("NewReplicaSetAvailable", "")
	a.addEvent(model.EventCompleted, fmt.Sprintf("Rollout completed update to revision %d (%s): %s", r.Revision, s.Hash, why))
	return a
}

func (a *app) acknowledgeAbort() {
	s := &a.rollout.Status
	s.Abort, s.AbortedAt, s.Phase, s.StepIndex, s.Pauses, s.ControllerPause = true, a.c.clock(), "Degraded", 0, nil, false
	a.setConditions(model.ReasonAborted, fmt.Sprintf("Rollout aborted update to revision %d", a.rollout.Revision))
}

// returnToStable moves the traffic of an aborted update back. Behind a router or
// an active Service, the new pods stay up for abortScaleDownDelaySeconds.
func (a *app) returnToStable() {
	r := &a.rollout
	a.scale(r.Status.StableHash, r.Replicas)
	switch {
	case r.BlueGreen != nil:
		r.Status.ActiveHash = r.Status.StableHash
	case r.Routed():
		a.route(0)
	default:
		a.scale(r.Status.Hash, 0)
	}
}
