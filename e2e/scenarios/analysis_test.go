package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

func TestAnalysisResults(t *testing.T) {
	t.Parallel()
	on(t, "analysis-fails", func(s *scenario) {
		both := fmt.Sprintf("{analysis: {templates: [{templateName: %s}, {templateName: %s}]}}",
			s.webMetric("availability", 0.99, lengthy), s.webMetric("success-rate", 0.71, thrice+", failureLimit: 1"))
		a := s.deploy(app{replicas: "4", strategy: canary("{setWeight: 25}", pause(2), half, both)})
		s.release(a.at("v2")).beside().ends(failed, "AnalysisFailed", `metric "success-rate" measured 0.71, 0.71 against result >= 0.95`).
			metrics("success-rate=failed", "availability=cut short").reached(4, 50)
	}, v110, v17)
	on(t, "analysis-errors", func(s *scenario) {
		const secret = "s3cr3t-query-value"
		s.apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: down}, spec: {args: [{name: key}], metrics: [
		  {name: success-rate, consecutiveErrorLimit: 0, provider: {web: {url: %q, headers: [{key: X-Team, value: %s}]}}}]}}`, webMetrics.URL(s.name)+"?k={{args.key}}", secret))
		webMetrics.Fail(s.name, http.StatusServiceUnavailable)
		a := s.deploy(app{
			container: "env: [{name: PLAIN, value: " + secret + "}]",
			strategy:  canary("{analysis: {templates: [{templateName: down}], args: [{name: key, value: " + secret + "}]}}"),
		})
		v := s.release(a.at("v2")).beside().ends(failed, "AnalysisError", "from its provider", "503").metrics("success-rate=error")
		s.check(!strings.Contains(v.read("recording.jsonl")+v.read("result.json"), secret), "an env value, argument or header was kept")
	}, v110, v17)
	on(t, "job-fails", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.jobMetric("smoke-test", "fail-1s")))})
		s.release(a.at("v2")).beside().ends(failed, "AnalysisFailed", "pre-promotion", node.JobFailedLine)
	}, v110, v17)
	on(t, "inconclusive", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 0.7, unsure)))})
		waiting := s.release(a.at("v2")).await("inconclusive")
		s.gate(checkout, "--on-pause", "pass").ends(unverified, "AnalysisInconclusive", "0.7").metrics("success-rate=inconclusive")
		s.gate(checkout, "--on-pause", "promote").ends(unverified, "AnalysisInconclusive").acted(0)
		s.gate(checkout, "--timeout", "3s").ends(unverified, "AnalysisInconclusive", "--timeout 3s ran out")
		s.gate(checkout, "--on-pause", "promote", "--on-unverified", "warn", "--timeout", "3s").ends(atPause, "AwaitingPromotion").acted(0)
		s.must(s.Promote(checkout))
		waiting.ends(passed, "Completed", "somebody moved past it")
	}, v110, v17)
	on(t, "inconclusive-replaced", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless+", "+unsure)), half, pause(8))})
		g := s.release(a.at("v2")).beside().await("paused for 8s")
		s.measure("errors", 0.7)
		s.awaitKind(cluster.AnalysisRun, "", has("status.phase", "Inconclusive"))
		s.measure("errors", 1)
		g.ends(unverified, "AnalysisInconclusive", "without asking anyone")
	}, v17)
	on(t, "inconclusive-at-the-end", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("maxSurge: 2, analysis: " + templates(s.webMetric("errors", 1, endless+", "+unsure)))}).at("v2")
		a.pod = "nodeSelector: {inconclusive: seen}"
		g := s.release(a).beside().await("not scheduled")
		s.measure("errors", 0.7)
		g.await("inconclusive")
		s.must(s.Patch(cluster.Node, node.Name, "{metadata: {labels: {inconclusive: seen}}}"))
		g.ends(unverified, "AnalysisInconclusive", "promoted without waiting for anyone")
	}, v110)
	on(t, "weak-pass", func(s *scenario) {
		step := fmt.Sprintf("{analysis: {templates: [{templateName: %s}, {templateName: %s}], dryRun: [{metricName: trial}]}}",
			s.webMetric("trial", 0, ""), s.webMetric("flaky", 0, "count: 600, interval: 1s, failureLimit: 500, consecutiveSuccessLimit: 1"))
		background := "analysis: " + templates(s.webMetric("delayed", 1, endless+", initialDelay: 1h"))
		g := s.release(s.deploy(app{strategy: canaryWith(background, step)}).at("v2")).beside().await("flaky 0")
		s.measure("flaky", 1)
		g.ends(passed, "Completed").warns("DryRunFailed", "FailuresTolerated", "NoGoodMeasurement")
	}, v110)
	on(t, "background-ends-normally", func(s *scenario) {
		background := fmt.Sprintf("analysis: {startingStep: 2, templates: [{templateName: %s}, {templateName: %s}]}",
			s.webMetric("errors", 1, endless), s.jobMetric("soak", "pass-10m"))
		a := s.deploy(app{strategy: canaryWith(background, half, pause(1), pause(4))})
		s.release(a.at("v2")).beside().ends(passed, "Completed").metrics("errors=stopped", "soak=stopped")
		s.gate(checkout, "--revision", "2").ends(passed, "Completed")
	}, v110, v17)
	on(t, "background-fails", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, manualPause)})
		g := s.release(a.at("v2")).beside().await("paused until promoted")
		s.measure("errors", 0.3)
		g.ends(failed, "AnalysisFailed", "background", "0.3")
	}, v110)
}

func experiment(fields, analysisFields string) string {
	return fmt.Sprintf("{experiment: {templates: [{name: trial, specRef: canary}], analyses: [{name: compare, templateName: compare, %s}], %s}}", analysisFields, fields)
}

func TestExperiments(t *testing.T) {
	t.Parallel()
	on(t, "experiment-passes", func(s *scenario) {
		s.webMetric("compare", 1, endless)
		a := s.deploy(app{strategy: canary(experiment("duration: 8s", ""), half)}).at("v2")
		a.spec = deadline(6)
		s.release(a).beside().ends(passed, "Completed").warns()
	}, v110, v17)
	on(t, "experiment-fails", func(s *scenario) {
		s.webMetric("compare", 0.4, "")
		a := s.deploy(app{strategy: canary(experiment("", "requiredForCompletion: true"))})
		s.release(a.at("v2")).beside().ends(failed, "ExperimentFailed", `metric "compare" measured 0.4`)
	}, v110, v17)
	on(t, "experiment-promoted-past", func(s *scenario) {
		s.webMetric("compare", 1, lengthy)
		g := s.release(s.deploy(app{strategy: canary(experiment("duration: 10m", ""))}).at("v2")).await("experiment running")
		s.must(s.Promote(checkout))
		g.ends(unverified, "AnalysisCutShort", "the experiment of step 1")
	}, v110)
	on(t, "experiment-run-terminated", func(s *scenario) {
		s.webMetric("compare", 1, lengthy)
		g := s.release(s.deploy(app{strategy: canary(experiment("", "requiredForCompletion: true"))}).at("v2"))
		s.terminate(s.awaitKind(cluster.AnalysisRun, "", measuring))
		g.ends(unverified, "AnalysisCutShort", `metric "compare"`)
	}, v110)
}

func (s *scenario) terminate(run *cluster.Object) {
	s.Helper()
	s.must(s.Patch(cluster.AnalysisRun, run.GetName(), "{spec: {terminate: true}}"))
}

func TestAudit(t *testing.T) {
	t.Parallel()
	on(t, "promote-skips-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, lengthy)), pause(3))})
		g := s.release(a.at("v2"), "--on-failure", "abort").await("analysis running")
		s.must(s.Promote(checkout))
		g.ends(unverified, "AnalysisCutShort", `metric "success-rate"`, "does not overrule").metrics("success-rate=cut short").acted(0, "abort?")
		s.await(stableAt(2))
		s.gate(checkout).ends(unverified, "AnalysisCutShort")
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
		s.gate(checkout).ends(unverified, "AnalysisCutShort", "background")
	}, v110)
	on(t, "steps-edited", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("slow", 1, lengthy)))}).at("v2")
		g := s.release(a).beside().await("analysis running")
		a.strategy = canary(pause(2), analysis(s.webMetric("quick", 1, "")))
		s.apply(a.yaml())
		g.ends(passed, "Completed").pinned(2).metrics("quick=passed").warns()
		s.gate(checkout, "--revision", "2").ends(passed, "Completed").warns()
	}, v110, v17)
	on(t, "analysis-removed", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.webMetric("slow", 1, lengthy)))}).at("v2")
		g := s.release(a).beside().await("analysis running")
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {strategy: {blueGreen: {prePromotionAnalysis: null}}}}"))
		g.ends(passed, "Completed")
	}, v110)
	// The controller accepts such a step, and ends it as soon as the pods are scaled.
	scaled := func(step string) string { return "{setCanaryScale: {replicas: 1}, " + strings.TrimPrefix(step, "{") }
	on(t, "analysis-shares-its-step", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio(), scaled(analysis(s.webMetric("success-rate", 1, lengthy))))})
		s.follow(a.at("slow-1s")).ends(unverified, "AnalysisCutShort", "the analysis of step 1", "setCanaryScale").metrics("success-rate=cut short")
		s.await(stableAt(2))
		s.gate(checkout).ends(unverified, "AnalysisCutShort", "setCanaryScale")
	}, v110, v17)
	on(t, "experiment-shares-its-step", func(s *scenario) {
		s.webMetric("compare", 1, lengthy)
		a := s.deploy(app{strategy: canaryWith(s.istio(), scaled(experiment("duration: 10m", "")), manualPause)})
		s.follow(a.at("slow-1s"), aborting...).ends(unverified, "AnalysisCutShort", "the experiment of step 1", "setCanaryScale").acted(1, "abort")
	}, v110)
	on(t, "background-starts-past-the-end", func(s *scenario) {
		background := fmt.Sprintf("analysis: {startingStep: 3, templates: [{templateName: %s}]}", s.webMetric("errors", 0, endless))
		a := s.deploy(app{strategy: canaryWith(background, half, pause(1))})
		s.follow(a.at("v2")).ends(unverified, "AnalysisSkipped", "background analysis never ran", "startingStep")
		s.gate(checkout).ends(unverified, "AnalysisSkipped", "startingStep")
		// Without steps, the controller starts it at once.
		s.measure("errors", 1)
		a.strategy = canaryWith(background)
		s.follow(a.at("slow-2s")).ends(passed, "Completed").metrics("errors=stopped")
	}, v110, v17)
	on(t, "empty-templates", func(s *scenario) {
		s.release(s.deploy(app{strategy: canaryWith("analysis: {templates: []}", half)}).at("v2")).beside().ends(passed, "Completed").warns()
	}, v110)
	on(t, "runs-pruned", func(s *scenario) {
		step := analysis(s.webMetric("success-rate", 1, ""))
		a := s.deploy(app{spec: "analysis: {successfulRunHistoryLimit: 0}", strategy: canary(step, step, pause(1))})
		s.follow(a.at("v2")).beside().ends(passed, "Completed")
		s.gate(checkout, "--revision", "2").ends(passed, "Completed", "may have been pruned").warns("AnalysisNotFound", "AnalysisNotFound")
	}, v110)

	rollback := func(s *scenario, a app) {
		s.deploy(a)
		time.Sleep(time.Second) // the controller orders ReplicaSets by whole seconds
		s.release(a.at("v2")).ends(passed, "Completed")
		s.measure("success-rate", 0)
		s.follow(a).ends(passed, "Completed", "rollback may skip analysis").pinned(3).warns()
		// Whether this one warns of a missing run depends on the controller's event budget.
		s.gate(checkout, "--revision", "3").beside().ends(passed, "Completed")
	}
	on(t, "rollback-window", func(s *scenario) {
		rollback(s, app{spec: "rollbackWindow: {revisions: 2}", strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")))})
	}, v110, v17)
	on(t, "rollback-in-scale-down-delay", func(s *scenario) {
		rollback(s, app{strategy: s.blueGreen("scaleDownDelaySeconds: 600", "postPromotionAnalysis: "+templates(s.webMetric("success-rate", 1, "")))})
	}, v110, v17)
	on(t, "rollback-outside-window", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 1, "")))})
		time.Sleep(time.Second)
		s.release(a.at("v2"), "--on-pause", "promote").ends(passed, "Completed")
		g := s.release(a).await("paused until promoted")
		s.must(s.PromoteFull(checkout))
		g.ends(unverified, "AnalysisSkipped")
	}, v110)
}
