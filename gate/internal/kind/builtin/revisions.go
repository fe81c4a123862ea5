package builtin

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Revisioned begins the State of a kind that owns its pods, and keeps its history in ControllerRevisions.
func Revisioned(v View) State {
	s := State{
		History: model.Revisions, Strategy: "rolling update", Obstacle: Refusal(v.Ref, v.UID, v.Snapshot),
		Deadline: deadline(v.Builtin),
	}
	for _, r := range v.Snapshot.Revisions {
		if r.Owner == v.UID {
			own := v.Snapshot.PodsOf(v.UID).Where(ofRevision(r.Hash))
			s.Revisions = append(s.Revisions, Revision{Name: r.Name, Number: r.Revision, Hash: r.Hash, Created: r.Created, Template: r.Template, Pods: own, Serving: own.Where(model.ReadyPods).Len() > 0})
		}
	}
	// The status counts the available pods of all revisions together.
	s.NewAvailable = min(v.Updated, v.Available)
	if v.PodsSeen() {
		oldAvailable := s.OldPods().Where(model.ReadyPods).Len()
		if v.StatefulSet == nil {
			// A DaemonSet's pod on a node that was tainted since keeps running, and is in no count.
			oldAvailable = min(oldAvailable, v.Pods-v.Updated)
		}
		// These controllers keep no record of a finished update, but each pod shows whether it has been ready.
		s.WasAvailable = v.Pods == v.Updated && s.Newest().Pods.Where(onceReady).Len() >= v.Desired
		s.NewAvailable = min(s.Newest().Pods.Where(model.ReadyPods).Len(), max(v.Available-oldAvailable, 0))
	}
	if Settled(v.Builtin) {
		s.Obstacle = nil
	} else if !v.Snapshot.Answered(model.Pods) {
		// Only the pods show which revision still serves, and the pin must know that for a rollback.
		s.Stale = "the list of pods has not come yet"
		return s
	}
	if v.OnDelete {
		s.Strategy, s.Hold = "OnDelete", OnDeleteHold(v, s)
	}
	return s
}

// deadline is the progress deadline of a kind that has none: the time that one pod may need to become available.
func deadline(b *model.Builtin) time.Duration {
	startup := time.Duration(b.StartupSeconds)*time.Second + startupMargin
	return max(DefaultDeadline, startup) + time.Duration(b.MinReadySeconds)*time.Second
}

// OnDeleteHold returns the pause of an update that waits for somebody to delete its old pods, or nil.
func OnDeleteHold(v View, s State) *Hold {
	// While an old pod is going, or a new one is coming up, somebody is at work on it.
	going := s.OldPods().Where(terminating).Len() > 0
	coming := v.PodsSeen() && s.NewAvailable < max(s.Newest().Pods.Len(), v.Updated)
	old := v.Pods - v.Updated
	if old <= 0 || v.Pods < v.Desired || going || coming {
		return nil
	}
	return &Hold{
		Text: "the update strategy is OnDelete, and " + result.Count(old, "old pod") + " must be deleted",
		Next: "delete the old pods, one at a time, or set spec.updateStrategy.type to RollingUpdate",
	}
}

// Refusal returns the stall of a workload whose pods a quota or an admission policy
// refuses, or nil. Only an event tells of that, and stands until a pod is created.
func Refusal(ref model.Ref, uid string, s *model.Snapshot) *rule.Verdict {
	last := model.LastEvent(s.Events, uid, func(e model.Event) bool {
		return e.Reason == model.EventFailedCreate || e.Reason == model.EventCreatedPod
	})
	if last == nil || last.Reason != model.EventFailedCreate {
		return nil
	}
	return pods.Refused(string(ref.Kind), ref.Name, last.Message)
}
