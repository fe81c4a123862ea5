package judge

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestStaleHealthyIsNeverPinned(t *testing.T) {
	for name, stale := range map[string]func(*world){
		"generation not observed":  func(w *world) { w.rollout.Generation++ },
		"revision ahead of status": func(w *world) { w.rollout.Revision++ },
		"newer ReplicaSet exists":  func(w *world) { w.stable.Revision = 3 },
		"rollback not begun":       func(w *world) { w.rollout.Template = w.stable.Template },
		"stuck in replica passes":  func(w *world) { w.rollout.Template.Marks, w.rollout.Replicas = []string{"v3"}, 2 },
		"unmarked field changed":   func(w *world) { w.rollout.Template.Digest, w.rollout.Replicas = "v3", 2 },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, Options{OnFailure: FailureAbort})
			w.promote()
			stale(w)
			if r := w.pass(time.Hour).ends(result.ControllerNotActing); r.Revision != 0 || len(w.writes) > 0 {
				t.Errorf("pinned revision %d, and wrote %v", r.Revision, w.writes)
			}
		})
	}
}

func TestReplicaSetRewrittenByAPolicyStillPasses(t *testing.T) {
	w := newWorld(t, Options{})
	w.promote()
	w.fresh.Template.Marks = []string{"rewritten"}
	w.pass(time.Hour).endsAt(rewriteTime, result.AlreadyStable)
}

func TestFlappingAndAutoscalingAreNoProgress(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	for i := 0; i < 100 && !w.last.Done; i++ {
		w.fresh.Available, w.fresh.Desired = 1-i%2, 2+i%3
		w.rollout.Replicas, w.stable.Pods = 4+i%3, 4-i%3
		w.pass(time.Minute)
	}
	w.endsAt(10*time.Minute, result.PodsNotReady)
}

func TestReachingARunOrAPauseIsProgress(t *testing.T) {
	w := newWorld(t, Options{})
	w.rollout.Canary, w.rollout.BlueGreen = nil, &argo.BlueGreen{Pre: true}
	w.pass(599 * time.Second).rollout.Status.Current = map[argo.Role]argo.RunRef{argo.RolePre: {Name: "pre"}}
	w.addRun("pre", argo.RolePre, argo.Running)
	w.pass(time.Hour).runs[0].Phase = argo.Successful
	w.pass(599 * time.Second).keepsWaiting()
	w.rollout.BlueGreen = &argo.BlueGreen{Pre: true, Manual: true}
	w.rollout.Status.Current = map[argo.Role]argo.RunRef{argo.RolePre: {Name: "pre", Phase: argo.Successful}}
	w.pass(599 * time.Second).rollout.Status.Pauses = []argo.Pause{{Reason: argo.PauseBlueGreen}}
	w.pass(time.Hour).rollout.Status.Pauses = nil
	w.pass(599 * time.Second).keepsWaiting()
}

func TestEachNewPodIsProgress(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.fresh.Desired = 9
	for w.fresh.Available = 0; w.fresh.Available < 5; w.fresh.Available++ {
		w.pass(9 * time.Minute).keepsWaiting()
	}
}

func TestLeftoverScaleDownDelayDoesNotStopTheClock(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.stable.ScalingDown, w.fresh.Available = true, 0
	w.pass(time.Hour).endsAt(10*time.Minute, result.PodsNotReady)
}

func TestUnverifiedWeight(t *testing.T) {
	routed := func(t *testing.T, opts Options, weight int) *world {
		w := newWorld(t, opts, weightStep, manualStep)
		w.rollout.Canary.Router = "ALB"
		w.rollout.Status.Weights = &argo.Weights{Canary: weight, CanaryHash: "new", Stable: 100 - weight, StableHash: "old", Unverified: true}
		return w
	}
	for _, mode := range []OnPause{PausePass, PausePromote} {
		w := routed(t, Options{OnPause: mode}, 50)
		w.pauseAt(1)
		if w.pass(time.Hour).ends(result.TrafficNotShifted); len(w.writes) > 0 {
			t.Errorf("wrote %v", w.writes)
		}
	}
	w := routed(t, Options{}, 100)
	w.promote()
	w.pass(time.Minute).keepsWaiting()
	w.rollout.Status.Weights = &argo.Weights{Stable: 100, StableHash: "new"}
	w.pass(0).ends(result.AlreadyStable)
}

func TestPromotedWhileTheRouterServesOldPods(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.rollout.Canary.Router = "Istio"
	w.rollout.Status.Weights = &argo.Weights{Canary: 20, CanaryHash: "new", Stable: 80, StableHash: "old"}
	w.promote()
	w.pass(time.Hour).ends(result.TrafficNotShifted)
}

func TestChurnAfterPromotion(t *testing.T) {
	for available, want := range map[int]result.Reason{3: result.AlreadyStable, 2: result.PodsNotReady} {
		w := newWorld(t, Options{})
		w.promote()
		w.fresh.Available = available
		w.pass(time.Hour).ends(want)
	}
}

func TestAbortAfterCompletionHasNoEffect(t *testing.T) {
	w := newWorld(t, Options{})
	w.pass(time.Second).promote()
	w.rollout.Status.Abort, w.rollout.Status.AbortedAt = true, epoch
	w.pass(time.Minute).ends(result.Completed)
}

func TestUnacknowledgedAbortStillFails(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.rollout.Status.Abort = true
	w.pass(time.Hour).endsAt(controllerLag, result.Aborted)
}

func TestRestartSetForLaterIsNotWaitedFor(t *testing.T) {
	w := newWorld(t, Options{})
	w.promote()
	w.rollout.RestartAt = epoch.Add(time.Hour)
	if r := w.pass(0).ends(result.AlreadyStable); r.Warnings[1].Reason != result.RestartScheduled {
		t.Errorf("got warnings %v", r.Warnings)
	}
}

func TestBackgroundRunThatFailsAfterPromotion(t *testing.T) {
	w := newWorld(t, Options{})
	w.rollout.Canary.Background = true
	run := w.addRun("bg", argo.RoleBackground, argo.Running)
	w.pass(time.Second).promote()
	run.Terminated = true
	w.pass(time.Second).keepsWaiting()
	run.Phase = argo.Failed
	w.pass(0).ends(result.AnalysisFailed)
}

func TestRetryAnnouncedAsARollbackIsASkip(t *testing.T) {
	w := newWorld(t, Options{})
	w.rollout.Canary, w.rollout.BlueGreen = nil, &argo.BlueGreen{Post: true}
	w.fresh.ScalingDown = true
	w.pass(time.Second).promote()
	w.rollout.Status.ActiveHash = "new"
	w.addEvent("RolloutCompleted", "Rollout completed update to revision 2 (new): Rollback to 'web-new' within scaleDownDelay")
	w.pass(time.Minute).ends(result.AnalysisSkipped)
}

func TestSuccessOfAnAbortedAttemptCountsForNothing(t *testing.T) {
	w := newWorld(t, Options{}, analysisStep)
	w.addRun("first-try", argo.RoleStep, argo.Successful)
	w.now = time.Minute
	w.addEvent("RolloutAborted", "Rollout aborted update to revision 2")
	w.addEvent("RolloutCompleted", "Rollout completed update to revision 2 (new): Full promotion requested")
	w.promote()
	w.pass(0).ends(result.AnalysisSkipped)
}

func TestRunsOfAnotherRevisionOrOwnerCountForNothing(t *testing.T) {
	w := newWorld(t, Options{}, analysisStep)
	w.addRun("same-hash-earlier", argo.RoleStep, argo.Successful).Revision = 1
	w.addRun("re-created-rollout", argo.RoleStep, argo.Successful).Owner = "other"
	w.addEvent("RolloutCompleted", "Rollout completed update to revision 2 (new): Full promotion requested")
	w.promote()
	w.pass(0).ends(result.AnalysisSkipped)
}

func TestStepSkippedBeforeItsRunExisted(t *testing.T) {
	for op, want := range map[argo.Op]result.Reason{argo.OpPut: result.AnalysisSkipped, argo.OpList: result.Completed} {
		w := newWorld(t, Options{}, analysisStep, weightStep)
		w.pass(time.Second).rollout.Status.StepIndex = 1
		w.observe(w.change(op)) // after a re-list, the run may have come and been pruned unseen
		w.promote()
		w.pass(time.Minute).ends(want)
	}
}

func TestSecondRunOfAFinishedStep(t *testing.T) {
	for op, want := range map[argo.Op]result.Reason{argo.OpPut: result.Completed, argo.OpList: result.AnalysisCutShort} {
		w := newWorld(t, Options{}, analysisStep)
		w.addRun("run", argo.RoleStep, argo.Running)
		w.rollout.Status.Current = map[argo.Role]argo.RunRef{argo.RoleStep: {Name: "run"}}
		w.pass(time.Second).runs[0].Phase = argo.Successful
		again := w.addRun("run.1", argo.RoleStep, argo.Successful)
		again.Terminated, again.Metrics = true, []argo.Metric{{Name: "m", Wanted: 3}}
		w.promote()
		w.observe(w.change(op)) // after a re-list, the second run may be that of a retry
		w.ends(want)
	}
}

func TestRedeployedTemplateIsAudited(t *testing.T) {
	redeployed := func(t *testing.T) *world {
		w := newWorld(t, Options{}, analysisStep)
		w.fresh.Reused = true
		run := w.addRun("cut", argo.RoleStep, argo.Successful)
		run.Terminated, run.Metrics = true, []argo.Metric{{Name: "m", Wanted: 3}}
		w.promote()
		return w
	}
	t.Run("after a moment of doubt", func(t *testing.T) {
		w := redeployed(t)
		w.rollout.Generation++
		w.pass(time.Second).rollout.Status.ObservedGeneration++
		w.pass(time.Minute).ends(result.AnalysisCutShort)
	})
	t.Run("when later events were dropped", func(t *testing.T) {
		w := redeployed(t)
		w.addEvent("RolloutCompleted", "Rollout completed update to revision 0 (new): Initial deploy")
		w.pass(time.Minute).ends(result.AnalysisCutShort)
	})
}

func TestRaisedReplicasGetTimeToShowANewTemplate(t *testing.T) {
	w := newWorld(t, Options{})
	w.promote()
	w.rollout.Replicas = 5
	w.pass(time.Second).keepsWaiting()
}

func TestNewHashBeforeItsRevision(t *testing.T) {
	for revision, want := range map[int]string{3: "revision 2 was replaced by revision 3", 2: "revision 2 was replaced by another template"} {
		w := newWorld(t, Options{}, weightStep)
		w.pass(time.Second).rollout.Status.Hash = "newer"
		w.pass(time.Second).keepsWaiting()
		w.rollout.Revision = revision
		if got := w.pass(time.Minute).ends(result.NewerUpdate).Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChangeOfStrategy(t *testing.T) {
	w := newWorld(t, Options{})
	w.addRun("bg", argo.RoleBackground, argo.Successful)
	w.rollout.Canary, w.rollout.BlueGreen = nil, &argo.BlueGreen{}
	w.pass(time.Second).keepsWaiting()
}

func TestRetryAfterTheVerdictIsNotAborted(t *testing.T) {
	w := newWorld(t, Options{OnFailure: FailureAbort}, weightStep)
	w.rollout.Status.Abort, w.rollout.Status.AbortedAt = true, epoch
	w.pass(time.Second).rollout.Status.Abort = false
	if r := w.pass(time.Second).ends(result.Aborted); len(w.writes) > 0 || !w.last.Done || r.Actions[0].Confirmed {
		t.Errorf("wrote %v, and reported %v", w.writes, r.Actions)
	}
}

func TestPauseIsNotLeftOnPodsThatCannotBeSeen(t *testing.T) {
	blind := func(t *testing.T) *world {
		w := newWorld(t, Options{OnPause: PausePass}, weightStep, manualStep)
		w.unreadable = argo.ReplicaSets
		w.pauseAt(1)
		return w
	}
	w := blind(t)
	w.rollout.Status.Pods, w.rollout.Status.Available = 6, 4
	w.pass(time.Minute).keepsWaiting()
	w.rollout.Status.Available = 6
	w.pass(0).ends(result.PauseReached)

	w = blind(t)
	w.rollout.Canary, w.rollout.BlueGreen = nil, &argo.BlueGreen{Manual: true}
	w.pass(0).ends(result.Forbidden)
}

func TestLongPauseIsNoStallAndOverdueOneIs(t *testing.T) {
	w := newWorld(t, Options{}, argo.Step{Kind: argo.StepTimed, Seconds: 3600})
	w.pauseAt(0)
	w.rollout.Status.Pauses[0].Since = epoch.Add(-30 * time.Minute)
	w.pass(3*time.Hour).endsAt(40*time.Minute+overdueSlack, result.ControllerNotActing)
}

func TestBlindTimeIsNotStallTime(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.fresh.Available = 0
	w.pass(5 * time.Minute)
	w.judge.Observe(Input{Snapshot: &w.snapshot, Now: w.now, Blind: true, Change: argo.Change{Op: argo.OpBlind, Stale: time.Minute}})
	w.now += time.Hour
	w.pass(time.Hour).endsAt(71*time.Minute, result.PodsNotReady)
}

func (w *world) setPod(c argo.ContainerState) *world {
	c.Name, c.Image = "app", "web:2"
	if c.Running {
		c.Started = epoch.Add(w.now)
	}
	w.pods = []argo.Pod{{Meta: argo.Meta{Name: "web-new-a", UID: "pod", Owner: "rs2"}, Scheduled: true, Containers: []argo.ContainerState{c}}}
	return w
}

func TestCrashLoopAtTheKubeletsRealPace(t *testing.T) {
	crash := &argo.Exit{Code: 1}
	loop := func(t *testing.T) *world {
		w := newWorld(t, Options{}, manualStep)
		w.pauseAt(0)
		for restarts, backOff := range []time.Duration{0, 10 * time.Second, 20 * time.Second, 40 * time.Second} {
			w.setPod(argo.ContainerState{Running: true, Restarts: restarts, Exit: map[bool]*argo.Exit{true: crash}[restarts > 0]}).pass(2 * time.Second)
			w.setPod(argo.ContainerState{Waiting: "CrashLoopBackOff", Restarts: restarts, Exit: crash}).pass(backOff).keepsWaiting()
		}
		return w.setPod(argo.ContainerState{Running: true, Restarts: 4, Exit: crash})
	}
	t.Run("stays up", func(t *testing.T) { loop(t).pass(time.Hour).keepsWaiting() })
	t.Run("crashes again", func(t *testing.T) {
		w := loop(t).pass(30 * time.Second)
		w.keepsWaiting()
		w.setPod(argo.ContainerState{Exited: true, Restarts: 4, Exit: crash}).pass(0).ends(result.CrashLoop)
	})
	t.Run("promoted in a moment of readiness", func(t *testing.T) {
		w := loop(t)
		w.promote()
		w.pass(50 * time.Second).keepsWaiting()
		w.pass(10 * time.Second).ends(result.Completed)
	})
}

func TestImageErrorFailsAtTheGraceAndKeepsItsFirstAnswer(t *testing.T) {
	w := newWorld(t, Options{}, weightStep)
	w.setPod(argo.ContainerState{Waiting: "ErrImagePull", Message: "manifest unknown"}).pass(time.Second)
	w.setPod(argo.ContainerState{Waiting: "ContainerCreating"}).pass(time.Second)
	w.setPod(argo.ContainerState{Waiting: "ImagePullBackOff", Message: "Back-off"}).pass(time.Hour).endsAt(time.Minute, result.ImagePullFailed)
	if got := w.judge.Result().Evidence[0].Message; got != `container "app" cannot get image web:2: manifest unknown` {
		t.Errorf("got %q", got)
	}
}
