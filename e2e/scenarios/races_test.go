package scenarios

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestRaces(t *testing.T) {
	t.Parallel()
	on(t, "two-gates-promote", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause, analysis(s.webMetric("first", 1, thrice)), manualPause, manualPause, analysis(s.webMetric("second", 1, thrice)))})
		s.apply(a.at("v2").yaml())
		// Both decide on the same version before either write goes through.
		var gates []*gate
		var releases []func()
		for range 2 {
			g := s.prepare(checkout, "--revision", "2", "--on-pause", "promote", "--request-timeout", "1m")
			gates, releases = append(gates, g), append(releases, g.hold(isPatch))
		}
		gates[1].named("loses-the-race")
		for _, g := range gates {
			g.start().awaitPatch()
		}
		releases[0]()
		s.awaitKind(cluster.AnalysisRun, "", measuring)
		releases[1]()
		for _, g := range gates {
			g.ends(passed, "Completed").metrics("first=passed", "second=passed").warns()
		}
		writes := len(gates[0].patches()) + len(gates[1].patches())
		s.check(writes == 3, "got %d promotes for 3 pauses", writes)
	}, v110, v17)
	on(t, "newer-update-before-promote", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)})
		g := s.prepare(checkout, "--revision", "2", "--on-pause", "promote", "--request-timeout", "1m")
		release := g.hold(isPatch)
		s.apply(a.at("v2").yaml())
		g.start().awaitPatch()
		first := s.rollout()
		s.apply(a.at("v3").yaml())
		s.await(paused, func(o *cluster.Object) bool {
			return !has("status.currentPodHash", cluster.Field(first, "status", "currentPodHash"))(o)
		})
		release()
		g.ends(superseded, "NewerUpdate").acted(0)
		s.check(paused(s.rollout()), "the newer update was promoted")
	}, v110)
	on(t, "newer-update-before-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)})
		g := s.prepare(checkout, "--revision", "2", "--on-failure", "abort", "--grace", "1s", "--request-timeout", "1m")
		release := g.hold(isPatch)
		s.apply(a.at("missing").yaml())
		g.start().awaitPatch()
		s.apply(a.at("v3").yaml())
		s.await(revision(3), paused)
		release()
		g.ends(failed, "ImagePullFailed", "left untouched").acted(0, "abort?")
		s.check(has("status.abort", "")(s.rollout()), "the newer update was aborted")
	}, v110)
	on(t, "promoted-before-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(analysis(s.webMetric("success-rate", 0.7, unsure)), manualPause)})
		g := s.prepare(checkout, "--revision", "2", "--on-pause", "exit", "--on-failure", "abort", "--request-timeout", "1m")
		release := g.hold(isPatch)
		s.apply(a.at("v2").yaml())
		g.start().awaitPatch()
		s.must(s.Promote(checkout))
		release()
		g.ends(unverified, "AnalysisInconclusive", "does not overrule").acted(0, "abort?")
	}, v110)
	on(t, "killed-after-promote", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause, analysis(s.webMetric("success-rate", 1, "count: 5, interval: 1s")), manualPause)})
		s.release(a.at("v2"), promoting...).await("promoted past").kill()
		s.release(a.at("v2"), promoting...).named("run-again").ends(passed, "Completed").metrics("success-rate=passed").acted(1, "promote")
	}, v110)
	on(t, "killed-after-abort", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("unready")
		flags := append([]string{"--progress-deadline", "4s"}, aborting...)
		s.release(a, flags...).await("aborting revision 2").kill()
		s.release(a, flags...).named("run-again").ends(stalled, "PodsNotReady", "an earlier run of the gate").acted(0, "abort")
		// The note goes with the abort that it was made for.
		s.must(s.Retry(checkout))
		s.await(func(o *cluster.Object) bool { return !aborted(o) })
		s.must(s.Abort(checkout))
		v := s.gate(checkout).named("then-aborted-by-hand").ends(failed, "Aborted")
		s.check(!strings.Contains(v.Message, "earlier run"), "a person's abort was put down to the gate")
	}, v110, v17)
}
