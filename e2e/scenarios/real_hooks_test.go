//go:build real

package scenarios

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// upgradeWith installs or upgrades the release shop, from a chart of these workloads.
func (s *scenario) upgradeWith(worker, hook builtin) error {
	s.Helper()
	chart := s.TempDir()
	s.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, content := range map[string]string{
		"Chart.yaml":            "{apiVersion: v2, name: shop, version: 1.0.0}",
		"templates/worker.yaml": s.asBlockYAML(worker),
		"templates/hook.yaml":   s.asBlockYAML(hook),
	} {
		s.must(os.WriteFile(filepath.Join(chart, name), []byte(content), 0o600))
	}
	_, err := s.client(tools.Helm, "upgrade", "--install", "shop", chart)
	return err
}

// asBlockYAML is for Helm, which takes a document that starts with a brace for JSON.
func (s *scenario) asBlockYAML(b builtin) string {
	s.Helper()
	var fields map[string]any
	s.must(yaml.Unmarshal([]byte(b.yaml()), &fields))
	text, err := yaml.Marshal(fields)
	s.must(err)
	return string(text)
}

func TestRealInstallHooks(t *testing.T) {
	t.Parallel()
	onRealNode(t, "install-hook-failed-once", func(s *scenario) {
		worker := s.real(builtin{kind: deployment})
		seed := s.real(builtin{
			kind: job, name: "seed", meta: "annotations: {helm.sh/hook: post-install}", spec: "backoffLimit: 0",
			container: shell("echo no seed data; exit 1"),
		})
		s.check(s.upgradeWith(worker, seed) != nil, "the install succeeded")
		s.gateHelmRelease().named("install").ends(failed, "JobFailed", "no seed data")
		time.Sleep(1100 * time.Millisecond) // timestamps hold whole seconds
		s.must(s.upgradeWith(worker.at("v2"), seed))
		s.gateHelmRelease().named("upgrade").ends(passed, "Completed").leftOut(seed)
	})
}
