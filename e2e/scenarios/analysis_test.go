package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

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
		s.gate(checkout, "--on-pause", "pass").named("on-pause-pass").ends(unverified, "AnalysisInconclusive", "0.7").metrics("success-rate=inconclusive")
		s.gate(checkout, "--on-pause", "promote").named("on-pause-promote").ends(unverified, "AnalysisInconclusive").acted(0)
		s.gate(checkout, "--timeout", "3s").named("times-out").ends(unverified, "AnalysisInconclusive", "--timeout 3s ran out")
		s.gate(checkout, "--on-pause", "promote", "--on-unverified", "warn", "--timeout", "3s").named("promote-and-warn").ends(atPause, "AwaitingPromotion").acted(0)
		s.must(s.Promote(checkout))
		waiting.ends(passed, "Completed", "somebody moved past it")
	}, v110, v17)
	on(t, "inconclusive-replaced", func(s *scenario) {
		s.needsAtMost(v17, "later controllers stay paused on an inconclusive background run")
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
		s.needsAtLeast(v18, "consecutiveSuccessLimit came with 1.8")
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
		s.gate(checkout, "--revision", "2").named("late").ends(passed, "Completed")
	}, v110, v17)
	on(t, "background-fails", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, manualPause)})
		g := s.release(a.at("v2")).beside().await("paused until promoted")
		s.measure("errors", 0.3)
		g.ends(failed, "AnalysisFailed", "background", "0.3")
	}, v110)
}
