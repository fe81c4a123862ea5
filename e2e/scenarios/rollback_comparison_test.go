package scenarios

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// deployTool is one way to deploy, whose rollback is tested by comparison.
type deployTool struct {
	name   string
	rights []rbacv1.PolicyRule
	// command returns the command line that deploys these documents.
	command func(s *scenario, documents ...string) []string
}

var deployTools = []deployTool{
	{"kubectl-client-side", applyRights, clientSideApply.command},
	{"kubectl-server-side", applyRights, serverSideApply.command},
	{"helm3", helmRights, helm3.command},
	{"helm4-server-side", helmRights, helm4.command},
	{"helm4-client-side", helmRights, helm4ClientSide.command},
}

// shopVersion is one version of a release of four objects. Its text fields hold flow-style YAML.
type shopVersion struct {
	tag, labels, env, container, spec string
	settings                          string
	keys                              map[string]string
}

// In each object, v2 adds a field, changes one and removes one. v3 repeats some of those changes, and not others.
var (
	shopV1 = shopVersion{
		tag: "v1", labels: "tier: one, early: 'yes'", spec: "revisionHistoryLimit: 5",
		env:       "{name: EARLY, value: a}, {name: MODE, value: one}, {name: DROPPED, value: b}",
		container: "ports: [{containerPort: 80}]",
		settings:  "mode: one, early: a, dropped: b",
		keys:      map[string]string{"mode": "first-5c1e77", "early": "early-0b44d2", "dropped": "dropped-91aa03"},
	}
	shopV2 = shopVersion{
		tag: "v2", labels: "tier: two, added: 'yes'", spec: "progressDeadlineSeconds: 300",
		env:       "{name: ADDED, value: c}, {name: MODE, value: two}",
		container: "ports: [{containerPort: 8080}], " + probed,
		settings:  "mode: two, added: c",
		keys:      map[string]string{"mode": "second-e3f980", "added": "added-77c2b6"},
	}
	shopV3 = shopVersion{
		tag: "v3", labels: "tier: two",
		env:      "{name: MODE, value: two}, {name: EARLY, value: a}",
		settings: "mode: two, early: a",
		keys:     map[string]string{"mode": "second-e3f980", "early": "early-0b44d2"},
	}
	shopObjects = map[cluster.Kind]string{cluster.Rollout: checkout, deployment: "worker", configMap: "settings", secret: "keys"}
)

func (v shopVersion) documents() []string {
	var keys []string
	for key, value := range v.keys {
		keys = append(keys, key+": "+base64.StdEncoding.EncodeToString([]byte(value)))
	}
	labels := "labels: {" + v.labels + "}"
	// Without resources the controller would add that field, and a server-side apply of any later version would conflict with it.
	container := fmt.Sprintf("resources: {requests: {cpu: 1m}}, "+
		"envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: keys}}], env: [%s], %s",
		v.env, v.container)
	return []string{
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, %s}, data: {%s}}\n", labels, v.settings),
		fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: keys, %s}, data: {%s}}\n", labels, strings.Join(keys, ", ")),
		app{tag: v.tag, replicas: "1", strategy: canary(half, pause(1)), meta: labels, spec: v.spec, container: container}.yaml(),
		builtin{kind: deployment, tag: v.tag, meta: labels, spec: v.spec, container: container}.yaml(),
	}
}

// ship deploys a version with the tool alone, and waits until it has come up.
func (tool deployTool) ship(s *scenario, v shopVersion) {
	s.Helper()
	s.runAsAdmin(tool.command(s, v.documents()...)...)
	s.await(cluster.Healthy, mentions("spec.template", "checkout:"+v.tag))
	s.awaitKind(deployment, "worker", settled)
}

// shopState returns the release's objects, less what tells one history, or one namespace, from another.
func (s *scenario) shopState() map[cluster.Kind]string {
	s.Helper()
	state := map[cluster.Kind]string{}
	for kind, name := range shopObjects {
		object := s.awaitKind(kind, name)
		owners := map[string]any{}
		for _, entry := range object.GetManagedFields() {
			isHarness := entry.Manager == "e2e" || entry.Manager == "scenarios.test"
			if entry.Subresource == "" && entry.Manager != "rollouts-controller" && !isHarness {
				owners[entry.Manager+" "+string(entry.Operation)] = entry.FieldsV1
			}
		}
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		for _, annotation := range []string{"deployment.kubernetes.io/revision", "rollout.argoproj.io/revision"} {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", annotation)
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "labels", cluster.NudgeLabel)
		delete(object.Object, "status")
		text, err := yaml.Marshal(map[string]any{"object": object.Object, "owners": owners})
		s.must(err)
		state[kind] = strings.ReplaceAll(string(text), s.Name, "NAMESPACE")
	}
	return state
}

func (s *scenario) equals(control *scenario, when string) {
	s.Helper()
	if diff := cmp.Diff(control.shopState(), s.shopState()); diff != "" {
		s.Errorf("%s, the objects differ from those that never saw the bad release (-):\n%s", when, diff)
	}
}

// TestRollbackByComparison shows that a rollback leaves no trace. One namespace gets v1, a v2 that the gate
// takes back, and a next version. Another gets only v1 and that next version. Their objects must be equal.
func TestRollbackByComparison(t *testing.T) {
	t.Parallel()
	for _, tool := range deployTools {
		for _, next := range []shopVersion{shopV2, shopV3} {
			on(t, tool.name+"-then-"+next.tag, func(s *scenario) {
				control := begin(s.T, s.name+"-control", s.version)
				tool.ship(control, shopV1)
				tool.ship(s, shopV1)
				v := s.gating(tool.rights, tool.command(s, shopV2.documents()...), failingCheck...).start().
					ends(failed, "CheckCommandFailed").confirmsRollback(true)
				v.hides(slices.Concat(shopV1.secretValues(), shopV2.secretValues())...)
				s.equals(control, "after the rollback")
				tool.ship(control, next)
				tool.ship(s, next)
				s.equals(control, "after "+next.tag)
			}, v110)
		}
	}
}

func (v shopVersion) secretValues() []string {
	var values []string
	for _, value := range v.keys {
		values = append(values, value, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return values
}

// TestRollbackOfAnotherManager has the bad release take the fields from the manager that applied v1.
func TestRollbackOfAnotherManager(t *testing.T) {
	t.Parallel()
	forced := []string{"--server-side", "--force-conflicts"}
	for _, mode := range []applyMode{{"server-side", forced}, {"named", append(forced, "--field-manager", "pipeline")}} {
		on(t, "client-side-then-"+mode.name, func(s *scenario) {
			tool, control := deployTool{command: clientSideApply.command}, begin(s.T, s.name+"-control", s.version)
			tool.ship(control, shopV1)
			tool.ship(s, shopV1)
			s.gating(applyRights, mode.command(s, shopV2.documents()...), failingCheck...).start().
				ends(failed, "CheckCommandFailed").confirmsRollback(true)
			s.equals(control, "after the rollback")
		}, v110)
	}
}
