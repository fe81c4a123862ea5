package scenarios

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestSuccess(t *testing.T) {
	t.Parallel()
	on(t, "canary-passes", func(s *scenario) {
		a := s.deploy(app{replicas: "4", strategy: canary("{setWeight: 25}", pause(3), half, analysis(s.webMetric("success-rate", 0.99, thrice)))})
		s.release(a.at("v2")).beside().ends(passed, "Completed").metrics("success-rate=passed").warns().reached(4, 100).pinned(2)
	}, v110, v17)
	on(t, "blue-green-passes", func(s *scenario) {
		a := s.deploy(app{replicas: "3", strategy: s.blueGreen("previewReplicaCount: 1", "autoPromotionSeconds: 2",
			"prePromotionAnalysis: "+templates(s.jobMetric("smoke-test", "pass-1s")), "postPromotionAnalysis: "+templates(s.webMetric("success-rate", 1, thrice)))})
		s.release(a.at("v2")).beside().ends(passed, "Completed").metrics("smoke-test=passed", "success-rate=passed").warns().reached(0, 100)
	}, v110, v17)
	on(t, "routed-canary-passes", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio(), "{setCanaryScale: {replicas: 1}}",
			"{setHeaderRoute: {name: testers, match: [{headerName: x-key, headerValue: {exact: header-value-1234}}]}}",
			"{setMirrorRoute: {name: shadow, percentage: 10, match: [{method: {exact: GET}}]}}",
			"{setCanaryScale: {matchTrafficWeight: true}}", half, pause(1))})
		v := s.release(a.at("v2")).beside().ends(passed, "Completed").reached(6, 100)
		s.check(!strings.Contains(v.read("recording.jsonl"), "header-value-1234"), "a header reached the recording")
	}, v110, v17)
	on(t, "first-deploy", func(s *scenario) {
		s.follow(app{tag: "slow-2s", strategy: canary(half, analysis(s.webMetric("never", 0, "")), manualPause)}).
			ends(passed, "Completed", "first deploy").pinned(1).warns()
		s.check(has("status.availableReplicas", "2")(s.await(cluster.Healthy)), "passed before the pods were available")
	}, v110, v17)
	on(t, "first-deploy-unready", func(s *scenario) {
		s.release(app{tag: "unready", spec: deadline(4)}).beside().ends(stalled, "PodsNotReady", "2 of 2 new pods")
	}, v110)
	on(t, "zero-replicas", func(s *scenario) {
		a := s.deploy(app{replicas: "0", strategy: canary(half, pause(1), analysis(s.webMetric("success-rate", 1, "")))})
		s.release(a.at("v2")).beside().ends(passed, "Completed").metrics("success-rate=passed")
		s.measure("success-rate", 0)
		s.release(a.at("v3")).named("analysis-fails").beside().ends(failed, "AnalysisFailed")
	}, v110)
	on(t, "already-stable", func(s *scenario) {
		a := s.deploy(app{})
		v := s.gate("rollout/checkout").ends(passed, "AlreadyStable", "--image").warns("AlreadyStable")
		for _, r := range v.proxy.Requests() {
			s.check(slices.Contains([]string{"rollouts", "replicasets", "pods"}, path.Base(r.Path)), "a healthy update cost a read of %s", r.Path)
		}
		s.gate(checkout, "--image", "app=docker.io/library/"+a.image()).named("image-expected").beside().ends(passed, "Completed").warns()
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {paused: true}}"))
		s.await(has("status.phase", "Paused"))
		s.gate(checkout, "--revision", "1").named("on-hold").ends(passed, "Completed").warns("OnHold")
	}, v110)
	on(t, "workload-ref", func(s *scenario) {
		a := s.deploy(app{viaDeployment: true, strategy: canary(half, pause(2))})
		s.follow(a.at("v2")).ends(passed, "Completed").pinned(2)
		// The Rollout's own generation does not move, and its status stays Healthy.
		s.dismissController()
		time.Sleep(2 * time.Second) // nothing shows when the controller has let go
		s.must(s.Patch(cluster.Deployment, "checkout-pods", `{spec: {template: {metadata: {annotations: {change: "1"}}}}}`))
		s.gate(checkout, "--progress-deadline", "2s").named("change-not-observed").ends(stalled, "ControllerNotActing", `Deployment "checkout-pods"`)
	}, v110, v17)
	on(t, "restart", func(s *scenario) {
		s.deploy(app{tag: "slow-1s", replicas: "3"})
		time.Sleep(time.Second) // restartAt holds whole seconds
		g := s.prepare(checkout, "--revision", "1")
		s.must(s.Restart(checkout))
		g.start().beside().ends(passed, "Completed").pinned(1).recorded(`"restartAt"`)
		r := s.rollout()
		s.check(has("status.restartedAt", cluster.Field(r, "spec", "restartAt"))(r), "passed before the restart finished")
	}, v110)
	on(t, "step-plugin", func(s *scenario) {
		s.needsAtLeast(v18, "plugin steps came with 1.8")
		plugin := func(outcome string) string {
			return canary(half, fmt.Sprintf("{plugin: {name: %s, config: {return: %s, requeue: 10s}}}", cluster.StepPlugin, outcome))
		}
		s.deploy(app{})
		s.release(app{tag: "v2", strategy: plugin("Successful")}).beside().ends(passed, "Completed")
		s.release(app{tag: "v3", strategy: plugin("Failed")}).named("fails").beside().ends(failed, "StepPluginFailed", cluster.StepPlugin)
		s.release(app{tag: "v4", strategy: plugin("Error")}, "--progress-deadline", "5s").named("errors").ends(stalled, "StepPluginError", cluster.StepPlugin)
		s.release(app{tag: "v5", strategy: plugin("Running"), spec: deadline(5)}, "--timeout", "10s", "--grace", "1s").named("never-ends").
			ends(timedOut, "TimedOut", "plugin "+cluster.StepPlugin+" running")
	}, v110)
}

func TestPauses(t *testing.T) {
	t.Parallel()
	on(t, "timed-pause", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, pause(9))}).at("v2")
		a.spec = deadline(6)
		v := s.release(a, "--on-pause", "exit").beside().ends(passed, "Completed")
		s.check(v.only().Seconds.Paused >= 6, "got %d s of pause", v.only().Seconds.Paused)
	}, v110, v17)
	on(t, "timed-pause-times-out", func(s *scenario) {
		a := s.deploy(app{strategy: canary(pause(600))})
		s.release(a.at("v2"), "--timeout", "5").ends(timedOut, "TimedOut", "paused for 10m").warns("TimeoutTooShort")
	}, v110)
	on(t, "manual-pause", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)}).at("v2")
		a.spec = deadline(6)
		waiting := s.release(a).beside().await("paused until promoted")
		s.gate(checkout, "--on-pause", "exit").named("on-pause-exit").ends(atPause, "AwaitingPromotion", "rollout-gate wait checkout", "--revision 2 --on-pause promote").reached(2, 50)
		v := s.gate(checkout, "--on-pause", "pass").named("on-pause-pass").ends(passed, "PauseReached")
		s.check(v.Verdict == "paused", "got verdict %s", v.Verdict)
		s.gate(checkout, "--timeout", "7s").named("times-out").ends(atPause, "AwaitingPromotion", "--timeout 7s ran out")
		s.must(s.Promote(checkout))
		waiting.ends(passed, "Completed")
	}, v110)
	on(t, "spec-paused", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, pause(1))}).at("v2")
		a.spec = "paused: true, " + deadline(6)
		waiting := s.release(a, "--grace", "1s").beside().await("on hold")
		s.gate(checkout, "--on-pause", "pass").named("on-pause-pass").ends(atPause, "OnHold", "spec.paused")
		s.gate(checkout, "--on-pause", "promote", "--timeout", "8s").named("on-pause-promote").ends(atPause, "OnHold").acted(0)
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {paused: false}}"))
		waiting.ends(passed, "Completed")
	}, v110, v17)
	on(t, "pass-blocked-by-pods", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)})
		s.apply(a.at("v2").yaml())
		s.await(paused, has("status.currentStepIndex", "1"))
		s.behave(s.currentPods()[0], "unready")
		s.await(has("status.availableReplicas", "1"))
		promoting := s.gate(checkout, "--on-pause", "promote", "--progress-deadline", "3s")
		s.gate(checkout, "--on-pause", "pass", "--progress-deadline", "3s").named("on-pause-pass").ends(stalled, "PodsNotReady")
		promoting.ends(stalled, "PodsNotReady").acted(0)
	}, v110)
}

func TestStalls(t *testing.T) {
	t.Parallel()
	on(t, "long-pre-promotion-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.jobMetric("smoke-test", "pass-10s")))}).at("v2")
		a.spec = deadline(6)
		s.release(a, "--grace", "1s").beside().ends(passed, "Completed").recorded("ProgressDeadlineExceeded")
	}, v110)
	on(t, "long-post-promotion-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("postPromotionAnalysis: " + templates(s.jobMetric("smoke-test", "fail-8s")))}).at("v2")
		a.spec = deadline(6)
		s.release(a).beside().ends(failed, "AnalysisFailed", "post-promotion")
	}, v110)
	on(t, "deadline-before-the-gate", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half)}).at("unready")
		a.spec = deadline(6)
		s.apply(a.yaml())
		s.await(mentions("status.message", "ProgressDeadlineExceeded"))
		s.gate(checkout, "--grace", "1s").beside().ends(stalled, "PodsNotReady", "the controller's progress deadline of 6s has passed")
	}, v110)
	on(t, "own-deadline-outlasts-the-spec", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("slow-5s")
		a.spec = deadline(2)
		s.release(a, "--progress-deadline", "1m", "--grace", "0").ends(passed, "Completed").recorded("ProgressDeadlineExceeded")
	}, v110)
	on(t, "flapping-pods", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("flap")
		a.spec = "minReadySeconds: 5, " + deadline(6)
		s.release(a).beside().ends(stalled, "PodsNotReady")
	}, v110)
	on(t, "stable-service-not-switched", func(s *scenario) {
		s.service("stable")
		// The old pods go before the promotion, so that the status says Healthy.
		a := s.deploy(app{strategy: canaryWith("stableService: stable", "{setWeight: 100}", pause(1))})
		s.release(a.at("v2")).ends(passed, "Completed").warns()
		hash := cluster.Field(s.rollout(), "status", "stableRS")
		service, err := s.Get("Service", "stable")
		s.must(err)
		s.check(mentions("spec.selector", hash)(service), "passed before the Service was switched")
		s.deny("", "services", "UPDATE", "services are frozen", func() error { return s.Patch("Service", "stable", `{metadata: {labels: {probe: "yes"}}}`) })
		s.release(a.at("v3"), "--progress-deadline", "8s").named("services-frozen").ends(stalled, "TrafficNotShifted", `the stable Service "stable" still selects the old pods`)
		s.deploy(app{name: "other"})
		s.gate(checkout, "other", "--progress-deadline", "1s").named("late-with-another-rollout").ends(stalled, "TrafficNotShifted")
		s.prepareAs(without(s.leastRole(), "services"), checkout, "--revision", "3").named("services-unreadable").start().ends(passed, "Completed").warns("MissingAccess")
	}, v110)
	on(t, "no-controller", func(s *scenario) {
		s.release(app{meta: foreignInstance, spec: deadline(3)}, "--on-failure", "abort").
			ends(stalled, "ControllerNotActing", "has not observed generation 1", "controller-instance-id=other").acted(0, "abort?")
	}, v110)
	on(t, "pause-overdue", func(s *scenario) {
		a := s.deploy(app{strategy: canary(pause(5))}).at("v2")
		a.spec = deadline(4)
		g := s.release(a)
		s.await(paused)
		s.dismissController()
		g.ends(stalled, "ControllerNotActing", "the pause of 5s is", "overdue")
	}, v110)
	on(t, "run-not-acted-on", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.jobMetric("smoke-test", "pass-10s")))}).at("v2")
		a.spec = deadline(4)
		g := s.release(a).await("analysis running")
		s.dismissController()
		g.ends(stalled, "ControllerNotActing", "has finished (Successful), and the controller has not acted on it")
	}, v110)
}
