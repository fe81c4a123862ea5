package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestOnlyWaitRunsTheDeployCommand(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	env := []string{"ROLLOUT_GATE_DEPLOY=: >" + mark, "KUBECONFIG=" + kubeconfig(t)}
	runGate(env, "", "rbac", "web").expect(t, 0, "kind: Role")
	runGate(env, "", "replay", recordingPath("canary-passes")).expect(t, 0, "Completed")
	runGate(env, "", "wait", "web", "--soak", "soon").expect(t, 2, "--soak")
	runGate(env, "", "retry", "web").expect(t, 2, "retry needs to know which update you mean")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the command was run")
	}
}

func TestDeployCommandInheritsNoTokenOfTheGate(t *testing.T) {
	kept := []string{"TOKEN=its own", "ROLLOUT_GATE_NAMESPACE=shop"}
	env := slices.Clone(kept)
	for _, f := range flags {
		if f.value == "TOKEN" {
			env = append(env, f.variable()+"=x", "INPUT_"+f.upperName()+"=x", "INPUT_"+strings.ToUpper(f.name)+"=x")
		}
	}
	if got := commandEnv(env); !slices.Equal(got, kept) {
		t.Errorf("got %q", got)
	}
}
