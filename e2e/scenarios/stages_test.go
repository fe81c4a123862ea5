package scenarios

import (
	"slices"
	"strings"
	"testing"
)

func TestRollbackOfStages(t *testing.T) {
	t.Parallel()
	on(t, "rollback-mixed-release", func(s *scenario) {
		web := s.deploy(app{meta: shopLabel, strategy: canary(half, manualPause)})
		// With three revisions, only the list says which one was good.
		worker := s.install(s.install(builtin{kind: deployment, meta: shopLabel, tag: "v0"}).at("v1"))
		added := builtin{kind: deployment, name: "added", meta: shopLabel}
		release := s.applying(web.at("v2").yaml(), worker.at("v2").yaml(), added.yaml())
		stage := s.deploying(release, slices.Concat(wholeShop, []string{"--until", "weight=50"})...).start().ends(passed, "TargetReached")

		// A run with no Helm release ignores Helm's entries.
		lists := []string{"--revision", stage.output("REVISIONS") + ",helm/shop=7", "--to-revision", stage.output("PREVIOUS_REVISIONS") + ",helm/shop=6"}
		for _, situation := range []string{"back", "back-again"} {
			s.command("rollback", slices.Concat(wholeShop, lists)...).named(situation).start().ends(passed, "Restored").
				reasons(map[string]string{checkout: "Restored", "worker": "Restored", "added": "LeftAlone"})
		}
		s.await(stableAt(3), mentions("spec.template", web.image()))
		s.holds(worker)
	}, v110)
	on(t, "advised-rollback-is-pasted", func(s *scenario) {
		web, worker := s.deploy(app{strategy: canary(half, manualPause)}), s.install(builtin{kind: deployment})
		release := s.applying(web.at("v2").yaml(), worker.at("missing").yaml())
		v := s.deploying(release, checkout, worker.arg(), "--together", "--grace", "2s").start().ends(failed, "ImagePullFailed")
		advice := strings.Fields(strings.Split(v.Next, "`")[1])
		s.check(slices.Contains(advice, "--context"), "the advice %q names no context", v.Next)
		s.command(advice[1], advice[2:]...).named("pasted").start().ends(passed, "Restored")
		s.await(stableAt(3), mentions("spec.template", web.image()))
		s.holds(worker)
	}, v110)
	on(t, "on-failure-to-revision", func(s *scenario) {
		first := s.install(builtin{kind: deployment})
		s.install(first.at("v2"))
		s.watchUpdate(first.at("missing"), slices.Concat(rollingBack, []string{"--to-revision", "deployment/worker=1"})...).
			ends(failed, "ImagePullFailed").did("rollback")
		s.holds(first)
	}, v110)
}
