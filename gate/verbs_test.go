package gate

import (
	"strings"
	"testing"
)

func TestCommandsRefuseBadUsage(t *testing.T) {
	env := []string{"KUBECONFIG=" + kubeconfig(t)}
	for line, want := range map[string]string{
		"abort web":                                          "abort needs to know which update you mean",
		"rollback web --to-revision 3":                       "rollback needs to know which update you mean",
		"abort deployment/web --revision 2":                  "only a Rollout can be aborted",
		"rollback job/migrate --image migrate:v2":            "a Job's work",
		"rollback web api --image web:v2 --to-revision 1":    "--to-revision is about one workload",
		"rollback web --revision 2 --to-revision last":       "--to-revision",
		"abort web --revision 2 --on-failure rollback":       "unknown flag: --on-failure",
		"retry web --revision 2 --deploy true":               "unknown flag: --deploy",
		"abort web --revision 2 --to-revision 1":             "unknown flag: --to-revision",
		"wait web api --on-failure rollback --to-revision 1": "--to-revision is about one workload",
		"rollback web --revision 2 --to-revision api=1":      "--to-revision api=1 names none",
		"rollback web --revision helm/shop=2":                "rollback needs to know which update you mean",
	} {
		runGate(env, "", strings.Fields(line)...).expect(t, 2, want)
	}
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_COMMAND=undo"), "").expect(t, 2, `input command: "undo"`)
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_COMMAND=abort"), "").expect(t, 2, "abort needs to know")
	runGate(append(env, "INPUT_ROLLOUT=web", "INPUT_COMMAND=abort", "INPUT_SOAK=1m"), "").expect(t, 2, "does not take the input soak")
}

func TestRoleOfEachCommand(t *testing.T) {
	for command, patches := range map[string]int{"wait": 0, "abort": 1, "retry": 1, "rollback": 2} {
		if role := runGate(nil, "", "rbac", "web", "--command", command).stdout; strings.Count(role, "[patch]") != patches {
			t.Errorf("%s: want %d rules that patch, got\n%s", command, patches, role)
		}
	}
}
