package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// terminatingRuns terminates each AnalysisRun that measures, until the gate exits. Once is not
// enough: from a stale cache, the controller may start the run again and count only the second.
func (g *gate) terminatingRuns() *gate {
	g.Helper()
	g.eventually("the gate to exit", func() bool {
		runs, err := g.List(cluster.AnalysisRun, "")
		g.must(err)
		for _, run := range runs {
			if measuring(run) {
				g.terminate(run)
			}
		}
		time.Sleep(250 * time.Millisecond)
		return !g.running()
	})
	return g
}

// TestExperiments does not run beside the other tests. Under that load the controller's cache
// can lack a ReplicaSet that it has just made, and it then fails the experiment.
func TestExperiments(t *testing.T) {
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
		g.terminatingRuns().ends(unverified, "AnalysisCutShort", `metric "compare"`)
	}, v110)
	on(t, "experiment-optional-run-terminated", func(s *scenario) {
		s.webMetric("compare", 1, lengthy)
		g := s.release(s.deploy(app{strategy: canary(experiment("duration: 10m", ""))}).at("v2"))
		g.terminatingRuns().ends(unverified, "AnalysisCutShort", `metric "compare"`)
		s.gate(checkout).named("late").terminatingRuns().ends(unverified, "AnalysisCutShort", `metric "compare"`)
	}, v110, v17)
	on(t, "experiment-shares-its-step", func(s *scenario) {
		s.needsAtLeast(v17, "1.6 lets such an experiment run to its end")
		s.webMetric("compare", 1, lengthy)
		a := s.deploy(app{strategy: canaryWith(s.istio(), scaled(experiment("duration: 10m", "")), manualPause)})
		s.follow(a.at("slow-1s"), aborting...).ends(unverified, "AnalysisCutShort", "the experiment of step 1", "setCanaryScale").acted(1, "abort")
	}, v110)
	on(t, "experiment-never-ended", func(s *scenario) {
		step := fmt.Sprintf("{experiment: {templates: [{name: trial, specRef: canary}], analyses: [{name: a, templateName: %s, requiredForCompletion: true}, {name: b, templateName: %s}]}}",
			s.webMetric("required", 1, thrice), s.webMetric("optional", 1, endless))
		s.release(s.deploy(app{strategy: canary(step)}).at("v2"), "--progress-deadline", "8s").ends(stalled, "ControllerNotActing", "has not ended the experiment")
	}, v110)

	// The controller pauses, and starts the experiment again regardless.
	repeated := func(s *scenario, metricFields string) *gate {
		s.webMetric("compare", 0.7, unsure+", "+metricFields)
		g := s.follow(s.deploy(app{strategy: canary(experiment("", "requiredForCompletion: true"))}).at("v2"))
		s.awaitKind(cluster.AnalysisRun, "", has("status.phase", "Inconclusive"))
		s.measure("compare", 1)
		return g.await("inconclusive result")
	}
	on(t, "experiment-repeated", func(s *scenario) {
		repeated(s, "initialDelay: 2s").ends(unverified, "AnalysisInconclusive", "without waiting for anyone")
		s.gate(checkout).named("late").ends(unverified, "AnalysisInconclusive", "without waiting for anyone")
	}, v110, v17)
	on(t, "experiment-repeated-and-resumed", func(s *scenario) {
		g := repeated(s, "initialDelay: 6s")
		s.must(s.PatchStatus(cluster.Rollout, checkout, "{status: {pauseConditions: null}}"))
		g.ends(passed, "Completed", "somebody moved past it")
	}, v110)
}
