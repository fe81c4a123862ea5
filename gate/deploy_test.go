package gate

import (
	"os"
	"path/filepath"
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
