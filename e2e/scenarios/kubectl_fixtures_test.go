package scenarios

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

const (
	configMap = cluster.Kind("ConfigMap")
	secret    = cluster.Kind("Secret")
)

// applyMode is a way to run kubectl apply.
type applyMode struct {
	name  string
	flags []string
}

var (
	clientSideApply = applyMode{"client-side", nil}
	serverSideApply = applyMode{"server-side", []string{"--server-side"}}
	applyModes      = []applyMode{clientSideApply, serverSideApply}
)

// applyRights are what kubectl apply needs for the scenarios' objects, beside the gate's Role.
var applyRights = []rbacv1.PolicyRule{{
	APIGroups: []string{"", "apps", "argoproj.io"},
	Resources: []string{
		"configmaps", "secrets", "services", "persistentvolumeclaims", "deployments", "statefulsets", "daemonsets", "rollouts",
	},
	Verbs: []string{"get", "create", "patch"},
}}

// kubectl returns a command line of the real kubectl.
func (s *scenario) kubectl(args ...string) []string {
	s.Helper()
	path, err := tools.Kubectl.Path(s.Context())
	s.must(err)
	return append([]string{path}, args...)
}

// command returns the kubectl apply of these documents.
func (m applyMode) command(s *scenario, documents ...string) []string {
	s.Helper()
	// kubectl takes a file that starts with a brace for JSON. Validation would download the cluster's whole schema.
	file := s.manifestFile(append([]string{"# a release\n"}, documents...)...)
	return slices.Concat(s.kubectl("apply", "--validate=false", "-f", file), m.flags)
}

// runAsAdmin runs a command with no gate around it.
func (s *scenario) runAsAdmin(command ...string) {
	s.Helper()
	kubeconfig, err := s.cluster.WriteKubeconfig(s.Admin())
	s.must(err)
	cmd := exec.CommandContext(s.Context(), command[0], command[1:]...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + s.TempDir()}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", cmd, err, out)
	}
}

// gating sets up "rollout-gate run FLAGS -- COMMAND" under the least Role for it and the command's own rights.
// Its waits are short, unless the flags give others.
func (s *scenario) gating(rights []rbacv1.PolicyRule, command []string, flags ...string) *gate {
	s.Helper()
	args := slices.Concat([]string{"--soak", "0", "--grace", "2s"}, flags, []string{"--"}, command)
	g := s.prepareAs(append(s.leastRole(append([]string{"--command", "run"}, args...)...), rights...), args...)
	g.command = "run"
	g.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.TempDir()}
	return g
}

// failingCheck makes a release fail once it has been fully rolled out, and takes it back.
var failingCheck = []string{"--check", "false", "--on-failure", "rollback"}

// settingsOf is a ConfigMap, which readsSettings makes a container depend on.
func settingsOf(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {part-of: shop}}, data: {%s}}\n", name, data)
}

func readsSettings(name string) string {
	return fmt.Sprintf("envFrom: [{configMapRef: {name: %s}}]", name)
}

// hasField asserts a field of an object as it is now. path has dots between its parts.
func (s *scenario) hasField(kind cluster.Kind, name, path, want string) {
	s.Helper()
	object := s.awaitKind(kind, name)
	s.check(has(path, want)(object), "%s %s does not have %s=%q: %v", kind, name, path, want, object.Object)
}

// confirmsRollback asserts whether every action of the run is confirmed. There must be one.
func (v verdict) confirmsRollback(want bool) verdict {
	v.Helper()
	actions, confirmed := 0, true
	for _, r := range v.Rollouts {
		for _, action := range r.Actions {
			actions, confirmed = actions+1, confirmed && action.Confirmed
		}
	}
	v.check(actions > 0 && confirmed == want, "got %d actions, confirmed: %t; want confirmed: %t", actions, confirmed, want)
	return v
}

// leaves asserts what the result names as not taken back, in any order.
func (v verdict) leaves(want ...string) verdict {
	v.Helper()
	var run struct{ NotTakenBack []struct{ What string } }
	v.must(json.Unmarshal([]byte(v.read("result.json")), &run))
	var got []string
	for _, part := range run.NotTakenBack {
		got = append(got, part.What)
	}
	v.check(slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))), "%q was not taken back, want %q", got, want)
	return v
}
