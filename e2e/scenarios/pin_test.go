package scenarios

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestPinning(t *testing.T) {
	t.Parallel()
	on(t, "old-healthy", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 0.2, "")))}).at("v2")
		g := s.gate(checkout, "--image", a.image()).await("expected image checkout:v2, found checkout:v1").keepsWaiting(2 * time.Second)
		s.apply(a.yaml())
		g.ends(failed, "AnalysisFailed").pinned(2)
	}, v110)
	on(t, "old-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 0.2, "")))})
		s.apply(a.at("v2").yaml())
		s.await(aborted)
		s.measure("success-rate", 1)
		a = a.at("v3")
		a.meta = "annotations: {commit: abc123}"
		g := s.gate(checkout, "--annotation", "commit=abc123").await("expected annotation").keepsWaiting(2 * time.Second)
		s.apply(a.yaml())
		g.ends(passed, "Completed").pinned(3)
	}, v110, v17)
	on(t, "template-and-replicas-lowered", func(s *scenario) {
		a := s.deploy(app{replicas: "4", strategy: canary(half, analysis(s.webMetric("success-rate", 0.2, "")))}).at("v2")
		a.replicas = "2"
		blind := s.prepareAs(without(s.leastRole(checkout), "replicasets"), checkout, "--image", a.image()).start().await("waiting: ")
		s.follow(a).named("with-replicasets").beside().ends(failed, "AnalysisFailed").pinned(2)
		blind.ends(failed, "AnalysisFailed").pinned(2)
	}, v110, v17)
	on(t, "limits-and-replicas-raised", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 0.2, "")))})
		a.replicas, a.container = "4", "resources: {limits: {memory: 1Gi}}"
		g := s.prepareAs(s.leastRole(), "-f", "-")
		g.stdin = a.yaml()
		g.start().await("resources.limits.memory")
		s.apply(a.yaml())
		g.ends(failed, "AnalysisFailed").pinned(2)
	}, v110, v17)
	for name, replicas := range map[string]string{"held-and-scaled-down": "1", "held-and-scaled-up": "3"} {
		on(t, name, func(s *scenario) {
			a := s.deploy(app{spec: "paused: false", strategy: canary(half)})
			a.spec = "paused: true"
			s.apply(a.yaml())
			s.await(has("status.phase", "Paused"))
			a.replicas, a.container = replicas, "resources: {limits: {memory: 1Gi}}"
			s.apply(a.yaml())
			g := s.gate(checkout).await("on hold").keepsWaiting(4 * time.Second)
			s.gate(checkout, "--on-pause", "pass").named("on-pause-pass").ends(atPause, "OnHold")
			s.must(s.Patch(cluster.Rollout, checkout, "{spec: {paused: false}}"))
			g.ends(passed, "Completed").pinned(2)
		}, v17)
	}
	on(t, "fix-after-promote-full", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")))})
		s.apply(a.at("unready").yaml())
		s.await(revision(2), has("status.updatedReplicas", "1"))
		s.must(s.PromoteFull(checkout))
		s.follow(a.at("v3")).ends(passed, "Completed").pinned(3).metrics("success-rate=passed")
	}, v110)
	on(t, "never-synced", func(s *scenario) {
		s.deploy(app{})
		s.gate(checkout, "--image", "checkout:1", "--sync-timeout", "2s").
			ends(timedOut, "UpdateNotSynced", "expected image checkout:1, found checkout:v1").warns("NearMiss")
		s.gate("ghost", "--sync-timeout", "1s").named("no-such-rollout").ends(timedOut, "UpdateNotSynced", `no Rollout "ghost"`)
	}, v110)
	on(t, "invalid-spec-heals", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		a.strategy = canary(analysis("late"))
		g := s.release(a).beside().await("the spec is invalid")
		s.webMetric("late", 1, "")
		s.must(s.Patch(cluster.Rollout, checkout, `{metadata: {annotations: {poke: "1"}}}`)) // or it takes 20 s
		g.ends(passed, "Completed").pinned(2).warns("InvalidSpec")
	}, v110)
	on(t, "invalid-spec", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		a.strategy = canary(analysis("absent"))
		s.release(a, "--grace", "2s", "--on-failure", "abort").beside().ends(failed, "InvalidSpec", "absent", "not found").acted(0, "abort?")
	}, v110, v17)
	on(t, "replicaset-refused", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		s.quota("count/replicasets.apps", "1")
		s.release(a, "--progress-deadline", "4s").ends(stalled, "ReplicaSetCreateError", "exceeded quota")
	}, v110)
	on(t, "retry-after-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("first", 1, "")), analysis(s.webMetric("second", 0, "")))}).at("v2")
		s.release(a).ends(failed, "AnalysisFailed", "rollout-gate retry checkout")
		s.measure("second", 1)
		s.release(a).named("applied-again").beside().
			ends(failed, "AnalysisFailed", "deploying the same version again does nothing").reached(3, 50)
		g := s.prepare(checkout).named("retried")
		s.must(s.Retry(checkout))
		g.start().beside().ends(passed, "Completed").pinned(2).metrics("first=passed", "second=passed").warns("NotProven")
	}, v110, v17)
	on(t, "manual-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, lengthy)))})
		g := s.release(a.at("v2")).beside().await("analysis running")
		s.must(s.Abort(checkout))
		g.ends(failed, "Aborted", "retry").reached(2, 50)
	}, v110, v17)
	on(t, "newer-update", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, lengthy)))})
		g := s.release(a.at("v2"), "--on-failure", "rollback").await("analysis running")
		s.apply(a.at("v3").yaml())
		g.ends(superseded, "NewerUpdate", "revision 3 (checkout:v3)").pinned(2).acted(0)
		s.gate(checkout, "--revision", "2").named("late").ends(superseded, "NewerUpdate", "revision 3")
	}, v110, v17)
	on(t, "scaled-mid-update", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)}).at("v2")
		g := s.release(a).beside().await("paused until promoted")
		s.must(s.Patch(cluster.Rollout, checkout, "{spec: {replicas: 4}}"))
		s.await(has("status.availableReplicas", "4"))
		s.must(s.Promote(checkout))
		g.ends(passed, "Completed").pinned(2)
	}, v110)
	on(t, "deleted", func(s *scenario) {
		g := s.release(s.deploy(app{strategy: canary(manualPause)}).at("v2")).beside().await("paused until promoted")
		s.must(s.Delete(cluster.Rollout, checkout))
		g.ends(failed, "RolloutDeleted")
	}, v110)
	on(t, "recreated", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)}).at("v2")
		g := s.release(a).await("paused until promoted")
		s.must(s.Delete(cluster.Rollout, checkout))
		s.apply(a.yaml())
		g.ends(superseded, "Recreated")
	}, v110)
}
