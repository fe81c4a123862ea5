package argocd

import (
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestAppsThatArgoCDCannotDescribeAreRefused(t *testing.T) {
	const (
		code     = `{"repoURL":"https://git.example.com/shop"}`
		values   = `{"repoURL":"https://git.example.com/values"}`
		chart    = `{"repoURL":"https://charts.example.com","chart":"shop"}`
		hydrator = `"sourceHydrator":{"drySource":` + code + `}`
		stranger = `{"group":"apps","kind":"Deployment","namespace":"shop","name":"stranger"}`
	)
	sources := func(first, second string) string { return `"sources":[` + first + "," + second + "]" }
	for name, c := range map[string]struct {
		version, spec, commit, synced string
		refused                       bool
	}{
		"2.10, one source":                     {version: "v2.10.9+c071af8", spec: `"source":` + code, commit: commit},
		"2.10, two sources":                    {version: "v2.10.9+c071af8", spec: sources(code, code), commit: commit, refused: true},
		"2.10, two sources and no commit":      {version: "v2.10.9+c071af8", spec: sources(chart, values), refused: true},
		"2.11, two sources in one repository":  {version: "v2.11.0", spec: sources(code, code), commit: commit},
		"2.11, the commit in the second":       {version: "v2.11.0", spec: sources(chart, values), commit: commit, refused: true},
		"2.11, no commit":                      {version: "v2.11.0", spec: sources(chart, values)},
		"2.12, the commit in the second":       {version: "v2.12.0", spec: sources(chart, values), commit: commit},
		"no version":                           {spec: sources(code, code), refused: true},
		"a hydrator":                           {spec: hydrator, commit: commit, refused: true},
		"a hydrator and no commit":             {spec: hydrator},
		"a hydrator that syncs other workload": {spec: hydrator, synced: stranger, refused: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeArgoCD(1)
			f.answers["version"] = fmt.Sprintf(`{"Version":%q}`, c.version)
			f.answers["shop"] = fmt.Sprintf(`{"metadata":{"name":"shop"},"spec":{%s},"status":{"resources":[%s]}}`, c.spec, c.synced)
			_, err := f.connect(t).Open(t.Context(), shop, c.commit)
			if c.refused != result.HasReason(err, result.UnsupportedApp) || (!c.refused && err != nil) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestTheMarkOfAParentApp(t *testing.T) {
	const label, byLabel, byAnnotation = `"labels":{"app.kubernetes.io/instance":"root"}`, "", "annotation"
	id := func(value string) string { return `"annotations":{"argocd.argoproj.io/tracking-id":"` + value + `"}` }
	for name, c := range map[string]struct{ marks, method, want string }{
		"the annotation":             {id("root:argoproj.io/Application:argocd/shop"), byAnnotation, "root"},
		"in another namespace":       {id("team_root:argoproj.io/Application:argocd/shop"), byAnnotation, "team_root"},
		"copied from another app":    {id("root:argoproj.io/Application:argocd/blog"), byAnnotation, ""},
		"no name of an app":          {id("../root:argoproj.io/Application:argocd/shop"), byAnnotation, ""},
		"the label":                  {label, byLabel, "root"},
		"a label that does not mark": {label, byAnnotation, ""},
		"Helm's label":               {label + `,"annotations":{"meta.helm.sh/release-name":"root"}`, byLabel, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeArgoCD(0)
			f.answers["settings"] = fmt.Sprintf(`{"appLabelKey":"app.kubernetes.io/instance","trackingMethod":%q}`, c.method)
			var meta metadata
			if err := json.Unmarshal([]byte("{"+c.marks+"}"), &meta); err != nil {
				t.Fatal(err)
			}
			a := &App{Ref: shop, client: f.connect(t)}
			got, err := a.managingApp(t.Context(), a.nameOf(shop), meta)
			if got != c.want || err != nil {
				t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
			}
		})
	}
}

func TestWhichGeneratorsMayReadTheRepository(t *testing.T) {
	git := func(address string) string { return fmt.Sprintf(`{"git":{"repoURL":%q}}`, address) }
	matrix := func(second string) string { return `{"matrix":{"generators":[{"clusters":{}},` + second + `]}}` }
	for text, want := range map[string]bool{
		git("https://git.example.com/org/shop"):            true,
		git("git@git.example.com:Org/shop.git"):            true,
		git("ssh://git@git.example.com:2222/org/shop.git"): true,
		git("{{ .repository }}"):                           true,
		matrix(git("https://git.example.com/org/shop/")):   true,
		`{"plugin":{}}`: true,
		git("https://git.example.com/org/shop-docs"):    false,
		matrix(git("https://git.example.com/org/blog")): false,
		`{"list":{"elements":[]},"selector":{}}`:        false,
	} {
		var g generator
		if err := json.Unmarshal([]byte(text), &g); err != nil {
			t.Fatal(err)
		}
		if got := mayRead([]generator{g}, []string{"https://git.example.com/org/shop.git"}); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestOnlyAChangeThatMayRenderChangesTheFingerprint(t *testing.T) {
	fingerprint := func(source string) string {
		var spec appSpec
		if err := json.Unmarshal([]byte(`{"source":{"repoURL":"https://git.example.com/shop"`+source+`}}`), &spec); err != nil {
			t.Fatal(err)
		}
		return spec.fingerprint()
	}
	for source, wantSame := range map[string]bool{
		`,"directory":{"recurse":false,"jsonnet":{}}`: true,
		`,"helm":{"valueFiles":[]}`:                   true,
		`,"helm":{"valuesObject":{"cache":false}}`:    false,
		`,"targetRevision":"v2"`:                      false,
	} {
		if same := fingerprint(source) == fingerprint(""); same != wantSame {
			t.Errorf("%s: same is %t", source, same)
		}
	}
}
