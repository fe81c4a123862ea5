//go:build real

package scenarios

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

func TestRealSoak(t *testing.T) {
	t.Parallel()
	onRealNode(t, "soak-passes", func(s *scenario) {
		a := s.deploy(s.pushed(app{replicas: "1", container: probed}))
		g := s.release(a.at("v2"), "--strict", "--soak", "15s")
		began := time.Now()
		g.ends(passed, "Completed", "stayed available for 15s")
		s.check(g.exitedAt.Sub(began) >= 15*time.Second, "it passed after %s", g.exitedAt.Sub(began))
	})
	onRealNode(t, "soak-fails", func(s *scenario) {
		a := s.deploy(s.pushed(app{replicas: "1", strategy: canary(half)}))
		bad := a.at("v2")
		bad.container = shell("echo out of connections; sleep 12; exit 1")
		s.deploying(s.applying(bad.yaml()), checkout, "--strict", "--soak", "90s", "--on-failure", "rollback").start().
			ends(failed, "SoakFailed", "crashed 2 times", "out of connections", "checkout:v1) is stable again").did("rollback")
		s.await(stableAt(3), mentions("spec.template", a.image()))
	})
}

// TestRealDeploy runs helm under wait --deploy, on examples/chart.
func TestRealDeploy(t *testing.T) {
	t.Parallel()
	onRealNode(t, "deploy-with-helm", func(s *scenario) {
		root, err := tools.Root()
		s.must(err)
		release := func(name, tag, migration string) *gate {
			for _, image := range []string{"web", "worker", "migrate"} {
				s.push(s.repository() + image + ":" + tag)
			}
			helm := fmt.Sprintf(`helm upgrade --install shop %s --set registry=%s,tag=%s,web.replicas=1 --set-json 'migrate.command=["sh","-c",%q]' --server-side=false`,
				filepath.Join(root, "examples", "chart"), strings.TrimSuffix(s.repository(), "/"), tag, migration)
			return s.deploying(helm, "-l", "app=shop", "--image", s.repository()+"web:"+tag, "--strict", "--soak", "2s", "--on-failure", "rollback").named(name).start()
		}
		all := map[string]string{"rollout/web": "Completed", "deployment/worker": "Completed", "job/migrate": "Completed"}
		release("install", "v1", "true").ends(passed, "Completed").kinds(all)
		release("re-run", "v1", "true").ends(passed, "Completed")
		release("upgrade", "v2", "true").ends(passed, "Completed").kinds(all)
		v := release("hook-fails", "v3", "echo no such column; exit 1").ends(failed, "DeployFailed", "no such column")
		s.check(len(v.patches()) == 0, "the gate wrote to a workload that Helm had not changed")
	})
}
