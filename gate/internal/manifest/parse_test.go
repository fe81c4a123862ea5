package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	service     = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
	serviceJSON = `{"kind": "Service", "metadata": {"name": "web"}}`
)

// kubectl's decoder by itself refuses some of these, and silently drops the second document of others.
func TestEveryDocumentOfAFileIsRead(t *testing.T) {
	want, _ := read(service + "---\n" + clean)
	for name, text := range map[string]string{
		"CR alone":                    strings.ReplaceAll(service+"---\n"+clean, "\n", "\r"),
		"no last newline":             service + "---\n" + strings.TrimSpace(clean),
		"a document on the --- line":  service + "--- " + asJSON,
		"a tag on the --- line":       service + "--- !!map\n" + clean,
		"directives":                  "%YAML 1.1\n---\n" + service + "...\n%YAML 1.1\n---\n" + clean,
		"a comment that says kind":    service + "---\n# one kind, another kind\n" + clean,
		"JSON on one line":            serviceJSON + strings.ReplaceAll(asJSON, "\n", ""),
		"JSON arrays":                 "[" + serviceJSON + "]\n[" + asJSON + "]",
		"a YAML array":                "[{kind: Service, metadata: {name: web}}]\n---\n" + clean,
		"JSON, JSON and YAML":         serviceJSON + "\n" + serviceJSON + "\n---\n" + clean,
		"a long JSON stream":          strings.Repeat(`{"pad": "`+strings.Repeat("x", 1<<20)+"\"}\n", 9) + serviceJSON + "\n" + asJSON,
		"values that JSON cannot say": "limit: .inf\n~: x\n---\n" + service + "---\n" + clean,
		"values with dashes":          "key: \"a\n-----END\"\n---\n" + service + "---\n" + clean,
	} {
		got, err := read(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaultsAreLocatedAndQuoteNoValue(t *testing.T) {
	const before = service + "---\n" // the fault's document begins on line 4
	for name, c := range map[string]struct{ text, want string }{
		"two objects":             {service + clean, "line 4: two objects"},
		"two flow objects":        {"{a: hunter2}, \n{kind: Rollout}", "line 4: two objects"},
		"an object after ...":     {"a: hunter2\n...\n" + clean, "line 4: two objects"},
		"an indented object":      {"  a: hunter2\n" + clean, "line 4: two objects"},
		"two objects and aliases": {"a: &a kind\nb: [*a, *a, *a]\n" + service + clean, "line 4: two objects"},
		"an alias":                {"a: 1\nb: *hunter2\n", "line 6: a value begins with *"},
		"a Markdown block":        {"```yaml\n" + clean + "```\n", "Markdown block"},
		"tabs":                    {"a:\n\tb: hunter2\n", "line 6: found character that cannot start any token; the document is indented with tabs"},
		"a no-break space":        {"a:\u00a0hunter2\nb: 1\n", "no-break space"},
		"a tag":                   {"a: 1\nb: !!int hunter2\n", "line 6: a value does not fit"},
		"a mapping as a key":      {"a: {{hunter2: 1}}\n", "line 5: a mapping is used as a key"},
		"a null key":              {"kind: Secret\n~: hunter2\n", "line 4: kubectl cannot read"},
		"an alias of itself":      {"a: &hunter2 [*hunter2]\n", "aliases expand to too much"},
		"a long text, repeated":   {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 99) + "]\n", "aliases expand to too much"},
		"a huge document":         {strings.Repeat("- hunter2\n", 1<<20), "line 4: the document is larger than 8 MiB"},
	} {
		if _, err := read(before + c.text); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAllTheInputHasALimit(t *testing.T) {
	r := reader{bytesLeft: 10 * len(service), expansionLeft: spareExpansion}
	if err := r.read("many.yaml", strings.NewReader(strings.Repeat(service+"---\n", 10))); err == nil || !strings.Contains(err.Error(), "larger than 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestUnrenderedTemplateIsNamedAsTheCause(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(clean, old, with, 1) }
	for name, text := range map[string]string{
		"a value":             edit("web", "{{ .Release.Name }}"),
		"a condition":         "{{- if .Values.enabled }}\n" + clean + "{{- end }}\n",
		"an include":          edit("  name: web\n", "  name: web\n  labels:\n    {{- include \"labels\" . | nindent 4 }}\n"),
		"a comment":           "{{/* the Rollout */}}\n" + clean,
		"a variable":          "{{ $name := .Values.name }}\n" + clean,
		"a choice of kinds":   edit("kind: Rollout", "kind: Deployment # {{else}}\nkind: Rollout"),
		"a quoted name":       edit("web", `"{{ .Release.Name }}"`),
		"a part of a name":    edit("web", "web-{{.Values.suffix}}"),
		"a quoted namespace":  edit("name: web", "name: web\n  namespace: '{{ .Release.Namespace }}'"),
		"a quoted image":      edit("priority: 8", `containers: [{name: app, image: "web:{{ .Values.tag }}"}]`),
		"a template included": edit("  template:\n    spec:\n      hostNetwork: true\n      priority: 8", "  template: '{{ include \"pod\" . }}'"),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), "Helm template") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := read("a: '{{args.name}} {{ templates.canary.podTemplateHash }}'\n b: 1\n"); err == nil || strings.Contains(err.Error(), "Helm") {
		t.Errorf("the arguments of an analysis: got %v", err)
	}
	if _, err := read(edit("priority: 8", `containers: [{name: app, args: ["--format={{ .Name }}"]}]`)); err != nil {
		t.Errorf("a program's own template: got %v", err)
	}
}

func TestLinkedFoldersAreReadOnce(t *testing.T) {
	root := t.TempDir()
	given, elsewhere := filepath.Join(root, "given"), filepath.Join(root, "elsewhere")
	for _, err := range []error{
		os.Mkdir(given, 0o700), os.Mkdir(elsewhere, 0o700), os.WriteFile(filepath.Join(elsewhere, "web.yaml"), []byte(clean), 0o600),
		os.Symlink(elsewhere, filepath.Join(given, "base")), os.Symlink(given, filepath.Join(elsewhere, "loop")), os.Symlink("nowhere", filepath.Join(given, "dangling")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r := reader{bytesLeft: maxInput}
	if err := r.readPath(given, nil); err != nil || len(r.objects) != 1 {
		t.Errorf("got %v, %v", r.objects, err)
	}
}
