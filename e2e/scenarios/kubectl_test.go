package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// folder saves files under their paths, and returns the folder.
func (s *scenario) folder(files map[string]string) string {
	s.Helper()
	dir := s.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		s.must(os.MkdirAll(filepath.Dir(path), 0o755))
		s.must(os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func (s *scenario) gatingApply(args ...string) *gate {
	s.Helper()
	return s.gating(applyRights, s.kubectl(append([]string{"apply", "--validate=false"}, args...)...))
}

func (v verdict) warnsOfRun(reason string, want bool) {
	v.Helper()
	v.check(strings.Contains(v.read("result.json"), `"`+reason+`"`) == want, "want the warning %s: %t", reason, want)
}

func TestKubectlApply(t *testing.T) {
	t.Parallel()
	worker := builtin{kind: deployment, meta: shopLabel, container: readsSettings("settings")}
	for _, mode := range applyModes {
		on(t, "kubectl-install-"+mode.name, func(s *scenario) {
			command := mode.command(s, shopV1.documents()...)
			s.gating(applyRights, command).start().ends(passed, "Completed").
				kinds(map[string]string{"rollout/checkout": "Completed", "deployment/worker": "Completed"})
			s.gating(applyRights, command).named("again").start().ends(passed, "Completed").warnsOfRun("ConfigUntried", false)
		}, v110)
	}
	on(t, "kubectl-from-stdin", func(s *scenario) {
		g := s.gatingApply("-f", "-")
		g.stdin = "\ufeff" + strings.ReplaceAll(builtin{kind: deployment, tag: "missing"}.yaml(), "\n", "\r\n")
		g.start().ends(failed, "ImagePullFailed", "worker:missing")
	}, v110)
	on(t, "kubectl-chooses-the-objects", func(s *scenario) {
		dir := s.folder(map[string]string{
			"a/worker.yaml":   worker.yaml() + "---\n" + settingsOf("settings", "mode: one"),
			"a/b/broken.yaml": builtin{kind: deployment, name: "broken", tag: "missing"}.yaml(),
		})
		s.gatingApply("-Rf", dir, "-l", "part-of=shop").start().ends(passed, "Completed").
			kinds(map[string]string{"deployment/worker": "Completed"})
	}, v110)
	on(t, "kubectl-kustomize", func(s *scenario) {
		dir := s.folder(map[string]string{
			"worker.yaml": worker.yaml(),
			"kustomization.yaml": "resources: [worker.yaml]\nnamePrefix: eu-\nimages: [{name: worker, newTag: v7}]\n" +
				"configMapGenerator: [{name: settings, literals: [mode=one]}]\n",
		})
		s.gatingApply("-k", dir).start().ends(passed, "Completed").recorded("worker:v7").
			kinds(map[string]string{"deployment/eu-worker": "Completed"})
	}, v110)
	on(t, "kubectl-config-untried", func(s *scenario) {
		release := func(b builtin, mode string) *gate {
			return s.gating(applyRights, clientSideApply.command(s, settingsOf("settings", "mode: "+mode), b.yaml())).named(mode).start()
		}
		release(worker, "one").ends(passed, "Completed").warnsOfRun("ConfigUntried", false)
		release(worker, "two").ends(passed, "Completed", "ConfigMap settings changed, and the change is untried")
		release(worker.at("v2"), "three").ends(passed, "Completed").warnsOfRun("ConfigUntried", false)
	}, v110)
	on(t, "kubectl-prints-secrets", func(s *scenario) {
		keys := func(value string) string {
			return `{apiVersion: v1, kind: Secret, metadata: {name: keys}, immutable: true, stringData: {a: "` + value + `"}}` + "\n"
		}
		first := append(clientSideApply.command(s, keys("old-4be1c9"), builtin{kind: deployment}.yaml()), "-o", "yaml")
		v := s.gating(applyRights, first).start().ends(passed, "Completed")
		s.check(strings.Contains(v.stderr.String(), "stringData"), "kubectl did not print the Secret")
		v.hides("old-4be1c9", "b2xkLTRiZTFjOQ")
		// Under -v kubectl quotes its patch, in which the manifest is escaped once more.
		second := clientSideApply.command(s, keys(`new<77d0a2\"5e91f4`), builtin{kind: deployment}.yaml())
		s.gating(applyRights, append(second, "-v", "8")).named("refused").start().ends(failed, "DeployFailed").
			hides("old-4be1c9", "b2xkLTRiZTFjOQ", "77d0a2", "5e91f4")
	}, v110)
	on(t, "kubectl-conflict", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		s.gating(applyRights, serverSideApply.command(s, b.at("v2").yaml()), rollingBack...).start().
			ends(failed, "DeployFailed", `exited with code 1: error: Apply failed with 1 conflict: conflict with "e2e"`,
				"give kubectl --force-conflicts")
		s.hasField(deployment, "worker", "metadata.generation", "1")
	}, v110)
	on(t, "kubectl-bad-input", func(s *scenario) {
		for name, c := range map[string]struct{ text, cause string }{
			"no-kind":   {"apiVersion: v1\nstringData: {a: hunter-5512}\n", "'Kind' is missing"},
			"anchor":    {"apiVersion: v1\nkind: Secret\nstringData:\n  a: *hunter-5512\n", "unknown anchor"},
			"template":  {"apiVersion: v1\nkind: Secret\nstringData:\n  a: {{hunter-5512}}\n", "invalid map key"},
			"no-name":   {"apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: a}\n", "no metadata.name"},
			"needs-crd": {"apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n", "apply CRDs"},
		} {
			g := s.gatingApply("-f", s.manifestFile(worker.yaml(), c.text)).named(name).start()
			s.eventually("the gate to exit", func() bool { return !g.running() })
			log := g.stderr.String() + g.stdout.String()
			ok := g.cmd.ProcessState.ExitCode() == errored && strings.Contains(log, "BadManifest") && strings.Contains(log, c.cause)
			s.check(ok && !strings.Contains(log, "hunter-5512"), "%s gave exit %d and %s", name, g.cmd.ProcessState.ExitCode(), log)
			s.check(!g.sent(func(r faultproxy.Request) bool { return r.Method != "GET" }), "%s: something was written", name)
		}
		applied, err := s.List(cluster.Deployment, "")
		s.check(err == nil && len(applied) == 0, "the good part of a bad file was applied")
	}, v110)
}
