package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

func TestAudit(t *testing.T) {
	t.Parallel()
	on(t, "promote-skips-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, lengthy)), pause(3))})
		g := s.release(a.at("v2"), "--on-failure", "abort").await("analysis running")
		s.must(s.Promote(checkout))
		g.ends(unverified, "AnalysisCutShort", `metric "success-rate"`, "does not overrule").metrics("success-rate=cut short").acted(0, "abort?")
		s.await(stableAt(2))
		s.gate(checkout).named("late").ends(unverified, "AnalysisCutShort")
	}, v110, v17)
	on(t, "promote-full-after-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 1, "")), manualPause, manualPause)})
		g := s.release(a.at("v2")).beside().await("paused until promoted")
		s.must(s.PromoteFull(checkout))
		g.ends(passed, "Completed").warns()
	}, v110)
	on(t, "background-terminated", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, manualPause)})
		g := s.release(a.at("v2")).await("paused until promoted")
		s.terminate(s.awaitKind(cluster.AnalysisRun, "", measuring))
		g.ends(unverified, "AnalysisCutShort", "background")
		s.awaitKind(cluster.AnalysisRun, "", has("status.phase", "Successful"))
		time.Sleep(4 * time.Second) // only the timestamps will tell it from a normal end
		s.must(s.Promote(checkout))
		s.await(stableAt(2))
		s.gate(checkout).named("late").ends(unverified, "AnalysisCutShort", "background")
	}, v110)
	on(t, "steps-edited", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("slow", 1, lengthy)))}).at("v2")
		g := s.release(a).beside().await("analysis running")
		a.strategy = canary(pause(2), analysis(s.webMetric("quick", 1, "")))
		s.apply(a.yaml())
		g.ends(passed, "Completed").pinned(2).metrics("quick=passed").warns()
		s.gate(checkout, "--revision", "2").named("late").ends(passed, "Completed").warns()
	}, v110, v17)
	on(t, "analysis-removed", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.webMetric("slow", 1, lengthy)))}).at("v2")
		g := s.release(a).beside().await("analysis running")
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {strategy: {blueGreen: {prePromotionAnalysis: null}}}}"))
		g.ends(passed, "Completed")
	}, v110)
	on(t, "analysis-shares-its-step", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio(), scaled(analysis(s.webMetric("success-rate", 1, lengthy))))})
		s.follow(a.at("slow-1s")).ends(unverified, "AnalysisCutShort", "the analysis of step 1", "setCanaryScale").metrics("success-rate=cut short")
		s.await(stableAt(2))
		s.gate(checkout).named("late").ends(unverified, "AnalysisCutShort", "setCanaryScale")
	}, v110, v17)
	on(t, "inconclusive-shares-its-step", func(s *scenario) {
		s.needsAtMost(v18, "later controllers start no run while Istio waits for the pods")
		a := s.deploy(app{replicas: "1", strategy: canaryWith(s.istio(), scaled(analysis(s.webMetric("success-rate", 0.7, unsure))))}).at("v2")
		a.pod = "nodeSelector: {shared: step}"
		g := s.follow(a).await("inconclusive result")
		s.must(s.Patch(cluster.Node, node.Name, "{metadata: {labels: {shared: step}}}"))
		g.ends(unverified, "AnalysisInconclusive", "setCanaryScale")
	}, v17)
	on(t, "background-starts-past-the-end", func(s *scenario) {
		background := fmt.Sprintf("analysis: {startingStep: 3, templates: [{templateName: %s}]}", s.webMetric("errors", 0, endless))
		a := s.deploy(app{strategy: canaryWith(background, half, pause(1))})
		s.follow(a.at("v2")).ends(unverified, "AnalysisSkipped", "background analysis never ran", "startingStep")
		s.gate(checkout).named("late").ends(unverified, "AnalysisSkipped", "startingStep")
		// Without steps, the controller starts it at once.
		s.measure("errors", 1)
		a.strategy = canaryWith(background)
		s.follow(a.at("slow-2s")).named("no-steps").ends(passed, "Completed").metrics("errors=stopped")
	}, v110, v17)
	on(t, "run-label-overwritten", func(s *scenario) {
		step := fmt.Sprintf("{analysis: {analysisRunMetadata: {labels: {rollout-type: canary}}, templates: [{templateName: %s}]}}", s.webMetric("success-rate", 1, lengthy))
		g := s.release(s.deploy(app{strategy: canary(half, step)}).at("v2")).await("analysis running")
		s.must(s.Promote(checkout))
		g.ends(unverified, "AnalysisCutShort", "the analysis of step 2")
	}, v110)
	on(t, "empty-templates", func(s *scenario) {
		s.needsAtLeast(v17, "1.6 never gets past a background analysis with no templates")
		s.release(s.deploy(app{strategy: canaryWith("analysis: {templates: []}", half)}).at("v2")).beside().ends(passed, "Completed").warns()
	}, v110)
	on(t, "runs-pruned", func(s *scenario) {
		step := analysis(s.webMetric("success-rate", 1, ""))
		a := s.deploy(app{spec: "analysis: {successfulRunHistoryLimit: 0}", strategy: canary(step, step, pause(1))})
		s.follow(a.at("v2")).beside().ends(passed, "Completed")
		s.gate(checkout, "--revision", "2").named("late").ends(passed, "Completed", "may have been pruned").warns("AnalysisNotFound", "AnalysisNotFound")
	}, v110)

	rollback := func(s *scenario, a app) {
		s.deploy(a)
		time.Sleep(time.Second) // the controller orders ReplicaSets by whole seconds
		s.release(a.at("v2")).ends(passed, "Completed")
		s.measure("success-rate", 0)
		s.follow(a).named("going-back").ends(passed, "Completed", "rollback may skip analysis").pinned(3).warns()
		// Whether this one warns of a missing run depends on the controller's event budget.
		s.gate(checkout, "--revision", "3").named("going-back-late").beside().ends(passed, "Completed")
	}
	on(t, "rollback-window", func(s *scenario) {
		rollback(s, app{spec: "rollbackWindow: {revisions: 2}", strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")))})
	}, v110, v17)
	on(t, "rollback-in-scale-down-delay", func(s *scenario) {
		check := templates(s.webMetric("success-rate", 1, ""))
		rollback(s, app{strategy: s.blueGreen("scaleDownDelaySeconds: 600", "prePromotionAnalysis: "+check, "postPromotionAnalysis: "+check)})
	}, v110, v17)
	on(t, "back-to-a-template-that-failed", func(s *scenario) {
		a := s.deploy(app{replicas: "1", strategy: s.blueGreen("abortScaleDownDelaySeconds: 600", "prePromotionAnalysis: "+templates(s.webMetric("success-rate", 0, "")))})
		s.apply(a.at("v2").yaml())
		s.await(aborted)
		s.awaitKind(cluster.ReplicaSet, "", revision(2), mentions("metadata.annotations", "scale-down-deadline"))
		s.measure("success-rate", 1)
		time.Sleep(time.Second) // the controller orders ReplicaSets by whole seconds
		s.apply(a.at("v3").yaml())
		s.await(stableAt(3))
		s.follow(a.at("v2")).ends(unverified, "AnalysisSkipped", "did not pass in an earlier attempt").pinned(4)
	}, v110, v17)
	on(t, "rollback-outside-window", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 1, "")))})
		time.Sleep(time.Second)
		s.release(a.at("v2"), "--on-pause", "promote").ends(passed, "Completed")
		g := s.release(a).named("going-back").await("paused until promoted")
		s.must(s.PromoteFull(checkout))
		g.ends(unverified, "AnalysisSkipped")
	}, v110)
}

// scaled adds setCanaryScale to a step. The controller accepts that, and ends the step as soon as the pods are scaled.
func scaled(step string) string {
	return "{setCanaryScale: {replicas: 1}, " + strings.TrimPrefix(step, "{")
}
