package ci

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCommandInstallOnlyPutsTheBinaryOnPath(t *testing.T) {
	t.Parallel()
	r, dir := newRunner(t, "none"), t.TempDir()
	path, renamed := filepath.Join(dir, "path"), filepath.Join(dir, "downloaded artifact")
	write(t, renamed, read(t, gate))
	// action.yml gives filename that default.
	mustRun(t, r.step("INPUT_COMMAND=install", "INPUT_ROLLOUT=", "INPUT_FILENAME=<unset>", "INPUT_BINARY="+renamed, "GITHUB_PATH="+path))

	folder := strings.TrimSuffix(read(t, path), "\n")
	wantText(t, mustRun(t, command(t, dir, []string{"PATH=" + folder}, "/bin/sh", "-c", "rollout-gate version")), "rollout-gate ")
	wantNoFile(t, filepath.Join(folder, filepath.Base(renamed)))
	if got := read(t, r.output); got != "" {
		t.Errorf("a step that judged nothing set outputs:\n%s", got)
	}
}

func TestCommandInstallFailsWithoutABinary(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "path")
	newRunner(t, "none").wantRefused("names no executable file", "INPUT_COMMAND=install", "INPUT_ROLLOUT=", "INPUT_BINARY=./missing", "GITHUB_PATH="+path)
	wantNoFile(t, path)
}

func TestCommandInstallIsNotMistakenForAGate(t *testing.T) {
	t.Parallel()
	r := newRunner(t, "none")
	for _, input := range []string{"INPUT_ROLLOUT=checkout", "INPUT_SELECTOR=app=shop", "INPUT_FILENAME=k8s", "INPUT_DEPLOY=true"} {
		wantText(t, wantExit(t, 2, r.step("INPUT_COMMAND=install", "INPUT_BINARY="+gate, "INPUT_ROLLOUT=", input)), "install gates nothing")
		r.wantOutputs(outputs{"verdict": "error", "reason": "BadUsage"})
	}
}

func TestCommandMustBeKnown(t *testing.T) {
	t.Parallel()
	r := newRunner(t, "none")
	// The last two are commands of the binary, and would exit 0 with no verdict.
	for _, name := range []string{"abrot", "version", "rbac"} {
		wantText(t, wantExit(t, 2, r.step("INPUT_COMMAND="+name, "INPUT_BINARY="+gate)), name)
		r.wantOutputs(outputs{"verdict": "error", "reason": "BadUsage"})
	}
}

func TestCommandsWaitAbortRetryAndRollBack(t *testing.T) {
	t.Parallel()
	s, r := openShop(t, "staged.yaml"), newRunner(t, "none")
	common := []string{"INPUT_BINARY=" + gate, "KUBECONFIG=" + s.kubeconfig, "INPUT_STRICT=true", "INPUT_TIMEOUT=3m"}
	step := func(name string, want outputs, inputs ...string) outputs {
		t.Helper()
		mustRun(t, r.step(slices.Concat(common, inputs, []string{"INPUT_COMMAND=" + name})...))
		r.wantOutputs(want)
		return readOutputs(t, r.output)
	}
	s.deploy("v2")
	first := step("wait", outputs{"reason": "TargetReached", "previous-revision": "1"}, "INPUT_IMAGE="+repository+":v2", "INPUT_UNTIL=weight=20")
	revision := "INPUT_REVISION=" + first["revisions"]

	step("abort", outputs{"verdict": "done"}, revision)
	s.wantState(state{wanted: "v2", stable: "v1", aborted: true})
	step("retry", outputs{"verdict": "passed"}, revision, "INPUT_ON_PAUSE=promote")
	s.wantState(state{wanted: "v2", stable: "v2"})
	step("rollback", outputs{"verdict": "done"}, revision, "INPUT_TO_REVISION="+first["previous-revision"])
	s.wantState(state{wanted: "v1", stable: "v1"})

	// An abort that comes too late must not hit the next release.
	s.deploy("v3")
	step("wait", outputs{"reason": "TargetReached"}, "INPUT_IMAGE="+repository+":v3", "INPUT_UNTIL=weight=20")
	wantExit(t, 6, r.step(append(common, "INPUT_COMMAND=abort", revision)...))
	s.wantState(state{wanted: "v3", stable: "v1"})
}
