package rollout

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// undo chooses the next step of --on-failure. An update that is under way is
// aborted. The controller ignores an abort once the update is promoted, so then
// only putting the earlier template back helps.
func undo(f facts, done recovery.Progress) recovery.Step {
	switch r := f.r; {
	case done.Restored != "":
		return finishRestore(f)
	case done.Commanded && done.Asked == recovery.Rollback:
		return restore(f)
	case done.Commanded && r.Promoted():
		return recovery.GiveUp("nothing was changed: revision %d is already promoted, and the controller ignores an abort from then on", f.Pin.Revision)
	case r.Status.PromoteFull || f.checks.FullyPromoted():
		return recovery.Overruled()
	case f.Pin.Restamps > 0 && f.Stale != "":
		return recovery.Step{WaitingFor: "the controller to start on the restart"}
	case !r.Promoted() && (done.Asked != recovery.Rollback || !promotedBeforeStamp(f)):
		step := abort(f, done)
		step.Action = recovery.Abort
		return step
	case done.Asked == recovery.Abort:
		return recovery.GiveUp("abort cannot help: revision %d is already promoted; --on-failure rollback would restore the earlier template", f.Pin.Revision)
	}
	step := restore(f)
	step.Action = recovery.Rollback
	return step
}

// promotedBeforeStamp reports whether the stable revision is this release too, so that an abort would only go back to it.
func promotedBeforeStamp(f facts) bool {
	return f.Pin.Restamps > 0 && f.Pin.Previous.Hash != "" && f.Pin.Previous.Hash != f.r.Status.StableHash
}

func abort(f facts, done recovery.Progress) recovery.Step {
	r := f.r
	switch {
	case !r.Status.Abort && done.Aborted && r.Version <= done.VersionBefore:
		return recovery.Step{} // the watch has yet to show the gate's own abort
	case !r.Status.Abort && done.Aborted:
		return recovery.GiveUp("the abort was undone, by a retry or by the controller")
	case !r.Status.Abort && !done.Commanded && promotedSinceVerdict(f):
		return recovery.Overruled()
	case !r.Status.Abort:
		write := model.Write{Verb: model.Abort, Version: r.Version, Guard: sameUpdate(r), Reason: string(done.Reason)}
		return recovery.Step{Write: &write, WaitingFor: "the abort to be accepted"}
	case r.Status.AbortedAt.IsZero():
		return recovery.Step{WaitingFor: "the controller to acknowledge the abort"}
	case !f.traffic.BackOnStable():
		return recovery.Step{WaitingFor: strings.TrimSuffix("traffic to return to the stable revision: "+f.traffic.LeftOnAborted(), ": ")}
	}
	state, caveat := "is aborted", ""
	if done.Verb == "" {
		state = "was already aborted"
	}
	if sick := sickStablePods(f); sick != nil {
		caveat = ", which is not well: " + sick.Message
	}
	return recovery.Done("revision %d %s, and traffic is back on the stable revision%s", f.Pin.Revision, state, caveat)
}

// sameUpdate guards a write to the status of an update that is under way: the write lands unless
// the update has been replaced, promoted or aborted. At a pause it returns nil, so that any change
// stops the write. Few pods move then, and a person's promote changes no field that a guard could test.
func sameUpdate(r *model.Rollout) *model.Guard {
	if currentPause(r).kind != notPaused || r.Status.StableHash == "" || !r.Status.AbortedAt.IsZero() {
		return nil
	}
	guard := model.SpecGuard(r.Meta, r.Generation)
	guard.Status = []model.StatusField{
		{Name: "currentPodHash", Value: r.Status.Hash}, {Name: "stableRS", Value: r.Status.StableHash},
		{Name: "promoteFull"}, {Name: "abortedAt"},
	}
	return guard
}

// promotedSinceVerdict reports whether the update has left a pause that only a person could end.
func promotedSinceVerdict(f facts) bool {
	then := f.history
	return (then.pause == manual || then.pause == inconclusive) && (currentPause(f.r).kind == notPaused || f.r.Status.StepIndex != then.stepIndex)
}

// restore puts back the template that the gate saw to be stable before the update.
func restore(f facts) recovery.Step {
	r, from, holder := f.r, f.Snapshot.ReplicaSet(f.Pin.Previous.Hash), f.Snapshot.Workload()
	w := model.Write{Version: r.Version, Guard: model.SpecGuard(r.Meta, r.Generation), Workload: r.WorkloadRef}
	switch {
	case from == nil:
		return recovery.GiveUp("refused: the template that was stable before revision %d cannot be known, because its ReplicaSet was not seen", f.Pin.Revision)
	case f.Pin.Previous.Down:
		return recovery.PreviousDown(from.Revision)
	case holder != nil:
		w.Version, w.Guard = holder.Version, model.SpecGuard(holder.Meta, holder.Generation)
	case r.WorkloadRef != nil:
		return recovery.GiveUp("refused: %s %q cannot be read", r.WorkloadRef.Kind, r.WorkloadRef.Name)
	}
	w.From, w.Mark = from.Name, model.Restoration{Of: f.Pin.Revision, Hash: from.Hash}
	return recovery.Restore(w)
}

// finishRestore takes the restored template to stable. To the controller it is
// an update like any other, which would go through all the steps.
func finishRestore(f facts) recovery.Step {
	r, step := f.r, recovery.Restoring()
	switch {
	case f.Stale != "":
	case !r.Promoted() && !r.Status.PromoteFull:
		step.Write = &model.Write{Verb: model.PromoteFull, Version: r.Version, Guard: sameUpdate(r)}
	case serving(f, min(r.Replicas-r.MaxUnavailable, r.Needed(r.Replicas))).Outstanding() == "":
		template, _ := f.Snapshot.Template()
		return recovery.Restored(template, r.Revision)
	}
	return step
}

// revisions lists the Rollout's ReplicaSets.
func revisions(s *model.Snapshot) []recovery.Revision {
	var all []recovery.Revision
	for _, rs := range s.ReplicaSets {
		if rs.Owner == s.Rollout().UID {
			all = append(all, recovery.Revision{Number: rs.Revision, Hash: rs.Hash, Template: rs.Template, PromotedAs: events.Of(s).PromotedAs(rs.Hash)})
		}
	}
	return all
}
