package expect

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	converted, err := yaml.ToJSON([]byte("# so that it is not taken for JSON\n" + text))
	if err == nil {
		err = json.Unmarshal(converted, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// podSchema has each way in which a schema can list, refer to or leave open its fields.
func podSchema(t *testing.T) SchemaFunc {
	named := parse[map[string]*Schema](t, `
Template: {properties: {metadata: {properties: {labels: {}}}, spec: {allOf: [{$ref: "#/components/schemas/Spec"}]}}}
Spec:
  properties:
    containers: {items: {$ref: "#/components/schemas/Container"}}
    tolerations: {items: {properties: {key: {}}}}
    nodeSelector: {properties: {zone: {}}, additionalProperties: {type: string}}
    unpublished: {type: object}
Container:
  properties:
    name: {}
    resources: {properties: {limits: {properties: {cpu: {}}, x-kubernetes-preserve-unknown-fields: true}}}`)
	for _, schema := range named {
		schema.Link(named)
	}
	return func() (*Schema, error) { return named["Template"], nil }
}

func TestOnlyFieldsThatTheSchemaLacksAreIgnored(t *testing.T) {
	const app = "spec.containers[app].resources."
	live := parse[map[string]any](t, "spec: {containers: [{name: app}], tolerations: [{key: a}]}")
	for name, c := range map[string]struct {
		spec          string
		unmet, pruned []string
	}{
		"a stray field":           {"containers: [{name: app, resources: {strayField: 1}}]", nil, []string{app + "strayField"}},
		"a new limit":             {"containers: [{name: app, resources: {limits: {memory: 1Gi}}}]", []string{app + "limits.memory (unset, not 1Gi)"}, nil},
		"both":                    {"containers: [{name: app, resources: {strayField: 1, limits: {cpu: 1}}}]", []string{app + "limits.cpu (unset, not 1)"}, []string{app + "strayField"}},
		"in an entry of no name":  {"tolerations: [{key: a, stray: b}]", nil, []string{"spec.tolerations[0].stray"}},
		"a key of a map":          {"nodeSelector: {disk: ssd}", []string{"spec.nodeSelector.disk (unset, not ssd)"}, nil},
		"no fields are published": {"unpublished: {a: b}", []string{"spec.unpublished.a"}, nil},
	} {
		want := parse[Template](t, "{metadata: {name: web}, spec: {stray: null, "+c.spec+"}}")
		for range 2 { // the first comparison must leave the manifest as it was
			got := want.Compare(live, podSchema(t), nil)
			if unmet, pruned := got.Unmet, got.Pruned; !slices.Equal(unmet, c.unmet) || !slices.Equal(pruned, c.pruned) {
				t.Errorf("%s: got unmet %q and pruned %q, want %q and %q", name, unmet, pruned, c.unmet, c.pruned)
			}
		}
	}
}

func TestWithoutTheSchemaAFieldIsAwaitedAndNamed(t *testing.T) {
	want, fetches := parse[Template](t, "spec: {stray: 1}"), 0
	forbidden := func() (*Schema, error) { fetches++; return nil, errors.New("forbidden") }
	want.Compare(want, forbidden, nil)
	if fetches > 0 {
		t.Error("the schema was fetched for a template that matches")
	}
	got := want.Compare(nil, forbidden, nil)
	if unmet, pruned := got.Unmet, got.Pruned; len(unmet) != 1 || !strings.HasPrefix(unmet[0], "spec.stray (unset, not 1) (the API server's schema cannot be read") || pruned != nil {
		t.Errorf("got unmet %q and pruned %q", unmet, pruned)
	}
}

func TestStrategyDiff(t *testing.T) {
	for name, c := range map[string]struct{ want, live, differs string }{
		"written back by the controller": {
			"canary: {dynamicStableScale: false, steps: [{analysis: {templates: [{templateName: a}]}}, {pause: {}}]}",
			"canary: {steps: [{analysis: {analysisRunMetadata: {}, templates: [{templateName: a}]}}, {pause: {}}]}", ""},
		"another weight":            {"canary: {steps: [{setWeight: 20}]}", "canary: {steps: [{setWeight: 50}]}", "canary.steps[0].setWeight (50, not 20)"},
		"a step removed":            {"canary: {steps: [{pause: {}}]}", "canary: {steps: [{pause: {}}, {pause: {}}]}", "canary.steps (2 steps, not 1)"},
		"all steps removed":         {"canary: {}", "canary: {steps: [{pause: {}}]}", "canary.steps (1 steps, not 0)"},
		"steps in another order":    {"canary: {steps: [{pause: {}}, {setWeight: 0}]}", "canary: {steps: [{setWeight: 0}, {pause: {}}]}", "canary.steps[0].pause spec.strategy.canary.steps[1].setWeight (unset, not 0)"},
		"a pause made manual":       {"canary: {steps: [{pause: {}}]}", "canary: {steps: [{pause: {duration: 5}}]}", "canary.steps[0].pause.duration"},
		"another kind":              {"canary: {}", "blueGreen: {activeService: a}", "canary"},
		"auto-promotion turned off": {"blueGreen: {autoPromotionEnabled: false}", "blueGreen: {}", "blueGreen.autoPromotionEnabled (unset, not false)"},
		"an analysis added":         {"canary: {analysis: {templates: [{templateName: a}]}}", "canary: {}", "canary.analysis.templates[0]"},
	} {
		unmet := parse[Strategy](t, c.want).Compare(parse[map[string]any](t, c.live), nil, nil).Unmet
		if got := strings.TrimPrefix(strings.Join(unmet, " "), "spec.strategy."); got != c.differs {
			t.Errorf("%s: got %q, want %q", name, got, c.differs)
		}
	}
}

func TestExtras(t *testing.T) {
	want := parse[Template](t, "spec: {containers: [{name: app, env: [{name: A}]}]}")
	live := parse[map[string]any](t, "spec: {containers: [{name: app, tty: true, env: [{name: A}, {name: B, value: secret}]}, {name: proxy}], initContainers: [{name: app}]}")
	if got := want.Extras(live); !slices.Equal(got, []string{"spec.containers[app].env[B]", "spec.containers[proxy]", "spec.initContainers[app]"}) {
		t.Errorf("got %q", got)
	}
	if got := slices.Concat(want.Extras(want), Template(nil).Extras(live)); got != nil {
		t.Errorf("got %q with an equal manifest, or with none", got)
	}
}
