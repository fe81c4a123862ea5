package scenarios

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// fromPowerShell returns text as PowerShell's > saves it: CRLF, UTF-16 and a byte order mark.
func fromPowerShell(text string) []byte {
	var saved []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
		saved = binary.LittleEndian.AppendUint16(saved, unit)
	}
	return saved
}

// TestFiftyRollouts runs alone: it keeps both cores busy.
func TestFiftyRollouts(t *testing.T) {
	on(t, "fifty", func(s *scenario) {
		outcomes := []struct{ tag, strategy, reason string }{
			{"v2", canary(half, analysis(s.webMetric("good", 1, ""))), "Completed"},
			{"v2", canary(analysis(s.webMetric("bad", 0, ""))), "AnalysisFailed"},
			{"missing", canary(half), "ImagePullFailed"},
			{"v2", canary(manualPause), "AwaitingPromotion"},
			{"v2", canary(analysis(s.webMetric("vague", 0.7, unsure))), "AnalysisInconclusive"},
		}
		var before, after []app
		want := map[string]string{}
		for i := range 50 {
			o := outcomes[i%len(outcomes)]
			a := app{name: fmt.Sprintf("app-%02d", i), replicas: "1", strategy: o.strategy, meta: "labels: {release: shop}"}
			before, after, want[a.name] = append(before, a), append(after, a.at(o.tag)), o.reason
		}
		s.apply(manifests(before...))
		for _, a := range before {
			s.awaitNamed(a.name, cluster.Healthy)
		}
		flags := []string{"--on-pause", "exit", "--on-failure", "abort", "--grace", "2s"}
		g := s.prepareAs(s.leastRole(flags...), append([]string{"-f", "-"}, flags...)...)
		g.stdin = manifests(after...)
		g.start().await("waiting: ")
		s.apply(g.stdin)
		g.ends(failed, "AnalysisFailed").reasons(want)

		for _, write := range g.patches() {
			reason := want[filepath.Base(filepath.Dir(write.Path))]
			s.check(reason == "ImagePullFailed" || reason == "AnalysisInconclusive", "%s was written to", write.Path)
		}
		s.check(len(g.patches()) == 20, "got %d aborts, want 20", len(g.patches()))
		var watches []string
		for _, r := range g.proxy.Requests() {
			if r.IsWatch() {
				watches = append(watches, r.Path+r.Query.Get("fieldSelector")+r.Query.Get("labelSelector"))
			}
		}
		slices.Sort(watches)
		s.check(len(slices.Compact(watches)) <= 6, "the watches are not shared: %q", slices.Compact(watches))
		s.gate("-l", "release=shop", "--on-pause", "exit").named("by-label").ends(failed, "AnalysisFailed")
	}, v110)
}

func TestManyRollouts(t *testing.T) {
	t.Parallel()
	on(t, "several-names", func(s *scenario) {
		web, worker := s.deploy(app{name: "web"}), s.deploy(app{name: "worker", viaDeployment: true})
		s.deploy(app{name: "cache"})
		g := s.gate("web", "worker", "cache", "--image", "web:v2", "--image", "worker:missing", "--grace", "2s").await("expected image web:v2")
		s.apply(manifests(web.at("v2"), worker.at("missing")))
		g.ends(failed, "ImagePullFailed").reasons(map[string]string{"web": "Completed", "worker": "ImagePullFailed", "cache": "AlreadyStable"})
		s.gate("web", "cache", "--image", "web:v2", "--image", "typo:v2", "--sync-timeout", "2s").named("image-fits-none").
			ends(timedOut, "UpdateNotSynced", "no Rollout uses the repository of the expected image typo:v2").
			reasons(map[string]string{"web": "Completed", "cache": "AlreadyStable"})
		broken := s.prepareAs(nil, "-f", "-").named("bad-manifest")
		broken.stdin = "kind: Rollout\n  spec: {}"
		broken.start().ends(errored, "BadManifest", "standard input: line 2")
		s.gate("-l", "team=none").named("selector-matches-none").ends(errored, "NoRollouts", "team=none")
	}, v110)
	on(t, "image-changes-repository", func(s *scenario) {
		s.deploy(app{name: "web"})
		s.deploy(app{name: "worker"})
		g := s.gate("web", "worker", "--image", "renamed:missing", "--grace", "2s").await("waiting for one that does").keepsWaiting(time.Second)
		s.setImage("worker", "renamed:missing")
		g.ends(failed, "ImagePullFailed").reasons(map[string]string{"web": "AlreadyStable", "worker": "ImagePullFailed"})
	}, v110)
	on(t, "images-change-repository-in-turn", func(s *scenario) {
		s.deploy(app{name: "web", strategy: canary(manualPause)})
		s.deploy(app{name: "worker"})
		g := s.gate("web", "worker", "--image", "renamed:v2").await("waiting for one that does")
		s.setImage("web", "renamed:v2")
		g.await("worker  passed")
		s.setImage("worker", "renamed:v2")
		g.await("worker  revision 2")
		s.awaitNamed("web", paused)
		s.must(s.Promote("web"))
		g.ends(passed, "Completed").reasons(map[string]string{"web": "Completed", "worker": "Completed"})
	}, v110)
	on(t, "manifests", func(s *scenario) {
		const resources = ", resources: {requests: {cpu: 0.5, memory: 1024Mi}}"
		apps := []app{{name: "web"}, {name: "worker", viaDeployment: true}}
		withLevel := func(level string) string {
			for i := range apps {
				apps[i].container = "env: [{name: LEVEL, value: " + level + "}, {name: BLANK, value: ''}]" + resources
			}
			return manifests(apps...)
		}
		s.apply(withLevel("info"))
		s.awaitNamed("web", cluster.Healthy)
		s.awaitNamed("worker", cluster.Healthy)
		folder := s.TempDir()
		s.must(os.WriteFile(filepath.Join(folder, "apps.yaml"), fromPowerShell("# rendered\n---\n---\n"+withLevel("debug")), 0o600))
		s.must(os.WriteFile(filepath.Join(folder, "service.json"), []byte(`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}`), 0o600))
		g := s.gate("-f", folder).await("not gated: Service").await("env[LEVEL].value").keepsWaiting(2 * time.Second)
		s.apply(withLevel("debug"))
		v := g.ends(passed, "Completed").reasons(map[string]string{"web": "Completed", "worker": "Completed"})
		s.check(v.Rollouts[0].Revision == 2 && v.Rollouts[1].Revision == 2, "the old revision was passed")
	}, v110)

	// Every Rollout here has the sidecar, so each holds an expected image from the start.
	const sidecar = "initContainers: [{name: proxy, image: 'proxy:v1'}]"
	on(t, "images-in-turn-beside-a-sidecar", func(s *scenario) {
		s.deploy(app{name: "web", pod: sidecar, strategy: canary(manualPause)})
		s.deploy(app{name: "worker", pod: sidecar, strategy: canary(analysis(s.webMetric("success-rate", 0, "")))})
		g := s.gate("web", "worker", "--image", "renamed:v2", "--image", "proxy:v1").await("waiting for one that does")
		s.setImage("web", "renamed:v2")
		g.await("worker  passed")
		s.setImage("worker", "renamed:v2")
		g.await("worker  failed")
		s.awaitNamed("web", paused)
		s.must(s.Promote("web"))
		g.ends(failed, "AnalysisFailed").reasons(map[string]string{"web": "Completed", "worker": "AnalysisFailed"})
	}, v110)
	on(t, "no-write-while-an-image-fits-none", func(s *scenario) {
		s.deploy(app{name: "web"})
		s.apply(s.deploy(app{pod: sidecar, strategy: canary(manualPause)}).at("unapproved").yaml())
		s.await(paused)
		g := s.gate(checkout, "web", "--image", "proxy:v1", "--image", "typo:v3", "--on-pause", "promote", "--sync-timeout", "2s")
		g.ends(timedOut, "UpdateNotSynced", "typo:v3").reasons(map[string]string{checkout: "AwaitingPromotion", "web": "AlreadyStable"})
		s.check(len(g.patches()) == 0, "somebody else's update was promoted")
	}, v110)
	on(t, "manifest-changes-that-add-no-value", func(s *scenario) {
		a := s.deploy(app{pod: "volumes: [{name: cache, hostPath: {path: /cache}}]", container: "env: [{name: URL, value: $(HOST)/x}, {name: HOST, value: db}]"})
		a.pod, a.container = "volumes: [{name: cache, emptyDir: {}}]", "env: [{name: HOST, value: db}, {name: URL, value: $(HOST)/x}]"
		g := s.prepareAs(s.leastRole(), "-f", "-")
		g.stdin = a.yaml()
		g.start().await("volumes[cache].emptyDir").await("the order of spec.containers[app].env")
		s.apply(a.yaml())
		g.ends(passed, "Completed").pinned(2)
	}, v110, v17)
}
