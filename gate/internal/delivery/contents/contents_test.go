package contents_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/untried"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const workloads = `
# Source: an empty document
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}, spec: {template: {spec: {
  containers: [{name: app, image: "worker:v1", envFrom: [{configMapRef: {name: settings}}]}]}}}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: web-pods}, template: {spec: {
  containers: [{name: app, image: "web:v1"}], volumes: [{name: all, projected: {sources: [{secret: {name: login}}]}}]}}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {workloadRef: {apiVersion: v1, kind: PodTemplate, name: web-pods}}}
`

const before = workloads + `---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: slow}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: relabelled, labels: {chart: shop-1}}, data: {a: b}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: dashboard}, data: {a: b}}
- {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {a: first-value}}
- {apiVersion: v1, kind: Service, metadata: {name: old}}
`

const after = workloads + `---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: relabelled, labels: {chart: shop-2}}, data: {a: b}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: dashboard}, data: {a: c}}
- {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {a: second-value}}
- {apiVersion: v1, kind: Service, metadata: {name: new}}
`

func parse(t *testing.T, text string) *contents.Contents {
	t.Helper()
	c, err := contents.Parse("the manifest", []byte(text), "shop")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEffects(t *testing.T) {
	got := map[string]model.Effect{}
	for _, o := range contents.Compare(parse(t, before), parse(t, after)) {
		got[o.Name] = o.Effect
	}
	want := map[string]model.Effect{
		"worker": model.Unchanged, "web-pods": model.Unchanged, "web": model.Unchanged, "old": model.Removed, "new": model.Created,
		"settings": model.Changed, "relabelled": model.Changed, "dashboard": model.Changed, "login": model.Changed,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, o := range contents.Compare(nil, parse(t, after)) {
		if o.Effect != "" || o.DataChanged {
			t.Errorf("with nothing to compare, got %+v", o)
		}
	}
}

func TestUntriedConfiguration(t *testing.T) {
	const (
		settings  = "ConfigMap settings changed, and the change is untried: the pods that read it were not replaced (deployment/worker)"
		dashboard = "ConfigMap dashboard changed, and the change is untried: no workload of this release reads it"
		login     = "Secret login changed, and the change is untried: the pods that read it were not replaced (rollout/web)"
	)
	objects := contents.Compare(parse(t, before), parse(t, after))
	for replaced, want := range map[string][]string{"none": {settings, dashboard, login}, "web": {settings, dashboard}, "worker": {dashboard, login}} {
		var got []string
		for _, w := range untried.Warnings(objects, func(ref model.Ref) bool { return ref.Name == replaced }) {
			got = append(got, w.Message)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %s replaced:\n%s", replaced, diff)
		}
	}
}

func TestWorkloadsCarryTheirTemplates(t *testing.T) {
	set, err := parse(t, after).Workloads(kind.Names())
	got := map[string][]string{}
	for _, w := range set.Workloads {
		got[w.String()] = w.Template.Decode().Images()
	}
	if diff := cmp.Diff(map[string][]string{"shop/deployment/worker": {"worker:v1"}, "shop/web": {"web:v1"}}, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestSecretValuesStayHidden(t *testing.T) {
	var secrets sanitize.Secrets
	parse(t, before).Mask(&secrets)
	if got := secrets.Mask("got first-value"); got != "got ***" {
		t.Errorf("got %q", got)
	}
	_, err := contents.Parse("the manifest", []byte("kind: Secret\nstringData: {a: !!int first-value}"), "shop")
	if err == nil || strings.Contains(err.Error(), "first-value") {
		t.Errorf("got the error %v", err)
	}
}
