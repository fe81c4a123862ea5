package ci

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// runner starts the action's step as GitHub does, and keeps a tool cache between steps.
type runner struct {
	t                     *testing.T
	action, cache, output string
}

// newRunner has a checkout of the action's scripts that names the given version.
func newRunner(t *testing.T, version string) *runner {
	t.Helper()
	r := &runner{t: t, action: checkout(t, "action"), cache: filepath.Join(t.TempDir(), "tool cache"), output: filepath.Join(t.TempDir(), "output")}
	write(t, filepath.Join(r.action, "action/version"), version+"\n")
	return r
}

func (r *runner) step(env ...string) *exec.Cmd {
	r.t.Helper()
	write(r.t, r.output, "")
	env = append([]string{
		"GITHUB_ACTION_PATH=" + r.action, "GITHUB_OUTPUT=" + r.output, "RUNNER_TOOL_CACHE=" + r.cache,
		"RUNNER_TEMP=" + r.t.TempDir(), "INPUT_ROLLOUT=checkout", "KUBECONFIG=no-such-file",
	}, env...)
	return command(r.t, r.t.TempDir(), env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", `source "$GITHUB_ACTION_PATH/action/run.sh"`)
}

func (r *runner) wantOutputs(want outputs) {
	r.t.Helper()
	readOutputs(r.t, r.output).want(r.t, want)
}

// wantGateRan needs no cluster: only the gate itself complains of the kubeconfig.
func (r *runner) wantGateRan(env ...string) {
	r.t.Helper()
	wantExit(r.t, 2, r.step(env...))
	r.wantOutputs(outputs{"reason": "BadKubeconfig"})
}

func (r *runner) wantRefused(cause string, env ...string) {
	r.t.Helper()
	wantText(r.t, wantExit(r.t, 2, r.step(env...)), cause, "::error title=")
	r.wantOutputs(outputs{"verdict": "error", "reason": "InstallFailed", "exit-code": "2"})
	r.wantEmptyCache()
}

func (r *runner) wantEmptyCache() {
	r.t.Helper()
	kept, err := filepath.Glob(filepath.Join(r.cache, "rollout-gate/*/*/*"))
	check(r.t, err)
	if len(kept) > 0 {
		r.t.Errorf("the tool cache holds %v", kept)
	}
}
