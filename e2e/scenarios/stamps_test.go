package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// stamp sets a pod annotation under a field manager of its own, as a config reloader does.
func (s *scenario) stamp(kind cluster.Kind, name string) {
	s.Helper()
	const patch = `{spec: {template: {metadata: {annotations: {example.com/reloaded: "%d"}}}}}`
	s.must(s.Patch(kind, name, fmt.Sprintf(patch, time.Now().UnixNano())))
}

// setVariable gives the container one env variable, under a field manager of its own.
func (s *scenario) setVariable(b builtin, name string) {
	s.Helper()
	s.must(s.PatchJSON(b.kind, b.id(), `[{op: add, path: /spec/template/spec/containers/0/env, value: [{name: `+name+`, value: a1b2}]}]`))
}

func TestStamps(t *testing.T) {
	t.Parallel()
	for _, kind := range []cluster.Kind{deployment, statefulSet, daemonSet} {
		on(t, "stamp-"+strings.ToLower(string(kind)), func(s *scenario) {
			b := s.install(builtin{kind: kind})
			g := s.watchUpdate(b.at("v2"), "--strict", "--soak", "10s").await("revision 2,")
			s.awaitKind(kind, b.id(), settled)
			s.stamp(kind, b.id())
			v := g.ends(passed, "Completed").pinned(3)
			s.check(v.only().PreviousRevision == 1, "got the previous revision %d, want 1", v.only().PreviousRevision)
		}, v110)
	}
	on(t, "stamp-on-a-bad-release", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		g := s.deploying(s.applying(b.at("missing").yaml()), b.arg(), "--on-failure", "rollback", "--grace", "10s").start()
		g.await("command succeeded").await("revision 2,").keepsWaiting(2 * time.Second)
		s.setVariable(b, "STAKATER_SETTINGS_CONFIGMAP")
		g.ends(failed, "ImagePullFailed", "(worker:v1) is stable again").pinned(3).did("rollback")
		s.holds(b)
	}, v110)
	on(t, "stamp-by-rollout-restart", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		g := s.deploying(s.applying(b.at("v2").yaml()), "-f", s.manifestFile(b.at("v2").yaml()), "--kinds", "all", "--strict", "--soak", "15s")
		restart := s.deploying("kubectl rollout restart "+b.arg(), b.arg()).named("restart")
		g.start().await("command succeeded")
		restart.start().ends(passed, "Completed")
		g.ends(passed, "Completed").pinned(3)
	}, v110)
	on(t, "stamp-during-the-rollback", func(s *scenario) {
		b := s.install(builtin{kind: deployment, tag: "slow-4s"})
		g := s.prepare(append([]string{b.arg(), "--image", "worker:missing", "--request-timeout", "1m"}, rollingBack...)...)
		release := g.hold(isPatch)
		g.start().await("waiting: ")
		s.apply(b.at("missing").yaml())
		g.awaitPatch()
		s.stamp(deployment, b.id())
		release()
		g.ends(failed, "ImagePullFailed", "(worker:slow-4s) is stable again").did("rollback")
	}, v110)
	on(t, "stamp-on-the-restored-template", func(s *scenario) {
		b := s.install(builtin{kind: deployment, tag: "slow-4s", spec: "strategy: {type: Recreate}"})
		g := s.watchUpdate(b.at("missing"), rollingBack...).await("restoring the template")
		s.stamp(deployment, b.id())
		g.ends(failed, "ImagePullFailed", "is stable again, as revision 4").did("rollback")
	}, v110)
	on(t, "stamp-rollout", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, thrice)), pause(3))})
		g := s.follow(a.at("v2"), "--strict").await("analysis running")
		s.stamp(cluster.Rollout, checkout)
		g.ends(passed, "Completed", "1 of 1 check verified").pinned(3)
	}, v110, v17)
	on(t, "stamp-on-a-promoted-rollout", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")))})
		g := s.follow(a.at("v2"), "--soak", "80s", "--on-failure", "rollback").await("soaking for")
		s.measure("success-rate", 0)
		s.stamp(cluster.Rollout, checkout)
		g.ends(failed, "AnalysisFailed", "(checkout:v1) is stable again").did("rollback")
	}, v110)

	notAStamp := func(name string, flags []string, change func(*scenario, builtin)) {
		on(t, name, func(s *scenario) {
			b := s.install(builtin{kind: deployment}).at("unready")
			g := s.watchUpdate(b, append(flags, "--on-failure", "rollback")...).await("revision 2,")
			change(s, b)
			g.ends(superseded, "NewerUpdate").acted(0)
		}, v110)
	}
	notAStamp("same-image-with-another-variable", nil, func(s *scenario, b builtin) { s.setVariable(b, "FEATURE") })
	notAStamp("same-image-with-another-checksum", nil, func(s *scenario, b builtin) {
		s.apply(strings.Replace(b.yaml(), "template: {metadata: {", "template: {metadata: {annotations: {checksum/config: abc}, ", 1))
	})
	notAStamp("stamp-on-a-named-revision", []string{"--revision", "2"}, func(s *scenario, b builtin) { s.stamp(b.kind, b.id()) })
}
