package scenarios

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestPromote(t *testing.T) {
	t.Parallel()
	on(t, "promote-canary", func(s *scenario) {
		background := "analysis: " + templates(s.webMetric("errors", 1, endless))
		a := s.deploy(app{strategy: canaryWith(background, half, manualPause, manualPause, analysis(s.webMetric("success-rate", 1, thrice)), pause(3), manualPause)})
		v := s.release(a.at("v2"), promoting...).ends(passed, "Completed").acted(3, "promote", "promote", "promote").metrics("success-rate=passed", "errors=stopped")
		s.check(v.only().Seconds.Paused >= 2, "the timed pause was not waited out")
	}, v110, v17)
	on(t, "promote-blue-green", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen("autoPromotionEnabled: false", "previewReplicaCount: 1", "prePromotionAnalysis: "+templates(s.webMetric("success-rate", 1, thrice)))})
		s.release(a.at("v2"), promoting...).ends(passed, "Completed").acted(1, "promote").metrics("success-rate=passed")
		s.gate(checkout, "--until", "step=1").named("until-step").ends(errored, "TargetOutOfRange", "needs a canary")
	}, v110, v17)
	on(t, "promote-with-no-weight-to-apply", func(s *scenario) {
		a := s.deploy(app{replicas: "0", strategy: canaryWith(s.istio(), half, manualPause)})
		s.release(a.at("v2"), promoting...).ends(passed, "Completed").acted(1, "promote")
	}, v110, v17)
	on(t, "promote-with-no-router", func(s *scenario) {
		s.service("stable")
		s.service("canary")
		a := s.deploy(app{strategy: canaryWith("stableService: stable, canaryService: canary, trafficRouting: {}", half, manualPause)})
		s.release(a.at("v2"), promoting...).ends(passed, "Completed").acted(1, "promote").warns("NoRouter")
	}, v110)
	on(t, "until", func(s *scenario) {
		a := s.deploy(app{replicas: "5", strategy: canary("{setWeight: 20}", manualPause, "{setWeight: 40}", pause(1), "{setWeight: 60}", manualPause, manualPause)})
		until := func(target string) *gate {
			return s.gate(checkout, "--revision", "2", "--on-pause", "promote", "--until", target)
		}
		s.apply(a.at("v2").yaml())
		until("weight=20").ends(passed, "TargetReached").reached(2, 20).acted(0)
		s.gate(checkout, "--until", "weight=40", "--on-pause", "exit").named("exit-at-earlier-pause").ends(atPause, "AwaitingPromotion")
		until("step=8").named("step-out-of-range").ends(errored, "TargetOutOfRange", "7 steps").acted(0)
		until("weight=101").named("weight-out-of-range").ends(errored, "TargetOutOfRange").acted(0)
		until("weight=40").named("next-stage").ends(passed, "TargetReached").reached(6, 60).acted(1, "promote")
		until("weight=40").named("same-stage-again").ends(passed, "TargetReached").reached(6, 60).acted(0)
		until("step=7").named("last-step").ends(passed, "TargetReached").reached(7, 60).acted(1, "promote")
		until("weight=100").named("full-weight").ends(passed, "Completed").acted(1, "promote")
		s.apply(a.at("v3").yaml())
		s.await(revision(3), paused, has("status.currentStepIndex", "1"))
		until("weight=100").named("after-newer-update").ends(superseded, "NewerUpdate").acted(0)
	}, v110)
}

func TestAbort(t *testing.T) {
	t.Parallel()
	on(t, "abort-keeps-evidence", func(s *scenario) {
		a := s.deploy(app{container: probed, strategy: canary(half)})
		s.release(a.at("crash"), "--on-failure", "rollback", "--grace", "2s").ends(failed, "CrashLoop", "panic:").acted(1, "abort")
		s.check(has("status.updatedReplicas", "")(s.await(aborted, has("status.replicas", "2"))), "the new pods are still there")
	}, v110, v17)
	on(t, "already-aborted", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.istio(), half, analysis(s.webMetric("success-rate", 0, "")))})
		s.release(a.at("v2"), aborting...).ends(failed, "AnalysisFailed", "already aborted").acted(0, "abort")
	}, v110)
	on(t, "abort-ahead-of-the-controller", func(s *scenario) {
		s.needsAtMost(v17, "from 1.8.4, a pod that goes away no longer ends blue-green analysis")
		a := s.deploy(app{strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.jobMetric("smoke-test", "fail-10m")))})
		stable := cluster.Field(s.rollout(), "status", "stableRS")
		g := s.release(a.at("slow-4s"), aborting...).await("analysis running")
		s.must(s.Delete(cluster.Pod, s.currentPods()[0].GetName()))
		g.ends(unverified, "AnalysisCutShort").acted(1, "abort")
		s.check(has("status.blueGreen.activeSelector", stable)(s.await(aborted)), "the unverified update got the traffic")
	}, v17)
	on(t, "abort-on-terminated-background", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, manualPause)})
		g := s.release(a.at("v2"), aborting...).await("paused until promoted")
		s.terminate(s.awaitKind(cluster.AnalysisRun, "", measuring))
		g.ends(unverified, "AnalysisCutShort").acted(1, "abort")
	}, v110)
	on(t, "abort-cannot-help", func(s *scenario) {
		s.needsAtLeast(v18, "before 1.8.4, a pod that goes away or turns unready ends blue-green analysis")
		// The analysis does not notice that the pod has begun to crash.
		a := s.deploy(app{replicas: "1", strategy: s.blueGreen("postPromotionAnalysis: " + templates(s.webMetric("success-rate", 1, "count: 2, interval: 8s")))})
		s.release(a.at("crashafter-2s"), "--on-failure", "abort", "--grace", "10s").ends(failed, "CrashLoop", "abort cannot help").acted(0, "abort?")
	}, v110)
	on(t, "stable-at-start-is-left-alone", func(s *scenario) {
		a := s.deploy(app{})
		s.release(a.at("v2")).ends(passed, "Completed")
		for _, pod := range s.currentPods() {
			s.behave(pod, "unready")
		}
		s.await(has("status.availableReplicas", ""))
		s.gate(checkout, "--on-failure", "rollback", "--progress-deadline", "2s").named("pods-turn-unready").
			ends(stalled, "PodsNotReady", "already stable when the gate started").acted(0, "rollback?")
	}, v110)
	on(t, "no-write-after-timeout", func(s *scenario) {
		a := s.deploy(app{strategy: canary(pause(600))})
		s.release(a.at("v2"), "--on-failure", "abort", "--timeout", "4s").ends(timedOut, "TimedOut").acted(0)
	}, v110)
}

func TestRollback(t *testing.T) {
	t.Parallel()
	cutShortAfterPromotion := func(s *scenario, a app, before func(*gate)) *gate {
		a.strategy = s.blueGreen("autoPromotionEnabled: false", "scaleDownDelaySeconds: 1", "previewMetadata: {labels: {role: preview}}", "activeMetadata: {labels: {role: active}}",
			"antiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: {weight: 1}}", "postPromotionAnalysis: "+templates(s.webMetric("success-rate", 1, lengthy)))
		s.deploy(a)
		// An aborted revision in between: the one to restore is not simply the previous one.
		s.apply(a.at("v2").yaml())
		s.await(revision(2), paused)
		s.must(s.Abort(checkout))
		s.await(aborted)

		manifest := filepath.Join(s.TempDir(), "app.yaml")
		s.must(os.WriteFile(manifest, []byte(a.at("v3").yaml()), 0o600))
		g := s.prepare("-f", manifest, "--on-pause", "promote", "--on-failure", "rollback", "--request-timeout", "1m")
		s.apply(a.at("v3").yaml())
		g.start().await("analysis running")
		// The controller must win the race with the abort, so the gate's reads are held.
		release := g.hold(isRead)
		s.terminate(s.awaitKind(cluster.AnalysisRun, "", measuring))
		s.await(stableAt(3))
		before(g)
		release()
		return g
	}
	for name, a := range map[string]app{
		"rollback":              {meta: "annotations: {argocd.argoproj.io/tracking-id: shop}"},
		"rollback-workload-ref": {viaDeployment: true},
	} {
		on(t, name, func(s *scenario) {
			v := cutShortAfterPromotion(s, a, func(*gate) {}).ends(unverified, "AnalysisCutShort", "(checkout:v1) is stable again")
			v.did("promote", "rollback")
			if !a.viaDeployment {
				v.warns("GitOpsManaged", "TemplatesOnly")
				s.check(!mentions("spec.template", "role")(s.rollout()), "the controller's own labels were copied into the template")
			}
			s.check(cluster.Healthy(s.rollout()), "the gate did not wait for the rollback")
			s.check(mentions("spec.containers", "checkout:v1")(s.currentPods()[0]), "the stable pods do not run v1")
		}, v110, v17)
	}
	on(t, "rollback-canary", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith("analysis: "+templates(s.webMetric("errors", 1, endless)), half, pause(1), manualPause)})
		g := s.release(a.at("v2"), "--on-failure", "rollback", "--request-timeout", "1m").await("paused until promoted")
		release := g.hold(isRead)
		s.terminate(s.awaitKind(cluster.AnalysisRun, "", measuring))
		s.awaitKind(cluster.AnalysisRun, "", has("status.phase", "Successful"))
		time.Sleep(4 * time.Second) // only the timestamps will tell it from a normal end
		s.must(s.Promote(checkout))
		s.await(stableAt(2))
		release()
		// Had the restored revision walked the steps, it would stand at the manual pause.
		g.ends(unverified, "AnalysisCutShort", "(checkout:v1) is stable again, as revision 3").acted(2, "rollback")
	}, v110, v17)
	on(t, "no-rollback-to-a-revision-that-was-down", func(s *scenario) {
		// The controller skips the analysis of the fix, since the active Service has never been switched.
		a := app{tag: "unready", strategy: s.blueGreen("prePromotionAnalysis: " + templates(s.webMetric("success-rate", 1, "")))}
		s.apply(a.yaml())
		s.await(revision(1), has("status.updatedReplicas", "2"), func(o *cluster.Object) bool { return !has("status.stableRS", "")(o) })
		s.follow(a.at("v2"), "--on-failure", "rollback").ends(unverified, "AnalysisSkipped", "had no pod available").acted(0, "rollback?")
	}, v110)
	on(t, "rollback-refused", func(s *scenario) {
		cutShortAfterPromotion(s, app{}, func(*gate) {
			old := s.awaitKind(cluster.ReplicaSet, "", revision(1))
			s.must(s.Delete(cluster.ReplicaSet, old.GetName()))
		}).ends(unverified, "AnalysisCutShort", "cannot be known").acted(1, "promote", "rollback?")
	}, v110)
}
