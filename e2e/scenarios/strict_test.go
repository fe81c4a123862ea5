package scenarios

import (
	"os/exec"
	"strings"
	"testing"
)

func TestStrictSettings(t *testing.T) {
	t.Parallel()
	on(t, "revision-lost", func(s *scenario) {
		const cause = "ROLLOUT_GATE_REVISION is set but empty"
		s.apply(s.deploy(app{strategy: canary(half, manualPause)}).at("v2").yaml())
		s.await(paused)
		stage := func(situation string, env ...string) *gate {
			g := s.prepare(checkout, "--on-pause", "promote").named(situation)
			g.env = append(env, "ROLLOUT_GATE_REVISION=")
			return g.start()
		}
		refused := stage("strict", "ROLLOUT_GATE_STRICT=true").ends(errored, "BadUsage", cause)
		s.check(len(refused.proxy.Requests()) == 0 && paused(s.rollout()), "the gate went to the cluster")

		v := stage("lenient").ends(passed, "Completed", cause).acted(1, "promote")
		s.check(strings.Contains(v.read("gate.env"), "EmptySetting"), "the dotenv report lacks the warning")
		replayed, err := exec.Command(gateBinary, "replay", v.file("recording.jsonl")).Output()
		s.check(err == nil && strings.Contains(string(replayed), cause), "the replay lacks the warning: %v\n%s", err, replayed)
	}, v110)
	on(t, "strict-pass", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")))})
		s.follow(a.at("v2"), "--strict").ends(passed, "Completed").warns().recorded(`"strict":["true"]`)
		s.gate(checkout, "--strict").named("no-expectation").ends(errored, "BadUsage", "which update you mean")
	}, v110)
}

func TestMissingNamespace(t *testing.T) {
	t.Parallel()
	// No Role can be in a namespace that does not exist, so these gates get rights to the whole cluster.
	elsewhere := func(s *scenario, args ...string) *gate {
		g := s.prepare(append([]string{checkout, "-n", s.name + "-later"}, args...)...)
		g.access.Token = s.Admin().Token
		return g
	}
	on(t, "namespace-comes-late", func(s *scenario) {
		const cause = `the namespace "namespace-comes-late-later" does not exist`
		elsewhere(s).named("not-awaited").start().ends(errored, "RolloutNotFound", cause)
		g := elsewhere(s, "--image", "checkout:v1").start().await("warning  " + cause)
		later, err := s.cluster.Namespace(s.name + "-later")
		s.must(err)
		s.must(later.Apply(app{}.yaml()))
		g.ends(passed, "Completed").warns("NamespaceNotFound")
	}, v110)
	on(t, "namespace-unreadable", func(s *scenario) {
		g := elsewhere(s, "--image", "checkout:v1", "--sync-timeout", "2s")
		g.forbid("/api/v1/namespaces/" + s.name + "-later")
		g.start().ends(timedOut, "UpdateNotSynced", `there is no Rollout "checkout"`).warns()
	}, v110)
}
