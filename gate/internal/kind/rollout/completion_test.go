package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestUnverifiedWeight(t *testing.T) {
	routed := func(t *testing.T, opts flags, weight int) *world {
		w := newWorld(t, opts, weightStep, manualStep)
		w.rollout.Canary.Router = "ALB"
		w.rollout.Status.Weights = &model.Weights{Canary: weight, CanaryHash: "new", Stable: 100 - weight, StableHash: "old", Unverified: true}
		return w
	}
	for _, mode := range []judge.OnPause{judge.PausePass, judge.PausePromote} {
		w := routed(t, flags{OnPause: mode}, 50)
		w.pauseAt(1)
		if w.pass(time.Hour).ends(result.TrafficNotShifted); len(w.writes) > 0 {
			t.Errorf("wrote %v", w.writes)
		}
	}
	w := routed(t, flags{}, 100)
	w.promote()
	w.pass(time.Minute).keepsWaiting()
	w.rollout.Status.Weights = &model.Weights{Stable: 100, StableHash: "new"}
	w.pass(0).ends(result.AlreadyStable)
}

func TestPromotedWhileTheRouterServesOldPods(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.rollout.Canary.Router = "Istio"
	w.rollout.Status.Weights = &model.Weights{Canary: 20, CanaryHash: "new", Stable: 80, StableHash: "old"}
	w.promote()
	w.pass(time.Hour).ends(result.TrafficNotShifted)
}

func TestRouterErrorIsTheCauseBeforeAnUpdateIsPinned(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.rollout.Canary.Router = "Traefik"
	w.promote()
	w.rollout.Revision++ // the status is frozen behind it
	w.addEvent("TrafficRoutingError", "no such TraefikService")
	if r := w.pass(time.Hour).ends(result.TrafficRoutingError); r.Revision != 0 {
		t.Errorf("pinned revision %d", r.Revision)
	}
}

func TestChurnAfterPromotion(t *testing.T) {
	for available, want := range map[int]result.Reason{3: result.AlreadyStable, 2: result.PodsNotReady} {
		w := newWorld(t, flags{})
		w.promote()
		w.fresh.Available = available
		w.pass(time.Hour).ends(want)
	}
}

func TestRestartSetForLaterIsNotWaitedFor(t *testing.T) {
	w := newWorld(t, flags{})
	w.promote()
	w.rollout.RestartAt = epoch.Add(time.Hour)
	if r := w.pass(0).ends(result.AlreadyStable); r.Warnings[1].Reason != result.RestartScheduled {
		t.Errorf("got warnings %v", r.Warnings)
	}
}

func TestPauseIsNotLeftOnPodsThatCannotBeSeen(t *testing.T) {
	blind := func(t *testing.T) *world {
		w := newWorld(t, flags{OnPause: judge.PausePass}, weightStep, manualStep)
		w.unreadable = model.ReplicaSets
		w.pauseAt(1)
		return w
	}
	w := blind(t)
	w.rollout.Status.Pods, w.rollout.Status.Available = 6, 4
	w.pass(time.Minute).keepsWaiting()
	w.rollout.Status.Available = 6
	w.pass(0).ends(result.PauseReached)

	w = blind(t)
	w.rollout.Canary, w.rollout.BlueGreen = nil, &model.BlueGreen{Manual: true}
	w.pass(0).ends(result.Forbidden)
}

func TestFirstLookAfterARelistIsConfirmed(t *testing.T) {
	for _, relisted := range []bool{false, true} {
		w := newWorld(t, flags{})
		if relisted { // what it owns may have been listed for this earlier state
			w.snapshot.Apply(w.change(model.OpList), 0)
		}
		w.promote()
		c := w.change(model.OpList)
		w.snapshot.Apply(c, 0)
		if d := w.judge.Observe(judge.Input{Snapshot: &w.snapshot, Loaded: true, Change: c}); d.Read != relisted || d.Done == relisted {
			t.Errorf("relisted %t: got read %t and done %t", relisted, d.Read, d.Done)
		}
	}
}
