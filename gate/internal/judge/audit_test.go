package judge

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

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
	w.addEvent(argo.EventCompleted, "Rollout completed update to revision 2 (new): Rollback to 'web-new' within scaleDownDelay")
	w.pass(time.Minute).ends(result.AnalysisSkipped)
}

func TestSuccessOfAnAbortedAttemptCountsForNothing(t *testing.T) {
	w := newWorld(t, Options{}, analysisStep)
	w.addRun("first-try", argo.RoleStep, argo.Successful)
	w.now = time.Minute
	w.addEvent(argo.EventAborted, "Rollout aborted update to revision 2")
	w.addEvent(argo.EventCompleted, "Rollout completed update to revision 2 (new): Full promotion requested")
	w.promote()
	w.pass(0).ends(result.AnalysisSkipped)
}

func TestRunsOfAnotherRevisionOrOwnerCountForNothing(t *testing.T) {
	w := newWorld(t, Options{}, analysisStep)
	w.addRun("same-hash-earlier", argo.RoleStep, argo.Successful).Revision = 1
	w.addRun("re-created-rollout", argo.RoleStep, argo.Successful).Owner = "other"
	w.addEvent(argo.EventCompleted, "Rollout completed update to revision 2 (new): Full promotion requested")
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
		w.addEvent(argo.EventCompleted, "Rollout completed update to revision 0 (new): Initial deploy")
		w.pass(time.Minute).ends(result.AnalysisCutShort)
	})
}

func TestFullPromotionSkipsOnlyWhatLayAhead(t *testing.T) {
	for index, want := range map[int]result.Reason{0: result.AnalysisSkipped, 2: result.Completed} {
		w := newWorld(t, Options{}, manualStep, analysisStep, manualStep)
		w.pauseAt(index) // past the analysis, its run may have been pruned
		w.pass(time.Second).rollout.Status.PromoteFull = true
		w.pass(time.Second).promote()
		w.pass(time.Minute).ends(want)
	}
}

func TestRunsInsideAnExperimentThatPassed(t *testing.T) {
	for phase, want := range map[argo.Phase]result.Reason{
		argo.Successful: result.AlreadyStable, argo.Failed: result.ExperimentFailed, argo.Inconclusive: result.AnalysisInconclusive,
	} {
		w := newWorld(t, Options{}, argo.Step{Kind: argo.StepExperiment})
		w.addRun("experiment", argo.RoleExperiment, argo.Successful)
		child := w.addRun("child", "", argo.Running)
		child.Owner = "experiment"
		w.promote()
		w.pass(time.Minute).keepsWaiting()
		child.Phase = phase
		w.pass(0).ends(want)
	}
}

func TestFinishedRunOfACheckThatLiesAhead(t *testing.T) {
	for stale, want := range map[bool]result.Reason{true: result.Completed, false: result.AnalysisSkipped} {
		w := newWorld(t, Options{}, weightStep, analysisStep, manualStep)
		w.addRun("run", argo.RoleStep, argo.Successful).StepIndex = 1
		firstLook := w.change(argo.OpList)
		if stale { // and otherwise the run is that of an earlier attempt
			w.pauseAt(2)
		}
		w.observe(firstLook)
		w.rollout.Status.PromoteFull, w.rollout.Status.StepIndex = true, 3
		w.pass(time.Second).promote()
		w.pass(time.Minute).ends(want)
	}
}
