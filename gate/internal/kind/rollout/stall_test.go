package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestFlappingAndAutoscalingAreNoProgress(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	for i := 0; i < 100 && !w.last.Done; i++ {
		w.fresh.Available, w.fresh.Desired = 1-i%2, 2+i%3
		w.rollout.Replicas, w.stable.Pods = 4+i%3, 4-i%3
		w.pass(time.Minute)
	}
	w.endsAt(10*time.Minute, result.PodsNotReady)
}

func TestReachingARunOrAPauseIsProgress(t *testing.T) {
	w := newWorld(t, flags{})
	w.rollout.Canary, w.rollout.BlueGreen = nil, &model.BlueGreen{Pre: true}
	w.pass(599 * time.Second).rollout.Status.Current = map[model.Role]model.RunRef{model.RolePre: {Name: "pre"}}
	w.addRun("pre", model.RolePre, model.Running)
	w.pass(time.Hour).runs[0].Phase = model.Successful
	w.pass(599 * time.Second).keepsWaiting()
	w.rollout.BlueGreen = &model.BlueGreen{Pre: true, Manual: true}
	w.rollout.Status.Current = map[model.Role]model.RunRef{model.RolePre: {Name: "pre", Phase: model.Successful}}
	w.pass(599 * time.Second).rollout.Status.Pauses = []model.Pause{{Reason: model.PauseBlueGreen}}
	w.pass(time.Hour).rollout.Status.Pauses = nil
	w.pass(599 * time.Second).keepsWaiting()
}

func TestEachNewPodIsProgress(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.fresh.Desired = 9
	for w.fresh.Available = 0; w.fresh.Available < 5; w.fresh.Available++ {
		w.pass(9 * time.Minute).keepsWaiting()
	}
}

func TestLeftoverScaleDownDelayDoesNotStopTheClock(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.stable.ScalingDown, w.fresh.Available = true, 0
	w.pass(time.Hour).endsAt(10*time.Minute, result.PodsNotReady)
}

func TestLongPauseIsNoStallAndOverdueOneIs(t *testing.T) {
	w := newWorld(t, flags{}, model.Step{Kind: model.StepTimed, Seconds: 3600})
	w.pauseAt(0)
	w.rollout.Status.Pauses[0].Since = epoch.Add(-30 * time.Minute)
	w.pass(3*time.Hour).endsAt(40*time.Minute+overdueSlack, result.ControllerNotActing)
}

func TestBlindTimeIsNotStallTime(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.fresh.Available = 0
	w.pass(5 * time.Minute)
	w.judge.Observe(judge.Input{Snapshot: &w.snapshot, Loaded: true, Now: w.now, Blind: true, Change: model.Change{Op: model.OpBlind, Stale: time.Minute}})
	w.now += time.Hour
	w.pass(time.Hour).endsAt(71*time.Minute, result.PodsNotReady)
}
