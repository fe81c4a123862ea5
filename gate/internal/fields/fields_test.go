package fields

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// object returns an object with that spec and those owners, all in flow-style YAML.
func object(t *testing.T, spec string, owners ...string) map[string]any {
	t.Helper()
	var body map[string]any
	const format = "{apiVersion: v1, kind: Thing, metadata: {name: x, managedFields: [%s]}, spec: {%s}}"
	text := fmt.Sprintf(format, strings.Join(owners, ", "), spec)
	if err := kubeyaml.Unmarshal([]byte(text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

// owns returns an entry of managedFields. who is "NAME OPERATION", and each path has slashes between its parts below spec.
func owns(who string, paths ...string) string {
	tree := map[string]any{}
	for _, path := range paths {
		node := tree
		for part := range strings.SplitSeq("spec/"+path, "/") {
			if name, isItem := strings.CutPrefix(part, "="); isItem {
				part = fmt.Sprintf(`k:{"name":%q}`, name)
			} else if part != "." {
				part = "f:" + part
			}
			if node[part] == nil {
				node[part] = map[string]any{}
			}
			node = node[part].(map[string]any)
		}
	}
	raw, _ := json.Marshal(tree)
	manager, operation, _ := strings.Cut(who, " ")
	return fmt.Sprintf("{manager: %q, operation: %s, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: %s}", manager, operation, raw)
}

func tool(paths ...string) string  { return owns("tool Apply", paths...) }
func other(paths ...string) string { return owns("other Update", paths...) }

func TestReverse(t *testing.T) {
	o := func(spec string, owners ...string) map[string]any { return object(t, spec, owners...) }
	items := tool("env/=A/name", "env/=B/name", "env/=C/name")
	for name, c := range map[string]struct {
		apply        Apply
		now          map[string]any
		want         string
		changedSince []string
	}{
		"added, changed and removed": {
			apply: Apply{Before: o("a: 1, b: 1", tool("a", "b")), After: o("b: 2, c: 2", tool("b", "c"))}, want: "a: 1, b: 1",
		},
		"a field that was changed since": {
			apply: Apply{Before: o("replicas: 1, b: 1", tool("replicas", "b")), After: o("replicas: 2, b: 2", tool("replicas", "b"))},
			now:   o("replicas: 7, b: 2, d: 1", tool("b"), other("replicas", "d")),
			want:  "replicas: 7, b: 1, d: 1", changedSince: []string{"spec.replicas"},
		},
		"what a controller did while the tool ran": {
			apply: Apply{Before: o("b: 1, x: 1, gone: 1", tool("b"), other("x", "gone")), After: o("b: 2, x: 2, z: 2", tool("b"), other("x", "z"))},
			want:  "b: 1, x: 2, z: 2",
		},
		"another's field that the last manifest had": {
			apply: Apply{Before: o("b: 1, x: 5", tool("b"), other("x")), After: o("b: 1", tool("b")), LastManifest: o("b: 1, x: 1")},
			want:  "b: 1, x: 5",
		},
		"a default that came with the change": {
			apply: Apply{Before: o("type: Recreate", tool("type")), After: o("type: Rolling, rolling: {surge: 1}", tool("type"))},
			want:  "type: Recreate",
		},
		"an atomic map that a controller has taken over": {
			apply: Apply{
				Before: o("selector: {app: a, hash: h1}", other("selector")), After: o("selector: {app: b, hash: h2}", other("selector")),
				Manifest: o("selector: {app: b}"),
			},
			want: "selector: {app: a, hash: h2}",
		},
		"items return to their places": {
			apply: Apply{Before: o("env: [{name: A}, {name: B}]", items), After: o("env: [{name: C}, {name: B}]", items)},
			now:   o("env: [{name: C}, {name: B}, {name: D}]", items, other("env/=D/name")),
			want:  "env: [{name: A}, {name: B}, {name: D}]",
		},
		"only the order": {
			apply: Apply{Before: o("env: [{name: A}, {name: B}]", items), After: o("env: [{name: B}, {name: A}]", items)},
			want:  "env: [{name: A}, {name: B}]",
		},
		"an item that was removed since": {
			apply: Apply{Before: o("env: [{name: A, v: 1}, {name: B}]", items), After: o("env: [{name: A}, {name: B}]", items)},
			now:   o("env: [{name: B}]", items),
			want:  "env: [{name: B}]", changedSince: []string{`spec.env[name="A"]`},
		},
		"an empty map is a value": {
			apply: Apply{
				Before: o("from: [{pods: {}}], all: {}", tool("from", "all")),
				After:  o("from: [{spaces: {}}], all: {a: b}", tool("from", "all/a")),
			},
			want: "from: [{pods: {}}], all: {}",
		},
		"a field that must stay": {
			apply: Apply{Before: o("replicas: 1, b: 1"), After: o("replicas: 3, b: 2"), Keep: []Path{{"spec", "replicas"}}},
			want:  "replicas: 3, b: 1",
		},
		"a template that a controller has respelt": {
			apply: Apply{
				Before: o("template: {image: v1}"), After: o("template: {image: v2, readOnly: false, limits: {cpu: 0.5}}", other("template")),
				Whole: []Path{{"spec", "template"}}, Respelt: true,
			},
			now:  o("template: {image: v2, limits: {cpu: 500m}, resources: {}}", other("template")),
			want: "template: {image: v1}",
		},
		"a zero that the apply added": {
			apply: Apply{Before: o("template: {image: v1}"), After: o("template: {image: v1, runAsUser: 0}"), Respelt: true},
			want:  "template: {image: v1}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.apply.Managers = []string{"tool"}
			if c.now == nil {
				c.now = c.apply.After
			}
			got := c.apply.Reverse(c.now)
			if diff := cmp.Diff(object(t, c.want)["spec"], got.Object["spec"]); diff != "" {
				t.Error(diff)
			}
			if !slices.Equal(got.ChangedSince, c.changedSince) {
				t.Errorf("got %q as changed since, want %q", got.ChangedSince, c.changedSince)
			}
			if differs := !cmp.Equal(got.Object["spec"], c.now["spec"]); got.Needed() != differs {
				t.Errorf("Needed is %t, and the object differs: %t", got.Needed(), differs)
			}
			if c.apply.Reverse(got.Object).Needed() {
				t.Error("a second reversal would write again")
			}
		})
	}
}

func TestOvertaken(t *testing.T) {
	o := func(spec string, owners ...string) map[string]any { return object(t, spec, owners...) }
	apply := Apply{
		Managers: []string{"tool"}, Whole: []Path{{"spec", "template"}},
		Before: o("a: 1, template: {image: v1}", tool("a", "template")), After: o("a: 2, template: {image: v2}", tool("a", "template")),
	}
	later := strings.Replace(tool("template"), "{", `{time: "2030-01-01T00:00:00Z", `, 1)
	scaled := strings.Replace(owns("tool Update", "a"), "{", "{subresource: scale, ", 1)
	for name, c := range map[string]struct {
		now  map[string]any
		want bool
	}{
		"untouched":                  {apply.After, false},
		"another manager's change":   {o("a: 3, template: {image: v2}", tool("template"), other("a")), false},
		"scaled under the same name": {o("a: 3, template: {image: v2}", tool("template"), scaled), false},
		"another manager's removal":  {o("template: {image: v2}", tool("template")), false},
		"the tool's change":          {o("a: 1, template: {image: v2}", tool("a", "template")), true},
		"the tool's removal":         {o("template: {image: v2}", later), true},
		"anybody's new template":     {o("a: 2, template: {image: v3}", tool("a"), other("template")), true},
	} {
		if got := apply.Overtaken(c.now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func wantOwners(t *testing.T, got Owners, want ...string) {
	t.Helper()
	if !got.Equal(OwnersOf(object(t, "", want...))) {
		raw, _ := json.Marshal(got)
		t.Errorf("got the owners %s, want %s", raw, want)
	}
}

func TestOwnersGoBack(t *testing.T) {
	apply := Apply{Managers: []string{"tool"}, Before: object(t, "a: 1, b: 1, taken: 1", tool("a", "b"), other("taken"))}
	restored := object(t, "a: 1, b: 9, taken: 1, same: 1", owns("gate Update", "a", "taken"), other("b", "same"))
	wantOwners(t, apply.Owners(restored, "gate"), tool("a"), other("b", "taken", "same"))
}

func TestHandBack(t *testing.T) {
	mark := model.Restoration{Of: 4, Hash: "abc"}
	restore := owns(mark.Manager()+" Update", "c/=app/image", "c/=app/env/=A/.", "c/=app/env/=A/name", "c/=proxy/image")
	injector := owns("injector Apply", "c/=proxy/.", "c/=proxy/name")
	kept := strings.Replace(owns(mark.Manager()+" Update"), "fieldsV1: {}",
		`fieldsV1: {"f:metadata": {"f:annotations": {"f:rollout-gate/restored": {}}}}`, 1)

	applied := object(t, "", tool("selector", "c/=app/.", "c/=app/name"), injector, restore, owns("rollout-gate-restore/2/old Update", "x"))
	heir := tool("selector", "x", "c/=app/.", "c/=app/name", "c/=app/image", "c/=app/env/=A/.", "c/=app/env/=A/name")
	wantOwners(t, HandBack(applied, mark), heir, injector, kept)

	// The injector's next apply would remove any field that it got.
	patched := object(t, "", other("selector"), injector, restore)
	wantOwners(t, HandBack(patched, mark), other("selector"), injector, kept)

	wantOwners(t, HandBack(object(t, "", heir, kept), mark), heir, kept)
}
