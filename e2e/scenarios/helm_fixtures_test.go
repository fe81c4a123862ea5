package scenarios

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// shopRelease is the target that names the Helm release of every scenario.
const shopRelease = "helm/shop"

// helmSetup is a version of Helm, and the flags that choose how it applies.
type helmSetup struct {
	name    string
	program tools.Program
	flags   []string
}

var (
	helm3           = helmSetup{"3", tools.Helm3, nil}
	helm4           = helmSetup{"4", tools.Helm, nil}
	helm4ClientSide = helmSetup{"4-client-side", tools.Helm, []string{"--server-side=false"}}
)

// helmRights are what a job needs to deploy the scenarios' charts, beside the gate's Role.
var helmRights = []rbacv1.PolicyRule{
	{APIGroups: []string{""}, Resources: []string{"secrets", "configmaps", "services", "persistentvolumeclaims"}, Verbs: []string{"*"}},
	{APIGroups: []string{"apps", "batch", "argoproj.io"}, Resources: []string{"deployments", "statefulsets", "jobs", "rollouts"}, Verbs: []string{"*"}},
}

// helmUser deploys the release shop.
type helmUser struct {
	*scenario
	helmSetup
	path string
	// hasRollout is set once one of its charts has had a Rollout.
	hasRollout bool
}

func (s *scenario) using(setup helmSetup) *helmUser {
	s.Helper()
	path, err := setup.program.Path(s.Context())
	s.must(err)
	s.Timeout = 3 * time.Minute // one run starts Helm many times, which is slow on a busy machine
	return &helmUser{scenario: s, helmSetup: setup, path: path}
}

// command returns the command line that deploys these documents.
func (setup helmSetup) command(s *scenario, documents ...string) []string {
	s.Helper()
	h := s.using(setup)
	return append([]string{h.path}, h.upgradeArgs(h.chart(documents...))...)
}

// chart saves a chart with these templates, and returns its folder.
func (h *helmUser) chart(documents ...string) string {
	h.Helper()
	dir := h.TempDir()
	h.must(os.Mkdir(filepath.Join(dir, "templates"), 0o755))
	h.must(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o644))
	for i, document := range documents {
		h.hasRollout = h.hasRollout || strings.Contains(document, "kind: Rollout")
		// Helm takes a document that starts with a brace for JSON. Two braces would start a template's action.
		text := "# a template\n" + strings.TrimPrefix(document, "---\n")
		h.must(os.WriteFile(filepath.Join(dir, "templates", fmt.Sprintf("%d.yaml", i)), []byte(text), 0o644))
	}
	return dir
}

func (h *helmUser) upgradeArgs(chart string, flags ...string) []string {
	args := slices.Concat([]string{"upgrade", "--install", "shop", chart}, h.flags, flags)
	// Controllers before 1.10 take over a Rollout's containers, so Helm 4 needs the flag that docs/helm.md advises.
	if h.helmSetup.name == helm4.name && h.hasRollout && !h.version.AtLeast(v110) {
		args = append(args, "--force-conflicts")
	}
	return args
}

// asAdmin sets up a Helm command with no gate around it.
func (h *helmUser) asAdmin(args ...string) *exec.Cmd {
	h.Helper()
	kubeconfig, err := h.cluster.WriteKubeconfig(h.Admin())
	h.must(err)
	cmd := exec.CommandContext(h.Context(), h.path, args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + h.TempDir()}
	return cmd
}

// upgrade deploys with Helm alone, which does not wait for workloads.
func (h *helmUser) upgrade(documents ...string) {
	h.Helper()
	if out, err := h.asAdmin(h.upgradeArgs(h.chart(documents...))...).CombinedOutput(); err != nil {
		h.Fatalf("helm upgrade: %v: %s", err, out)
	}
}

// established deploys with Helm alone, and waits until every workload has come up.
func (h *helmUser) established(documents ...string) {
	h.Helper()
	h.upgrade(documents...)
	g := h.following("wait", shopRelease).start()
	h.eventually("the release to come up", func() bool { return !g.running() })
	if !g.cmd.ProcessState.Success() {
		h.Fatal("the release did not come up")
	}
}

// inBackground starts an upgrade, and returns once Helm has stored its revision as pending.
func (h *helmUser) inBackground(documents ...string) *exec.Cmd {
	h.Helper()
	cmd := h.asAdmin(h.upgradeArgs(h.chart(documents...))...)
	h.must(cmd.Start())
	h.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	h.awaitStored("pending-upgrade")
	return cmd
}

func (h *helmUser) awaitStored(status string) {
	h.Helper()
	h.eventually("a revision that is "+status, func() bool {
		records, err := h.List("Secret", "owner=helm,status="+status)
		return err == nil && len(records) > 0
	})
}

// following sets up a command of the gate under the least Role for it, with this Helm on the PATH.
func (h *helmUser) following(command string, args ...string) *gate {
	h.Helper()
	return h.withRights(nil, command, args...)
}

// writing is following for a command that has Helm write.
func (h *helmUser) writing(command string, args ...string) *gate {
	h.Helper()
	return h.withRights(helmRights, command, args...)
}

func (h *helmUser) withRights(extra []rbacv1.PolicyRule, command string, args ...string) *gate {
	h.Helper()
	g := h.prepareAs(append(h.leastRole(append([]string{"--command", command}, args...)...), extra...), args...)
	if command != "wait" {
		g.command = command
	}
	g.env = []string{"PATH=" + filepath.Dir(h.path) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + h.TempDir()}
	return g
}

// running sets up "rollout-gate run FLAGS -- helm upgrade", with short waits unless the flags give others.
func (h *helmUser) running(flags []string, chart string, helmFlags ...string) *gate {
	h.Helper()
	short := []string{"--soak", "0", "--grace", "2s"}
	return h.writing("run", slices.Concat(short, flags, []string{"--", "helm"}, h.upgradeArgs(chart, helmFlags...))...)
}

// hasHistory asserts each revision's status, or "to N" for a rollback that succeeded.
func (h *helmUser) hasHistory(want ...string) {
	h.Helper()
	printed, err := h.asAdmin("history", "shop", "-o", "json").Output()
	h.must(err)
	var revisions []struct{ Status, Description string }
	h.must(json.Unmarshal(printed, &revisions))
	var got []string
	for _, r := range revisions {
		if target, isRollback := strings.CutPrefix(r.Description, "Rollback to"); isRollback && !strings.HasPrefix(r.Status, "pending") {
			r.Status = "to" + target
		}
		got = append(got, r.Status)
	}
	h.check(slices.Equal(got, want), "Helm's history is %q, want %q", got, want)
}

// helmEntry returns the result's entry for the Helm release.
func (v verdict) helmEntry() rolloutResult {
	v.Helper()
	at := slices.IndexFunc(v.Rollouts, func(r rolloutResult) bool { return r.Kind == "Helm" })
	if at < 0 {
		v.Fatal("the result has no entry for the Helm release")
	}
	return v.Rollouts[at]
}

// helmRollback asserts how the rollback of the Helm release ended.
func (v verdict) helmRollback(confirmed bool, text string) verdict {
	v.Helper()
	actions := v.helmEntry().Actions
	ok := len(actions) == 1 && actions[0].Confirmed == confirmed && strings.Contains(actions[0].Message, text)
	v.check(ok, "the Helm release has the actions %+v, want one with %q that is confirmed: %t", actions, text, confirmed)
	return v
}

// helmHook returns a Job that Helm runs at those events. policy is its hook-delete-policy.
func helmHook(events, policy string) builtin {
	meta := fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}", events, policy)
	return builtin{kind: job, name: "migrate", tag: "pass-1s", spec: "backoffLimit: 0", meta: meta}
}

func helmSettings(mode string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: %q}}", mode)
}
