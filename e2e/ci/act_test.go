package ci

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// workflowRun is a finished run of a workflow from testdata.
type workflowRun struct {
	log string
	// results is the folder that the workflow knows as $RESULTS.
	results string
}

// act runs a workflow on this machine, in a copy of the action.
func act(t *testing.T, s *shop, workflow string, wantCode int) workflowRun {
	t.Helper()
	dir := checkout(t, "action.yml", "action", "go.mod", "go.sum", "main.go", "gate")
	write(t, filepath.Join(dir, "action/version"), "none\n") // a release's commit would download
	write(t, filepath.Join(dir, ".github/workflows", workflow), read(t, "testdata", workflow))
	results := t.TempDir()
	env := append(offlineGo(t), "KUBECONFIG="+s.kubeconfig, "GATE="+gate, "RESULTS="+results, "ROLLOUT_GATE_TIMEOUT=90s")
	return workflowRun{runAct(t, dir, env, wantCode), results}
}

// runAct runs the workflows of a repository as if it were pushed, and returns the log.
func runAct(t *testing.T, dir string, env []string, wantCode int, flags ...string) string {
	t.Helper()
	program, err := tools.Act.Path(t.Context())
	check(t, err)
	// act needs no network and no Docker here, and must not look for either.
	env = append(env, "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "no-docker"))
	log := wantExit(t, wantCode, command(t, dir, env, program, append([]string{
		"push", "--platform", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--container-daemon-socket", "-",
		"--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1",
	}, flags...)...))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log)
		}
	})
	return log
}

// outputs returns what a later step of the workflow saw of the named one.
func (r workflowRun) outputs(t *testing.T, step string) outputs {
	t.Helper()
	var steps map[string]struct{ Outputs outputs }
	check(t, json.Unmarshal([]byte(read(t, r.results, "steps.json")), &steps))
	return steps[step].Outputs
}

func TestActionPassesFromSourceAndThenFromItsCache(t *testing.T) {
	t.Parallel()
	s := openShop(t, "canary.yaml")
	s.deploy("v2")
	run := act(t, s, "pass.yml", 0)
	for _, step := range []string{"built", "cached"} {
		run.outputs(t, step).want(t, outputs{"verdict": "passed", "exit-code": "0", "revision": "2"})
	}
	s.wantPromoted(true)
	for _, phrase := range []string{"building from source", "from the tool cache"} {
		if n := strings.Count(run.log, phrase); n != 1 {
			t.Errorf("the log says %q %d times, want once", phrase, n)
		}
	}
	wantText(t, run.log, "::notice title="+s.Name+"/checkout in e2e passed", "## ✅ Passed")
}

func TestActionFailsTheJobAndALaterStepReadsWhy(t *testing.T) {
	t.Parallel()
	s := openShop(t, "canary.yaml")
	s.metrics.Set("success-rate", 0.71)
	s.deploy("v2")
	run := act(t, s, "failure.yml", 1)
	got := run.outputs(t, "gate")
	got.want(t, outputs{"verdict": "failed", "reason": "AnalysisFailed", "exit-code": "1", "revision": "2"})
	wantText(t, got["message"], "success-rate", "0.71")
	wantText(t, read(t, run.results, "junit.xml"), `<failure type="AnalysisFailed"`)
	wantText(t, run.log, "::error title="+s.Name+"/checkout in e2e failed", "## ❌ Failed")
	wantNoFile(t, filepath.Join(run.results, "announced"))
}

func TestActionStopsAtAPauseAndALaterJobPromotes(t *testing.T) {
	t.Parallel()
	s := openShop(t, "staged.yaml")
	s.deploy("v2")
	run := act(t, s, "pause.yml", 0)
	run.outputs(t, "exit").want(t, outputs{"verdict": "paused", "exit-code": "3", "revision": "2", "step": "2", "weight": "20"})
	run.outputs(t, "until").want(t, outputs{"verdict": "passed", "reason": "TargetReached", "weight": "20"})
	if got := read(t, run.results, "promoted"); got != "passed 2\n" {
		t.Errorf("the later job saw %q, want passed 2", got)
	}
	s.wantPromoted(true)
}

func TestActionNoticesALostRevision(t *testing.T) {
	t.Parallel()
	const cause = "the input revision is set but empty"
	s := openShop(t, "staged.yaml")
	s.deploy("v2")
	run := act(t, s, "lost-revision.yml", 0)
	run.outputs(t, "strict").want(t, outputs{"verdict": "error", "reason": "BadUsage"})
	wantText(t, run.outputs(t, "strict")["message"], cause)
	run.outputs(t, "variable").want(t, outputs{"reason": "TargetReached", "weight": "20", "warnings": ""})
	run.outputs(t, "lenient").want(t, outputs{"verdict": "passed", "warnings": "EmptySetting,NotProven"})
	wantText(t, run.log, "::warning title=rollout-gate warning (EmptySetting)::"+cause)
	s.wantPromoted(true)
}

func TestActionTakesShellSyntaxAsText(t *testing.T) {
	t.Parallel()
	const text = `"; touch "$RESULTS/ran" #'; $(touch "$RESULTS/ran") ` + "`touch $RESULTS/ran`"
	s := openShop(t, "staged.yaml")
	annotations, err := json.Marshal(map[string]string{"note": text})
	check(t, err)
	check(t, s.Patch("Rollout", "checkout", `{"metadata": {"annotations": `+string(annotations)+`}}`))
	run := act(t, s, "text.yml", 0)
	// It passes only if the annotation arrives letter for letter.
	run.outputs(t, "annotation").want(t, outputs{"verdict": "passed"})
	run.outputs(t, "binary").want(t, outputs{"verdict": "error", "reason": "InstallFailed", "exit-code": "2"})
	wantNoFile(t, filepath.Join(run.results, "ran"))
}
