package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// TestEvidenceFromEvents has the scenarios that need a particular event, mostly
// for a gate that comes late. They do not run beside the other tests: events are
// written one at a time, and under that load they are delayed, and then dropped.
func TestEvidenceFromEvents(t *testing.T) {
	on(t, "promote-full-skips-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 0, "")))})
		g := s.release(a.at("v2"), "--on-failure", "rollback").await("paused until promoted")
		s.must(s.PromoteFull(checkout))
		g.ends(unverified, "AnalysisSkipped", "promote --full", "does not overrule").acted(0, "rollback?")
		s.awaitCompletion(2)
		s.gate(checkout).named("late").ends(unverified, "AnalysisSkipped", "promote --full")
		s.prepareAs(without(s.leastRole(), "events"), checkout, "--revision", "2").named("late-without-events").start().ends(unverified, "AnalysisSkipped", "has no run")
	}, v110, v17)
	on(t, "promote-full-stops-background", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, manualPause)})
		g := s.release(a.at("v2")).await("paused until promoted")
		s.must(s.PromoteFull(checkout))
		g.ends(unverified, "AnalysisCutShort", "promote --full")
		s.awaitCompletion(2)
		s.gate(checkout).named("late").ends(unverified, "AnalysisCutShort", "promote --full")
	}, v110)
	on(t, "promote-full-overrides-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 0, "")))})
		s.apply(a.at("v2").yaml())
		s.await(aborted)
		s.must(s.PromoteFull(checkout))
		s.awaitCompletion(2)
		s.gate(checkout).ends(unverified, "AnalysisSkipped", "promote --full")
	}, v110)
	on(t, "service-applied-again", func(s *scenario) {
		// Without the hash in the active Service's selector, the controller sees a first deploy.
		a := s.deploy(app{strategy: s.blueGreen("autoPromotionEnabled: false", "prePromotionAnalysis: "+templates(s.jobMetric("smoke-test", "fail-1s")))}).at("slow-3s")
		g := s.gate(checkout, "--image", a.image()).await("waiting: ")
		s.apply(a.yaml())
		s.await(revision(2))
		s.service("active")
		g.beside().ends(unverified, "AnalysisSkipped", "pre-promotion analysis never ran")
		s.awaitCompletion(2)
		s.gate(checkout).named("late").ends(unverified, "AnalysisSkipped", "took revision 2 for a first deploy")
	}, v110, v17)
	on(t, "stable-replicaset-deleted", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 0, "")))})
		g := s.release(a.at("v2")).await("paused until promoted")
		s.must(s.Delete(cluster.ReplicaSet, s.awaitKind(cluster.ReplicaSet, "", revision(1)).GetName()))
		g.ends(unverified, "AnalysisSkipped")
		s.awaitCompletion(2)
		s.gate(checkout).named("late").ends(unverified, "AnalysisSkipped", "took revision 2 for a first deploy")
	}, v110)
	on(t, "command-rollback-by-events", func(s *scenario) {
		a := s.pauseAtRevision2()
		s.release(a.at("v3"), promoting...).named("release").ends(passed, "Completed")
		s.awaitCompletion(3)
		v := s.command("abort", checkout, "--revision", "3").named("abort-is-too-late").start().ends(stalled, "NotUndone", "already promoted").acted(0, "abort?")
		advice := strings.Fields(strings.Split(v.only().Next, "`")[1])
		s.command(advice[1], advice[2:]...).start().ends(passed, "Restored", "(checkout:v1) is stable again, as revision 4")
	}, v110)
	on(t, "rolled-back", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("never", 0, "")))})
		g := s.release(a.at("v2")).await("paused until promoted")
		undo := s.follow(a).named("going-back")
		g.ends(superseded, "RolledBack", "revision 3 (checkout:v1)")
		undo.ends(passed, "Completed").pinned(3).warns()
		s.awaitKind(cluster.Event, "", has("reason", "SkipSteps"))
		s.gate(checkout, "--image", a.image()).named("going-back-late").ends(passed, "Completed").warns()
	}, v110, v17)
	// An abort starts a scale-down delay, and blue-green takes a retry within it for a rollback.
	retry := func(s *scenario, revision int) {
		s.await(aborted)
		s.awaitKind(cluster.Event, "", has("reason", "RolloutAborted"))
		s.awaitKind(cluster.ReplicaSet, "", mentions("metadata.annotations", "scale-down-deadline"), mentions("metadata.annotations", fmt.Sprint("revision:", revision)))
		s.must(s.Retry(checkout))
		s.awaitCompletion(revision)
	}
	on(t, "retry-skips-failed-analysis", func(s *scenario) {
		// The delay puts the start of the run in an earlier second than the abort.
		a := s.deploy(app{replicas: "1", strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.webMetric("success-rate", 0, "initialDelay: 2s")))})
		s.apply(a.at("v2").yaml())
		retry(s, 2)
		s.gate(checkout).ends(unverified, "AnalysisSkipped", "did not pass in an earlier attempt", `metric "success-rate" measured 0`)
	}, v17)
	on(t, "retry-of-a-rollback-skips-analysis", func(s *scenario) {
		a := s.deploy(app{replicas: "1", strategy: s.blueGreen("scaleDownDelaySeconds: 1")})
		time.Sleep(time.Second) // the controller orders ReplicaSets by whole seconds
		s.apply(a.at("v2").yaml())
		s.awaitKind(cluster.ReplicaSet, "", revision(1), has("spec.replicas", "0"))
		a.strategy = "blueGreen: {activeService: active, prePromotionAnalysis: " + templates(s.webMetric("success-rate", 1, lengthy)) + "}"
		s.apply(a.yaml())
		s.awaitKind(cluster.AnalysisRun, "", measuring)
		s.must(s.Abort(checkout))
		retry(s, 3)
		v := s.gate(checkout).ends(unverified, "AnalysisCutShort", "the retry did not repeat it")
		if s.version.AtLeast(v110) { // earlier controllers do not announce it
			v.recorded("Fast rollback")
		}
	}, v110)
	on(t, "deadline-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("unready")
		a.spec = abortingDeadline
		s.release(a, "--progress-deadline", "1m").beside().ends(stalled, "ProgressDeadlineAbort", "not ready", "retry")
		s.await(mentions("status.message", "RolloutAborted"))
		s.awaitKind(cluster.Event, "", has("reason", "RolloutAborted"), mentions("message", "timed out"))
		s.gate(checkout).named("late").ends(stalled, "ProgressDeadlineAbort")
	}, v110, v17)
	on(t, "failing-probe", func(s *scenario) {
		s.deploy(app{})
		s.stalls(app{container: probed}, "PodsNotReady", "GET /healthz on port 8080", "Readiness probe failed")
	}, v110)
	on(t, "first-deploy-without-its-router", func(s *scenario) {
		a := app{strategy: canaryWith(s.twoServices()+"trafficRouting: {traefik: {weightedTraefikServiceName: missing}}", half)}
		// The deadline leaves time for the event, which waits behind those of the other scenarios.
		s.follow(a, "--progress-deadline", "20s").ends(stalled, "TrafficRoutingError", "Traefik: ")
		s.gate(checkout, "--progress-deadline", "2s").named("late").ends(stalled, "TrafficRoutingError", "Traefik: ")
	}, v110)
	on(t, "missing-volume", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("v2")
		a.pod, a.container = "volumes: [{name: conf, configMap: {name: settings}}]", "volumeMounts: [{name: conf, mountPath: /etc/app}]"
		s.release(a, "--grace", "4s").ends(failed, "ConfigMissing", `configmap "settings" not found`)
	}, v110)
	on(t, "missing-image", func(s *scenario) {
		g := s.follow(s.deploy(app{strategy: canary(half)}).at("missing"), "--grace", "5s")
		g.ends(failed, "ImagePullFailed", "checkout:missing", "not found").warns("ImagePullFailed")
		// A gate that starts during the back-off finds the registry's answer in an event.
		s.gate(checkout, "--grace", "0").named("during-back-off").ends(failed, "ImagePullFailed", "not found")
	}, v110)
}
