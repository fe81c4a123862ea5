package rollout

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func wantProof(t *testing.T, r result.Rollout, name result.ProofName, state result.ProofState, text string) {
	t.Helper()
	for _, p := range r.Proofs {
		if p.Name == name && p.State == state && strings.Contains(p.Message, text) {
			return
		}
	}
	t.Errorf("got the proofs %v, want %s %s with %q", r.Proofs, name, state, text)
}

// passedRun adds the successful run of a step, with one good measurement.
func (w *world) passedRun(name string, step int) *model.Run {
	run := w.addRun(name, model.RoleStep, model.Successful)
	run.StepIndex, run.Metrics = step, []model.Metric{{Name: "m", Wanted: 1, Taken: 1, Good: 1, Last: []model.Measurement{{Phase: model.Successful}}}}
	return run
}

func TestMissingRun(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*world)
		unknown string // empty if nothing explains it
	}{
		"nothing explains it":      {arrange: func(*world) {}},
		"the limit is not reached": {arrange: func(w *world) { w.rollout.RunHistoryLimit = new(2) }},
		"the limit is reached":     {func(w *world) { w.rollout.RunHistoryLimit = new(1) }, "successfulRunHistoryLimit is 1"},
		"an older run remains": {arrange: func(w *world) {
			w.rollout.RunHistoryLimit, w.runs[0].StepIndex = new(1), 0
		}},
		"background runs of earlier revisions remain": {arrange: func(w *world) {
			w.rollout.RunHistoryLimit = new(2)
			w.addRun("old", model.RoleBackground, model.Successful).Revision = 1
		}},
		"its TTL is over":     {func(w *world) { w.runs[0].TTLSeconds = new(60) }, "ttlStrategy"},
		"its TTL is not over": {arrange: func(w *world) { w.runs[0].TTLSeconds = new(86400) }},
		"edited afterwards":   {func(w *world) { w.rollout.StrategyWritten = epoch.Add(2 * time.Minute) }, "edited"},
		"edited before":       {arrange: func(w *world) { w.rollout.StrategyWritten = epoch }},
		"an old recording":    {func(w *world) { w.rollout.RunHistoryLimit = nil }, "does not hold the history limit"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, flags{}, analysisStep, analysisStep)
			w.passedRun("second", 1)
			w.promote()
			w.now, w.rollout.RunHistoryLimit = time.Hour, new(5)
			w.rollout.Status.Conditions = model.Conditions{{Type: model.Completed, True: true, Changed: epoch.Add(time.Minute)}}
			c.arrange(w)
			if w.pass(time.Minute); c.unknown == "" {
				wantProof(t, w.ends(result.AnalysisSkipped), result.ProofChecks, result.Disproven, "has no run")
			} else {
				wantProof(t, w.ends(result.AlreadyStable), result.ProofChecks, result.Unknown, c.unknown)
			}
		})
	}
}

func TestBackgroundAnalysisThatWasStoppedOutOfSight(t *testing.T) {
	for event, want := range map[string]result.ProofState{"Completed all 1 canary steps": result.Proven, "": result.Unknown} {
		w := newWorld(t, flags{}, manualStep)
		w.rollout.Canary.Background = true
		run := w.addRun("bg", model.RoleBackground, model.Successful)
		run.Terminated, run.Metrics = true, []model.Metric{{Name: "m", Good: 3, Last: []model.Measurement{{Phase: model.Successful}}}}
		if w.promote(); event != "" {
			w.addEvent(model.EventCompleted, "Rollout completed update to revision 2 (new): "+event)
		}
		wantProof(t, w.pass(time.Minute).ends(result.AlreadyStable), result.ProofChecks, want, "")
	}
}

func TestLateGateFindsASkippedWeightInTheEvents(t *testing.T) {
	for name, c := range map[string]struct {
		changes map[time.Duration]string
		want    result.Reason
	}{
		"applied in time":         {map[time.Duration]string{0: "from 0 to 50", time.Minute: "from 50 to 100"}, result.AlreadyStable},
		"never applied":           {map[time.Duration]string{time.Minute: "from 0 to 100"}, result.WeightSkipped},
		"applied after the check": {map[time.Duration]string{50 * time.Second: "from 0 to 50", time.Minute: "from 50 to 100"}, result.AnalysisWithoutTraffic},
		"by an earlier update":    {map[time.Duration]string{-time.Hour: "from 0 to 100"}, result.AlreadyStable},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, flags{}, weightStep, analysisStep, manualStep)
			w.rollout.Canary.Router, w.rollout.Status.Weights = "NGINX", &model.Weights{Stable: 100, StableHash: "new"}
			w.passedRun("run", 1).Ended = epoch.Add(30 * time.Second)
			for w.now = range c.changes {
				w.addEvent(model.EventWeightUpdated, "Traffic weight updated "+c.changes[w.now])
			}
			w.now = 2 * time.Minute
			w.addEvent(model.EventCompleted, "Rollout completed update to revision 2 (new): Completed all 3 canary steps")
			w.promote()
			w.pass(time.Minute).ends(c.want)
		})
	}
}

func TestRouteStepBesideTooFewStablePodsIsUnknown(t *testing.T) {
	for available, want := range map[int]result.ProofState{4: result.Proven, 2: result.Unknown} {
		w := newWorld(t, flags{OnPause: judge.PausePass}, model.Step{Kind: model.StepRoute}, manualStep)
		w.rollout.Canary.Router, w.rollout.Status.Weights, w.stable.Available = "Istio", &model.Weights{CanaryHash: "new", Stable: 100, StableHash: "old"}, available
		w.pass(time.Second).pauseAt(1)
		wantProof(t, w.pass(time.Second).ends(result.PauseReached), result.ProofTraffic, want, "")
	}
}

func TestWarningEventIsTheCauseWhenThereIsNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		reason  model.EventReason
		arrange func(*world)
	}{
		"ALB canary": {"TargetGroupUnverified", func(w *world) {
			w.rollout.Canary.Router, w.rollout.Status.Weights = "ALB", &model.Weights{Canary: 50, CanaryHash: "new", Unverified: true}
		}},
		"ALB blue-green": {"TargetGroupUnverified", func(w *world) {
			w.rollout.Canary, w.rollout.BlueGreen, w.rollout.Status.ActiveHash = nil, &model.BlueGreen{}, "new"
		}},
		"App Mesh": {"VirtualNodeNotFound", func(w *world) { w.rollout.Canary.Router = "App Mesh" }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, flags{}, weightStep)
			c.arrange(w)
			w.addEvent(c.reason, "what the router said")
			w.events[0].Warning = true
			if w.pass(time.Hour); w.judge.Reason() == "" || w.judge.Result().Verdict != result.Stalled || !strings.Contains(w.judge.Result().Message, "what the router said") {
				t.Errorf("got %s", w.judge.Heartbeat(w.now).Text)
			}
		})
	}
}

func TestWaitingForARestartedContainerIsNoStall(t *testing.T) {
	w := newWorld(t, flags{OnPause: judge.PausePromote, ProgressDeadline: time.Second}, manualStep)
	w.fresh.Desired, w.fresh.Available = 1, 1
	w.pauseAt(0)
	w.setPod(model.ContainerState{Running: true, Restarts: 2, Exit: &model.Exit{Code: 1}}).pass(59 * time.Second).keepsWaiting()
	if len(w.writes) > 0 {
		t.Fatalf("wrote %v before the container had been up for the grace", w.writes)
	}
	if w.pass(2 * time.Second); len(w.writes) != 1 {
		t.Errorf("wrote %v, want one promote", w.writes)
	}
}

func TestAdviceSaysEachThingOnce(t *testing.T) {
	for _, reason := range result.Reasons() {
		if advice := reason.Advise(result.Situation{Aborted: true}); strings.Count(advice, "deploy a new version") > 1 {
			t.Errorf("%s: %s", reason, advice)
		}
	}
}

func TestEventsAreReadForAFinishedUpdateWithWeights(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.promote()
	w.rollout.Status.Weights = &model.Weights{}
	for router, want := range map[string]bool{"NGINX": true, "": false} {
		if w.rollout.Canary.Router = router; slices.Contains(Needs(&w.rollout), model.Events) != want {
			t.Errorf("router %q: got %v", router, Needs(&w.rollout))
		}
	}
}

func TestStrictWaitsForABackgroundMetricOnlyWhileItMayYetMeasure(t *testing.T) {
	for _, phase := range []model.Phase{model.Running, model.Successful} {
		opts := flags{Strict: true, OnPause: judge.PausePromote}
		opts.Expect.Revision = 2
		w := newWorld(t, opts, manualStep)
		w.rollout.Canary.Background, w.rollout.Status.Current = true, map[model.Role]model.RunRef{model.RoleBackground: {Name: "bg"}}
		w.addRun("bg", model.RoleBackground, model.Running).Metrics = []model.Metric{{Name: "m", Phase: phase}}
		w.pauseAt(0)
		if w.pass(time.Hour); phase == model.Running {
			w.keepsWaiting()
		} else {
			w.ends(result.NotProven)
		}
		if len(w.writes) > 0 {
			t.Errorf("wrote %v", w.writes)
		}
	}
}
