package scenarios

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// TestControllerFaults covers the three faults that kubectl argo rollouts status gets wrong.
// It does not run beside the other tests: the controller writes events one at a
// time, and under their load a routing error's comes too late for a short deadline.
func TestControllerFaults(t *testing.T) {
	on(t, "pause-outlasts-deadline", func(s *scenario) {
		s.needsAtMost(v17, "later controllers stop their deadline in this pause")
		a := s.deploy(app{strategy: s.blueGreen("autoPromotionEnabled: false")}).at("v2")
		a.spec = deadline(6)
		g := s.release(a, "--grace", "1s").beside().await("paused until promoted").keepsWaiting(8 * time.Second)
		s.must(s.Patch(cluster.Rollout, checkout, `{metadata: {annotations: {poke: "1"}}}`))
		g.keepsWaiting(3 * time.Second)
		s.must(s.Promote(checkout))
		g.ends(passed, "Completed").warns().recorded("ProgressDeadlineExceeded")
	}, v17)

	churn := func(s *scenario, hook, job string, flags ...string) *gate {
		a := s.deploy(app{strategy: s.blueGreen(hook + ": " + templates(s.jobMetric("smoke-test", job)))})
		g := s.release(a.at("slow-1s"), flags...).beside()
		s.awaitKind(cluster.AnalysisRun, "", measuring)
		g.await("analysis running")
		s.must(s.Delete(cluster.Pod, s.currentPods()[0].GetName()))
		return g
	}
	for name, hook := range map[string]string{"analysis-cut-short": "prePromotionAnalysis", "post-analysis-cut-short": "postPromotionAnalysis"} {
		on(t, name, func(s *scenario) {
			s.needsAtMost(v17, "from 1.8.4, a pod that goes away no longer ends blue-green analysis")
			churn(s, hook, "fail-10m").ends(unverified, "AnalysisCutShort", `metric "smoke-test"`).metrics("smoke-test=cut short")
			s.await(stableAt(2))
			s.gate(checkout).named("late").beside().ends(unverified, "AnalysisCutShort", `metric "smoke-test"`).metrics("smoke-test=cut short")
			s.gate(checkout, "--on-unverified", "warn", "--revision", "2").named("late-warn").ends(passed, "Completed", "did not finish").warns("AnalysisCutShort")
		}, v17)
		on(t, name+"-fixed", func(s *scenario) {
			s.needsAtLeast(v18, "before 1.8.4, a pod that goes away or turns unready ends blue-green analysis")
			churn(s, hook, "pass-5s").ends(passed, "Completed").metrics("smoke-test=passed").warns()
		}, v110)
	}

	on(t, "routing-frozen-silently", func(s *scenario) {
		s.silentRoutingFault().beside().
			ends(stalled, "PodsNotReady", "not ready", "the status looks frozen, probably", "progressDeadlineAbort is set, but the controller has not aborted")
	}, v110)
	on(t, "routing-error-stall", func(s *scenario) {
		s.refusedRoutingFault().beside().
			ends(stalled, "TrafficRoutingError", "Istio", "mesh is frozen", "50% wanted, 0% applied", "TrafficRoutingError for", "the controller has not aborted").
			reached(1, 0)
	}, v110)
	on(t, "router-plugin-error", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		s.service("stable")
		s.service("canary")
		a.strategy = canaryWith("stableService: stable, canaryService: canary, trafficRouting: {plugins: {"+cluster.RouterPlugin+": {stableIngress: absent}}}", half)
		a.spec = deadline(15)
		s.release(a).ends(stalled, "TrafficRoutingError", "router plugin", "failed to set weight via plugin")
	}, v110)
	on(t, "routing-error-heals", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio(), half)})
		thaw := s.freezeMesh()
		g := s.release(a.at("v2")).beside().await("mesh is frozen")
		thaw()
		g.ends(passed, "Completed").warns("TrafficRoutingError")
	}, v110)
	on(t, "routing-error-hides-failure", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio()+", analysis: "+templates(s.webMetric("errors", 0.99, endless)), half)})
		s.freezeMesh()
		g := s.release(a.at("slow-2s")).beside().await("mesh is frozen")
		s.measure("errors", 0.1)
		g.ends(failed, "AnalysisFailed", "has not acted on it", "mesh is frozen")
	}, v110)
	on(t, "promote-stops-at-routing-error", func(s *scenario) {
		s.needsAtLeast(v18, "1.6 has used up the 25 events of this Rollout before the routing error")
		a := s.deploy(app{strategy: canaryWith(s.istio(), half, manualPause)})
		s.apply(a.at("v2").yaml())
		s.await(paused, has("status.currentStepIndex", "1"))
		// Somebody resets the mesh and freezes it, so the controller cannot put the weight back.
		s.dismissController()
		s.must(s.PatchJSON(cluster.VirtualService, checkout, `[{"op":"replace","path":"/spec/http/0/route/0/weight","value":100},{"op":"replace","path":"/spec/http/0/route/1/weight","value":0}]`))
		s.freezeMesh()
		s.must(s.Patch(cluster.Rollout, checkout, "{metadata: {labels: null}}"))
		// Up to 1.8 a Rollout's warnings share a limit of 25 with its other events, so the count stays low.
		s.awaitKind(cluster.Event, "", has("reason", "TrafficRoutingError"), func(e *cluster.Object) bool {
			count, _ := e.Object["count"].(int64)
			return count >= 3
		})
		s.gate(checkout, "--on-pause", "promote", "--progress-deadline", "3s").ends(stalled, "TrafficRoutingError", "mesh is frozen").acted(0)
	}, v110)
	on(t, "abort-cures-silent-routing-fault", func(s *scenario) {
		s.silentRoutingFault(aborting...).ends(stalled, "PodsNotReady", "traffic is back", "retry").acted(1, "abort")
		s.await(aborted)
	}, v110)
	on(t, "abort-cures-refused-routing", func(s *scenario) {
		s.refusedRoutingFault(aborting...).ends(stalled, "TrafficRoutingError", "mesh is frozen").acted(1, "abort")
		s.await(aborted)
	}, v110)
}

func (s *scenario) silentRoutingFault(flags ...string) *gate {
	s.needsAtLeast(v19, "earlier controllers do not freeze the status while Istio waits for the pods")
	a := s.deploy(app{strategy: canaryWith(s.istio(), "{setCanaryScale: {replicas: 1}}", half)}).at("unready")
	a.spec = abortingDeadline
	return s.release(a, flags...)
}

func (s *scenario) refusedRoutingFault(flags ...string) *gate {
	a := s.deploy(app{strategy: canaryWith(s.istio(), half, pause(1))}).at("v2")
	a.spec = abortingDeadline
	s.freezeMesh()
	return s.release(a, flags...)
}
