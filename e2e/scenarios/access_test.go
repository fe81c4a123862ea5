package scenarios

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	oneRollout := []rbacv1.PolicyRule{{APIGroups: []string{"argoproj.io"}, Resources: []string{"rollouts"}, ResourceNames: []string{checkout}, Verbs: []string{"get", "list", "watch"}}}
	on(t, "one-rollout-only", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, pause(5))}).at("v2")
		g := s.prepareAs(oneRollout, checkout, "--image", a.image())
		s.apply(a.yaml())
		g.start().ends(passed, "Completed", "replicasets").warns("MissingAccess", "MissingAccess", "MissingAccess")
		s.await(stableAt(2))
		s.prepareAs(oneRollout, checkout, "--image", "checkout:v2").named("late").start().ends(passed, "Completed").warns("MissingAccess", "MissingAccess")
	}, v110)
	on(t, "access-errors", func(s *scenario) {
		s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 1, "")))})
		s.deploy(app{name: "indirect", viaDeployment: true})
		s.prepareAs(s.leastRole(), "chekout").start().ends(errored, "RolloutNotFound", "did you mean checkout?")
		s.prepareAs(nil, checkout).named("no-rights").start().ends(errored, "Forbidden", `cannot list resource "rollouts"`, "rollout-gate rbac")
		s.prepareAs(oneRollout, checkout).named("runs-unreadable").start().ends(errored, "Forbidden", "cannot be audited", "analysisruns")
		s.prepareAs(oneRollout, checkout, "--on-unverified", "warn").named("runs-unreadable-warn").start().ends(passed, "AlreadyStable", "analysis is not audited")
		s.prepareAs(without(s.leastRole(), "deployments"), "indirect", "--image", "indirect:v2").named("deployment-unreadable").start().ends(errored, "Forbidden", "expectation cannot be checked")
		s.prepareAs(s.leastRole(), checkout, "--on-failure", "abort").named("cannot-abort").start().ends(errored, "Forbidden", "may not patch rollouts/status")
		s.prepareAs(s.leastRole("--on-failure", "rollback"), "indirect", "--on-failure", "rollback").named("cannot-roll-back").start().
			ends(errored, "Forbidden", `may not patch deployments "indirect-pods"`)
		stranger := s.prepare(checkout).named("bad-token")
		stranger.access.Token = "not-a-valid-token"
		stranger.start().ends(errored, "Unauthorized")
	}, v110)
}
