//go:build examples

package ci

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func replaceOnce(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if n := strings.Count(text, old); n != 1 {
		t.Fatalf("%q is there %d times, want once:\n%s", old, n, text)
	}
	return strings.Replace(text, old, replacement, 1)
}

// push commits the workflow and runs it under act. It returns the commit and the log.
func (p project) push(workflow string, wantCode int) (commit, log string) {
	t := p.t
	t.Helper()
	p.add(".github/workflows/example.yml", workflow)
	commit = p.commit()

	// The copy of the action runs the tests' own build, and not one for each workflow.
	action := checkout(t, "action")
	write(t, filepath.Join(action, "action.yml"), replaceOnce(t, read(t, root, "action.yml"), "\n  binary:\n", "\n  binary:\n    default: "+gate+"\n"))
	return commit, runAct(t, p.dir, runnerEnv(t), wantCode, "--local-repository", "OWNER/rollout-gate@main="+action, "--secret", "KUBECONFIG="+read(t, p.kubeconfig))
}

// staged returns the staged workflow. act has no environments, so a first step
// of the production job stands for the wait, and fails if the reviewers refuse.
func (p project) staged(approval string) string {
	p.t.Helper()
	const start = "    environment: production\n    steps:\n"
	return replaceOnce(p.t, p.example("github/staged.yml"), start, start+"      - run: |\n          "+approval+"\n")
}

func TestExampleStagedWorkflowPromotes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "staged.yaml")
	commit, log := p.push(p.example("github/staged.yml"), 0)
	wantText(t, log, "TargetReached", "the smoke test passed", "soak")
	p.wantState(state{wanted: commit, stable: commit})
}

func TestExampleStagedWorkflowAbortsAfterAFailedSmokeTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, "staged.yaml")
	p.failSmokeTest()
	commit, log := p.push(p.example("github/staged.yml"), 1)
	wantText(t, log, "reason=CheckCommandFailed")
	p.wantState(state{wanted: commit, stable: "v1", aborted: true})
}

func TestExampleStagedWorkflowAbortsAfterARefusal(t *testing.T) {
	t.Parallel()
	p := newProject(t, "staged.yaml")
	commit, log := p.push(p.staged("exit 1"), 1)
	wantText(t, log, "the smoke test passed", "verdict=done")
	p.wantState(state{wanted: commit, stable: "v1", aborted: true})
}

func TestExampleStagedWorkflowLeavesANewerUpdateAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, "staged.yaml")
	commit, log := p.push(p.staged(p.takeOver()), 1)
	if n := strings.Count(log, "| SUPERSEDED"); n != 2 {
		t.Errorf("%d jobs ended as superseded, want production and abort", n)
	}
	p.wantState(state{wanted: commit, stable: "v1"})
}

func TestExampleBasicWorkflow(t *testing.T) {
	t.Parallel()
	p := newProject(t, "canary.yaml")
	p.add("k8s/rollout.yaml", p.manifest("v2"))
	p.push(p.example("github/basic.yml"), 0)
	p.wantState(state{wanted: "v2", stable: "v2"})

	p.metrics.Set("success-rate", 0.71)
	p.add("k8s/rollout.yaml", p.manifest("v3"))
	_, log := p.push(p.example("github/basic.yml"), 1)
	wantText(t, log, "| The release ended as failed. ")
	p.wantState(state{wanted: "v2", stable: "v2"})
}

func TestExampleRollbackWorkflow(t *testing.T) {
	t.Parallel()
	p := newProject(t, "staged.yaml")
	good, _ := p.push(p.example("github/rollback.yml"), 0)
	p.wantState(state{wanted: good, stable: good})

	p.failSmokeTest()
	_, log := p.push(p.example("github/rollback.yml"), 1)
	wantText(t, log, "reason=CheckCommandFailed")
	p.wantState(state{wanted: good, stable: good})
}

func TestExampleHelmWorkflow(t *testing.T) {
	t.Parallel()
	p := newProject(t, "canary.yaml")
	check(t, p.Delete(cluster.Rollout, "checkout"))
	_, rollout, _ := strings.Cut(p.manifest("{{ .Values.image.tag }}"), "\n---\n")
	p.add("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 0.1.0\n")
	p.add("chart/templates/rollout.yaml", rollout)
	release := func() string {
		t.Helper()
		commit, _ := p.push(p.example("github/helm.yml"), 0)
		p.wantState(state{wanted: commit, stable: commit})
		return commit
	}
	release()
	good := release()

	p.metrics.Set("success-rate", 0.71)
	_, log := p.push(p.example("github/helm.yml"), 1)
	wantText(t, log, "reason=AnalysisFailed")
	p.wantState(state{wanted: good, stable: good})

	p.metrics.Set("success-rate", 0.99)
	release()
}
