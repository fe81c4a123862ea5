package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestBackgroundRunThatFailsAfterPromotion(t *testing.T) {
	w := newWorld(t, flags{})
	w.rollout.Canary.Background = true
	run := w.addRun("bg", model.RoleBackground, model.Running)
	w.pass(time.Second).promote()
	run.Terminated = true
	w.pass(time.Second).keepsWaiting()
	run.Phase = model.Failed
	w.pass(0).ends(result.AnalysisFailed)
}

func TestRetryAnnouncedAsARollbackIsASkip(t *testing.T) {
	w := newWorld(t, flags{})
	w.rollout.Canary, w.rollout.BlueGreen = nil, &model.BlueGreen{Post: true}
	w.fresh.ScalingDown = true
	w.pass(time.Second).promote()
	w.rollout.Status.ActiveHash = "new"
	w.addEvent(model.EventCompleted, "Rollout completed update to revision 2 (new): Rollback to 'web-new' within scaleDownDelay")
	w.pass(time.Minute).ends(result.AnalysisSkipped)
}

func TestSuccessOfAnAbortedAttemptCountsForNothing(t *testing.T) {
	w := newWorld(t, flags{}, analysisStep)
	w.addRun("first-try", model.RoleStep, model.Successful)
	w.now = time.Minute
	w.addEvent(model.EventAborted, "Rollout aborted update to revision 2")
	w.addEvent(model.EventCompleted, "Rollout completed update to revision 2 (new): Full promotion requested")
	w.promote()
	w.pass(0).ends(result.AnalysisSkipped)
}

func TestRunsOfAnotherRevisionOrOwnerCountForNothing(t *testing.T) {
	w := newWorld(t, flags{}, analysisStep)
	w.addRun("same-hash-earlier", model.RoleStep, model.Successful).Revision = 1
	w.addRun("re-created-rollout", model.RoleStep, model.Successful).Owner = "other"
	w.addEvent(model.EventCompleted, "Rollout completed update to revision 2 (new): Full promotion requested")
	w.promote()
	w.pass(0).ends(result.AnalysisSkipped)
}

func TestStepSkippedBeforeItsRunExisted(t *testing.T) {
	for op, want := range map[model.Op]result.Reason{model.OpPut: result.AnalysisSkipped, model.OpList: result.Completed} {
		w := newWorld(t, flags{}, analysisStep, weightStep)
		w.pass(time.Second).rollout.Status.StepIndex = 1
		w.observe(w.change(op)) // after a re-list, the run may have come and been pruned unseen
		w.promote()
		w.pass(time.Minute).ends(want)
	}
}

func TestSecondRunOfAFinishedStep(t *testing.T) {
	for op, want := range map[model.Op]result.Reason{model.OpPut: result.Completed, model.OpList: result.AnalysisCutShort} {
		w := newWorld(t, flags{}, analysisStep)
		w.addRun("run", model.RoleStep, model.Running)
		w.rollout.Status.Current = map[model.Role]model.RunRef{model.RoleStep: {Name: "run"}}
		w.pass(time.Second).runs[0].Phase = model.Successful
		again := w.addRun("run.1", model.RoleStep, model.Successful)
		again.Terminated, again.Metrics = true, []model.Metric{{Name: "m", Wanted: 3}}
		w.promote()
		w.observe(w.change(op)) // after a re-list, the second run may be that of a retry
		w.ends(want)
	}
}

func TestRedeployedTemplateIsAudited(t *testing.T) {
	redeployed := func(t *testing.T) *world {
		w := newWorld(t, flags{}, analysisStep)
		w.fresh.Reused = true
		run := w.addRun("cut", model.RoleStep, model.Successful)
		run.Terminated, run.Metrics = true, []model.Metric{{Name: "m", Wanted: 3}}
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
		w.addEvent(model.EventCompleted, "Rollout completed update to revision 0 (new): Initial deploy")
		w.pass(time.Minute).ends(result.AnalysisCutShort)
	})
}

func TestFullPromotionSkipsOnlyWhatLayAhead(t *testing.T) {
	for index, want := range map[int]result.Reason{0: result.AnalysisSkipped, 2: result.Completed} {
		w := newWorld(t, flags{}, manualStep, analysisStep, manualStep)
		w.pauseAt(index) // past the analysis, its run may have been pruned
		w.pass(time.Second).rollout.Status.PromoteFull = true
		w.pass(time.Second).promote()
		w.pass(time.Minute).ends(want)
	}
}

func TestRunsInsideAnExperimentThatPassed(t *testing.T) {
	for phase, want := range map[model.Phase]result.Reason{
		model.Successful: result.AlreadyStable, model.Failed: result.ExperimentFailed, model.Inconclusive: result.AnalysisInconclusive,
	} {
		w := newWorld(t, flags{}, model.Step{Kind: model.StepExperiment})
		w.addRun("experiment", model.RoleExperiment, model.Successful)
		child := w.addRun("child", "", model.Running)
		child.Owner = "experiment"
		w.promote()
		w.pass(time.Minute).keepsWaiting()
		child.Phase = phase
		w.pass(0).ends(want)
	}
}

func TestFinishedRunOfACheckThatLiesAhead(t *testing.T) {
	for stale, want := range map[bool]result.Reason{true: result.Completed, false: result.AnalysisSkipped} {
		w := newWorld(t, flags{}, weightStep, analysisStep, manualStep)
		w.addRun("run", model.RoleStep, model.Successful).StepIndex = 1
		firstLook := w.change(model.OpList)
		if stale { // and otherwise the run is that of an earlier attempt
			w.pauseAt(2)
		}
		w.observe(firstLook)
		w.rollout.Status.PromoteFull, w.rollout.Status.StepIndex = true, 3
		w.pass(time.Second).promote()
		w.pass(time.Minute).ends(want)
	}
}
