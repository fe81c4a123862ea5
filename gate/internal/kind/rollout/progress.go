package rollout

import (
	"cmp"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/promotion"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// progress gives the judge the numbers for its stall clock, and the pods to examine.
func progress(f facts, restartMoved bool) judge.Progress {
	r := f.r
	p := judge.Progress{
		Pods: newPods(f), PodsUnreadable: cmp.Or(f.Snapshot.Unreadable(model.Pods), f.Snapshot.Unreadable(model.ReplicaSets)),
		Place: promotion.Place{Pause: promotablePause(r), Resuming: r.Status.ControllerPause, Aborted: r.Status.Abort},
	}
	p.Demand = pods.Demand{Wanted: r.Replicas, Available: availablePods(f)}
	if f.rs != nil {
		p.Demand.AllPods = f.Snapshot.PodsOf(f.rs.UID)
	}
	if !r.Status.Abort {
		p.Marks = &clock.Marks{
			Attempt: f.history.attempt, Stage: stage(f), Resting: p.Place.Pause != nil || blockingStep(f) != "",
			Available: availablePods(f), Weight: f.traffic.Applied(), Moved: restartMoved,
			Old: oldPods(f.Snapshot, f.Pin.Hash), Draining: r.Status.StepIndex >= len(r.Steps()),
		}
	}
	return p
}

// stage numbers the milestones of an update: each canary step, or for blue-green
// the pre-promotion analysis and the switch, and then the promotion.
func stage(f facts) int {
	r := f.r
	stage, switched := r.Status.StepIndex, r.BlueGreen != nil && r.Status.ActiveHash == f.Pin.Hash
	for _, reached := range []bool{switched || r.BlueGreen != nil && r.Status.Current[model.RolePre].Phase == model.Successful, switched, r.Promoted()} {
		if reached {
			stage++
		}
	}
	return stage
}

func newPods(f facts) *model.PodSet {
	if f.rs == nil {
		return nil
	}
	return livingPods(f.Snapshot, f.rs)
}

func livingPods(s *model.Snapshot, rs *model.ReplicaSet) *model.PodSet {
	return s.PodsOf(rs.UID).Where(model.LivingPods)
}

func availablePods(f facts) int {
	if f.rs != nil {
		return f.rs.Available
	}
	// The status counts old pods as available too, but this sum rises as new ones come up.
	return f.r.Status.Updated + f.r.Status.Available
}

// oldPods counts the pods of every template but the one with that hash.
func oldPods(s *model.Snapshot, hash string) int {
	count := 0
	for _, rs := range s.ReplicaSets {
		if rs.Owner == s.Rollout().UID && rs.Hash != hash {
			count += rs.Pods
		}
	}
	return count
}
