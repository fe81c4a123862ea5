//go:build gitlab

package ci

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// project is a GitLab project that uses one of the examples.
type project struct {
	*shop
	dir string
}

// newProject works in the namespace that the examples name, so no two can run at once.
func newProject(t *testing.T, example, sample string) project {
	t.Helper()
	for _, program := range []string{"gitlab-ci-local", "rsync", "kubectl", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("this test needs %s on PATH; gitlab-ci-local is on npm, and needs Node.js 22 or later", program)
		}
	}
	p := project{openShopIn(t, "shop", sample), t.TempDir()}
	t.Cleanup(func() {
		check(t, p.Delete(cluster.Rollout, "checkout"))
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			sets, err := p.List(cluster.ReplicaSet, "")
			check(t, err)
			if len(sets) == 0 {
				return
			}
			if time.Now().After(deadline) {
				t.Fatal("the ReplicaSets outlived their Rollout")
			}
		}
	})
	for name, content := range map[string]string{
		".gitlab-ci.yml":   read(t, root, "examples/gitlab", example),
		"rollout-gate.yml": read(t, root, "examples/gitlab/rollout-gate.yml"),
		"k8s/rollout.yaml": p.sample,
		"smoke-test.sh":    "#!/bin/sh\necho \"smoke test at $GATE_WEIGHT%\"\n",
	} {
		write(t, filepath.Join(p.dir, name), content)
	}
	for _, args := range []string{"init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"} {
		mustRun(t, command(t, p.dir, nil, "git", strings.Fields(args)...))
	}
	return p
}

func (p project) pipeline(wantCode int, args ...string) string {
	p.t.Helper()
	env := []string{
		"PATH=" + filepath.Dir(gate) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"KUBECONFIG=" + p.kubeconfig, "ROLLOUT_GATE_TIMEOUT=90s", "NO_COLOR=1",
	}
	log := wantExit(p.t, wantCode, command(p.t, p.dir, env, "gitlab-ci-local", append([]string{"--force-shell-executor", "--shell-isolation", "--variable=GITLAB_CI=true"}, args...)...))
	p.t.Log(log)
	return log
}

func TestGitLabAnnouncesAPass(t *testing.T) {
	p := newProject(t, "basic.gitlab-ci.yml", "canary.yaml")
	wantText(t, p.pipeline(0), "_started\n", " took ", "> Revision 2 is live") // the first two are how it shows a section
	p.wantPromoted(true)
}

func TestGitLabStopsAtAFailure(t *testing.T) {
	p := newProject(t, "basic.gitlab-ci.yml", "canary.yaml")
	p.metrics.Set("success-rate", 0.71)
	// Unlike GitLab, gitlab-ci-local starts the next job after any exit code of a job that allows some.
	log := p.pipeline(1)
	wantText(t, log, "FAIL  gate")
	if strings.Contains(log, "> Revision 2") {
		t.Error("a failed release was announced")
	}
	wantText(t, read(t, p.dir, ".gitlab-ci-local/artifacts/gate/rollout-gate.json"), `"reason": "AnalysisFailed"`)
}

func TestGitLabAllowsAPause(t *testing.T) {
	p := newProject(t, "basic.gitlab-ci.yml", "staged.yaml")
	wantText(t, p.pipeline(0), "WARN  gate", "> Revision 2 waits for a person at 20%")
	p.wantPromoted(false)
}

func TestGitLabPromotesOnlyByTheManualJob(t *testing.T) {
	p := newProject(t, "staged.gitlab-ci.yml", "staged.yaml")
	wantText(t, p.pipeline(0), "> smoke test at 20%")
	p.wantPromoted(false)
	p.pipeline(0, "production")
	p.wantPromoted(true)
}

func TestGitLabLeavesANewerUpdateAlone(t *testing.T) {
	p := newProject(t, "staged.gitlab-ci.yml", "staged.yaml")
	p.pipeline(0)
	p.deploy("v3")
	_, err := p.WaitFor(cluster.Rollout, "checkout", func(r *cluster.Object) bool {
		return r.GetAnnotations()["rollout.argoproj.io/revision"] == "3"
	})
	check(t, err)
	wantText(t, p.pipeline(1, "production"), "SUPERSEDED")
	p.wantPromoted(false)
}
