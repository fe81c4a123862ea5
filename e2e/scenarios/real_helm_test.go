//go:build real

package scenarios

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// helm installs or upgrades examples/chart.
func (s *scenario) helm(tag string, flags ...string) error {
	s.Helper()
	root, err := tools.Root()
	s.must(err)
	for _, name := range []string{"web", "worker", "migrate"} {
		s.push(s.repository() + name + ":" + tag)
	}
	_, err = s.client(tools.Helm, append([]string{"upgrade", "--install", "shop", filepath.Join(root, "examples", "chart"),
		"--set", "registry=" + strings.TrimSuffix(s.repository(), "/") + ",tag=" + tag + ",web.replicas=1", "--set-json", `migrate.command=["true"]`}, flags...)...)
	return err
}

// gateHelmRelease gates what Helm has applied, hooks included, through -f.
func (s *scenario) gateHelmRelease() *gate {
	s.Helper()
	var documents []string
	for _, part := range []string{"manifest", "hooks"} {
		text, err := s.client(tools.Helm, "get", part, "shop")
		s.must(err)
		documents = append(documents, text)
	}
	return s.gate("-f", s.manifestFile(documents...), "--strict", "--grace", "5s")
}

func TestRealHelm(t *testing.T) {
	t.Parallel()
	const clientSide = "--server-side=false"
	onRealNode(t, "helm-chart", func(s *scenario) {
		want := map[string]string{"rollout/web": "Completed", "deployment/worker": "Completed", "job/migrate": "Completed"}
		s.must(s.helm("v1", clientSide))
		s.gateHelmRelease().named("install").ends(passed, "Completed").kinds(want)
		s.must(s.helm("v2", clientSide, "--set", "worker.tag=absent"))
		want["deployment/worker"] = "ImagePullFailed"
		s.gateHelmRelease().named("worker-broken").ends(failed, "ImagePullFailed", "worker:absent").kinds(want)
	})
	// These are why docs/helm.md advises --server-side=false, and not --wait.
	onRealNode(t, "helm-defaults", func(s *scenario) {
		s.must(s.helm("v1"))
		s.gateHelmRelease().ends(passed, "Completed")
		err := s.helm("v2")
		s.check(err != nil && strings.Contains(err.Error(), "conflict"), "a server-side upgrade gave %v, want a conflict with the controller", err)
	})
	onRealNode(t, "helm-wait", func(s *scenario) {
		s.must(s.helm("v1", clientSide))
		s.gateHelmRelease().ends(passed, "Completed")
		err := s.helm("v1", clientSide, "--no-hooks", "--wait", "--timeout", "10s")
		s.check(err != nil && strings.Contains(err.Error(), "Rollout"), "--wait on a healthy Rollout gave %v, want a timeout", err)
	})
}
