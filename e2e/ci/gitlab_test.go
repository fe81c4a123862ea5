//go:build gitlab

package ci

import (
	"os/exec"
	"strings"
	"testing"
)

// newPipeline returns a project that uses one of the GitLab examples, and its commit.
func newPipeline(t *testing.T, example, sample string) (project, string) {
	t.Helper()
	for _, program := range []string{"gitlab-ci-local", "rsync", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("this test needs %s on PATH; gitlab-ci-local is on npm, and needs Node.js 22 or later", program)
		}
	}
	p := newProject(t, sample)
	p.add(".gitlab-ci.yml", p.example("gitlab/"+example))
	p.add("rollout-gate.yml", p.example("gitlab/rollout-gate.yml"))
	return p, p.commit()
}

// pipeline runs the pipeline, or only the named jobs.
func (p project) pipeline(wantCode int, jobs ...string) string {
	p.t.Helper()
	args := append([]string{"--force-shell-executor", "--shell-isolation", "--variable=GITLAB_CI=true"}, jobs...)
	log := wantExit(p.t, wantCode, command(p.t, p.dir, p.shellEnv(), "gitlab-ci-local", args...))
	p.t.Log(log)
	return log
}

func TestGitLabAnnouncesAPass(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "basic.gitlab-ci.yml", "canary.yaml")
	wantText(t, p.pipeline(0), "_started\n", " took ", "> Revision 2 is live") // the first two are how it shows a section
	p.wantState(state{wanted: commit, stable: commit})
}

func TestGitLabStopsAtAFailure(t *testing.T) {
	t.Parallel()
	p, _ := newPipeline(t, "basic.gitlab-ci.yml", "canary.yaml")
	p.metrics.Set("success-rate", 0.71)
	// Unlike GitLab, gitlab-ci-local starts the next job after any exit code of a job that allows some.
	log := p.pipeline(1)
	wantText(t, log, "FAIL  deploy")
	if strings.Contains(log, "> Revision 2") {
		t.Error("a failed release was announced")
	}
	wantText(t, read(t, p.dir, ".gitlab-ci-local/artifacts/deploy/rollout-gate.json"), `"reason": "AnalysisFailed"`)
}

func TestGitLabAllowsAPause(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "basic.gitlab-ci.yml", "staged.yaml")
	wantText(t, p.pipeline(0), "WARN  deploy", "> Revision 2 waits for a person at 20%")
	p.wantState(state{wanted: commit, stable: "v1"})
}

func TestGitLabPromotesOnlyByTheManualJob(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "staged.gitlab-ci.yml", "staged.yaml")
	wantText(t, p.pipeline(0), "check: the smoke test passed")
	p.wantState(state{wanted: commit, stable: "v1"})
	p.pipeline(0, "production")
	p.wantState(state{wanted: commit, stable: commit})
}

func TestGitLabAbortsAfterAFailedSmokeTest(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "staged.gitlab-ci.yml", "staged.yaml")
	p.failSmokeTest()
	wantText(t, p.pipeline(1), "FAIL  canary", "CheckCommandFailed")
	p.wantState(state{wanted: commit, stable: "v1", aborted: true})
}

func TestGitLabAbortsAtARefusal(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "staged.gitlab-ci.yml", "staged.yaml")
	p.pipeline(0)
	wantText(t, p.pipeline(0, "refuse"), "PASS  refuse")
	p.pipeline(1, "production") // an approval that comes too late
	p.wantState(state{wanted: commit, stable: "v1", aborted: true})
}

func TestGitLabLeavesANewerUpdateAlone(t *testing.T) {
	t.Parallel()
	p, commit := newPipeline(t, "staged.gitlab-ci.yml", "staged.yaml")
	p.pipeline(0)
	mustRun(t, command(t, p.dir, p.shellEnv(), "sh", "-c", p.takeOver()))
	wantText(t, p.pipeline(1, "production"), "SUPERSEDED")
	wantText(t, p.pipeline(0, "refuse"), "SUPERSEDED")
	p.wantState(state{wanted: commit, stable: "v1"})
}
