package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	clean = `apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  template:
    spec:
      hostNetwork: true
      priority: 8
`
	asJSON = `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "web"},
	"spec": {"template": {"spec": {"hostNetwork": true, "priority": 8}}}}`
)

var web = Workload{
	Ref:      model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "web"},
	Template: expect.Template{"spec": map[string]any{"hostNetwork": true, "priority": 8.0}}.JSON(),
}

var onlyRollouts = []model.Kind{model.KindRollout}

func read(text string) (Set, error) {
	return Read([]string{"-"}, strings.NewReader(text), "shop", onlyRollouts)
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestSavedFormsReadAlike(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"BOM after cat":   "\ufeff# first\n---\n\ufeff" + clean,
		"PowerShell":      utf16(unicode.LittleEndian, strings.ReplaceAll(clean, "\n", "\r\n")),
		"UTF-16 BE JSON":  utf16(unicode.BigEndian, asJSON),
		"helm template":   "---\n# Source: a.yaml\n---\n\n--- # b\n" + clean + "...\n---\n",
		"anchors":         "x-pod: &pod {hostNetwork: true}\n" + strings.Replace(clean, "hostNetwork: true", "<<: *pod", 1),
		"YAML 1.1":        strings.NewReplacer("true", "yes", "8", "010").Replace(clean),
		"JSON with a tab": asJSON,
		"JSON stream":     asJSON + "\n" + asJSON,
		"JSON documents":  asJSON + "\n---\n" + asJSON,
		"List":            `{"kind": "List", "items": [` + asJSON + `]}`,
		"values file too": "replicas: 3\n---\n- 1\n---\n" + clean,
	} {
		set, err := read(text)
		if diff := cmp.Diff(Set{Workloads: []Workload{web}}, set); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWorkloadRefAndOtherKinds(t *testing.T) {
	set, err := read(`
{kind: Rollout, apiVersion: argoproj.io/v1alpha1, metadata: {name: a, namespace: x}, spec: {workloadRef: {kind: Deployment, name: d}}}
---
{kind: Deployment, metadata: {name: d}, spec: {template: {wrong: namespace}}}
---
{kind: Deployment, metadata: {name: d, namespace: x}, spec: {template: {right: one}}}
---
{kind: Rollout, apiVersion: rollouts.kruise.io/v1beta1, metadata: {name: b}}
---
{kind: Service, metadata: {name: a}}
---
{kind: Service, metadata: {name: b}}`)
	want := Set{
		Workloads: []Workload{{Ref: model.Ref{Kind: model.KindRollout, Namespace: "x", Name: "a"}, Template: expect.Template{"right": "one"}.JSON(), WorkloadRef: &model.WorkloadRef{Kind: "Deployment", Name: "d"}}},
		LeftOut:   []model.Ref{{Kind: model.KindDeployment, Namespace: "shop", Name: "d"}},
		Others:    []string{"Rollout (rollouts.kruise.io/v1beta1)", "Service"},
	}
	if diff := cmp.Diff(want, set); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func bomb(levels int) string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"bad indent":       {clean + "---\na: 1\n b: 2\n", "standard input: line 12"},
		"tab":              {"a:\n\tb: 1\n", "line 2"},
		"unknown anchor":   {"a: 1\nb: *nope\n", "line 2: a value begins with *"},
		"unrendered":       {"a: 1\nb: {{ .Values.password }}\n", "line 2: a mapping is used as a key"},
		"Latin-1":          {"a: 1\nb: caf\xe9 x\n", "line 2"},
		"no name":          {strings.Replace(clean, "name:", "generateName:", 1), "no metadata.name"},
		"no template":      {strings.Replace(clean, "template:", "templat:", 1), "neither spec.template nor"},
		"defined twice":    {clean + "---\n" + strings.Replace(clean, "8", "9", 1), "defined twice"},
		"missing ---":      {clean + strings.Replace(clean, "web", "api", 1), "is a --- missing?"},
		"alias bomb":       {bomb(9), "aliases expand to too much"},
		"many small bombs": {strings.Repeat("pad: ["+strings.Repeat("1,", 900)+"]\n"+bomb(3)+"---\n", 400), "aliases expand to too much"},
	} {
		if _, err := read(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := Read([]string{"-"}, io.Reader(endless{}), "shop", onlyRollouts); err == nil || !strings.Contains(err.Error(), "larger than 8 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("apps/web.YML", clean)
	write("README.md", "a: [")
	write(".git/x.yaml", "a: [")
	if set, err := Read([]string{dir}, nil, "shop", onlyRollouts); err != nil || len(set.Workloads) != 1 {
		t.Errorf("got %v, %v", set, err)
	}
	write("broken.json", "{\n\"a\": 1\n\"b\": 2}")
	if _, err := Read([]string{dir}, nil, "shop", onlyRollouts); err == nil || !strings.Contains(err.Error(), "broken.json: line 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, asJSON, bomb(2), utf16(unicode.LittleEndian, clean), `{"kind":"List","items":[[` + asJSON + `]]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := read(text)
		if err != nil {
			return
		}
		for _, r := range set.Workloads {
			if r.Name == "" || r.Template == nil && r.WorkloadRef == nil {
				t.Fatalf("got %+v", r)
			}
			template := r.Template.Decode()
			if diff := template.Compare(template, nil, nil).Unmet; len(diff) > 0 {
				t.Fatalf("%s differs from itself in %q", r.Template, diff)
			}
		}
	})
}
