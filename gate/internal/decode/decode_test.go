package decode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func batchOf(t *testing.T, d *Decoder, kind model.Collection, raw string) model.Batch {
	t.Helper()
	b := model.Batch{Collection: kind}
	if err := d.Append(&b, model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "web"}, []byte(raw)); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestNoValueGetsThrough(t *testing.T) {
	var secrets sanitize.Secrets
	d := New(&secrets, []string{"commit"}, nil)
	const spec = `{"containers":[{"name":"app","image":"web:1","args":["LEAK-arg"],"env":[{"name":"A","value":"LEAK-env"},{"name":"DB_PASSWORD","value":"LEAK-echoed"}],
		"readinessProbe":{"httpGet":{"path":"/ready?key=LEAK-query","port":80,"httpHeaders":[{"name":"X","value":"LEAK-header"}]}}}]}`
	const meta = `"metadata":{"name":"web","annotations":{"commit":"abc","kubectl.kubernetes.io/last-applied-configuration":"LEAK-applied"}}`
	for kind, raw := range map[model.Collection]string{
		model.Rollouts:    `{` + meta + `,"spec":{"template":{` + meta + `,"spec":` + spec + `}},"status":{"message":"Invalid value: LEAK-echoed"}}`,
		model.ReplicaSets: `{` + meta + `,"spec":{"template":{"spec":` + spec + `}}}`,
		model.Pods:        `{` + meta + `,"spec":` + spec + `,"status":{"containerStatuses":[{"name":"app","state":{"terminated":{"exitCode":1,"message":"LEAK-output"}}}]}}`,
		model.Runs: `{` + meta + `,"spec":{"args":[{"name":"api-token","value":"LEAK-token"},{"name":"q","value":"LEAK-plain"}],"metrics":[{"name":"m"}]},
			"status":{"message":"bad LEAK-token in https://m.test/?q=LEAK-plain"}}`,
	} {
		recorded, err := json.Marshal(batchOf(t, d, kind, raw))
		if err != nil || strings.Contains(secrets.Mask(string(recorded)), "LEAK") {
			t.Errorf("%s: %v: %s", kind, err, recorded)
		}
	}
}

func TestCutShort(t *testing.T) {
	const once = `"count":1,"measurements":[{"phase":"Successful"}]`
	for name, c := range map[string]struct {
		spec, metric, result string
		want                 bool
	}{
		"no result":               {``, ``, `"name":"other"`, true},
		"one of one":              {``, ``, `"name":"m",` + once, false},
		"one of two":              {``, `,"count":"2"`, `"name":"m",` + once, true},
		"endless":                 {``, `,"interval":"1s"`, `"name":"m",` + once, true},
		"count from an argument":  {`"args":[{"name":"n","value":"1"}],`, `,"count":"{{ args.n }}"`, `"name":"m",` + once, false},
		"count that is not known": {``, `,"count":"{{args.n}}"`, `"name":"m",` + once, true},
		"enough in a row":         {``, `,"count":9,"consecutiveSuccessLimit":1`, `"name":"m","consecutiveSuccess":1,` + once, false},
		"interrupted Job":         {``, ``, `"name":"m","count":1,"measurements":[{"phase":"Successful","message":"Metric Terminated"}]`, true},
		"dry run, never begun":    {`"dryRun":[{"metricName":".*"}],`, ``, `"name":"other"`, false},
	} {
		raw := `{"spec":{"terminate":true,` + c.spec + `"metrics":[{"name":"m"` + c.metric + `}]},"status":{"phase":"Successful","metricResults":[{` + c.result + `}]}}`
		if got := batchOf(t, New(&sanitize.Secrets{}, nil, nil), model.Runs, raw).Runs[0].CutShort(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestReplicaSetHoldsTemplate(t *testing.T) {
	d := New(&sanitize.Secrets{}, nil, nil)
	object := func(container string) string {
		return `{"spec":{"template":{"spec":{"containers":[{"name":"app",` + container + `}]}}}}`
	}
	r := batchOf(t, d, model.Rollouts, object(`"image":"web:2","env":[{"name":"A","value":"2"}]`)).Rollouts[0]
	for container, want := range map[string]bool{
		`"image":"mirror.test/web:2@sha256:1","imagePullPolicy":"Always","env":[{"name":"INJECTED"},{"name":"A","value":"2"}]`: true,
		`"image":"web:1","env":[{"name":"A","value":"2"}]`:                                                                     false,
		`"image":"web:2","env":[{"name":"A","value":"1"}]`:                                                                     false,
	} {
		if got := batchOf(t, d, model.ReplicaSets, object(container)).ReplicaSets[0].Holds(r.Template, &r); got != want {
			t.Errorf("%s: got %t", container, got)
		}
	}
}

func TestNothingHidesWhatSharesItsStep(t *testing.T) {
	for main, want := range map[string]model.Step{
		`"setWeight":20`:                {Kind: model.StepWeight, Weight: 20},
		`"pause":{}`:                    {Kind: model.StepManual},
		`"analysis":{"templates":[{}]}`: {Kind: model.StepAnalysis},
		`"experiment":{}`:               {Kind: model.StepExperiment},
	} {
		for _, other := range []string{"setCanaryScale", "setHeaderRoute", "setMirrorRoute", "plugin"} {
			raw := `{"spec":{"strategy":{"canary":{"steps":[{` + main + `,"` + other + `":{}}]}}}}`
			want.Scales = other == "setCanaryScale" && (want.Kind == model.StepAnalysis || want.Kind == model.StepExperiment)
			if got := batchOf(t, New(&sanitize.Secrets{}, nil, nil), model.Rollouts, raw).Rollouts[0].Step(); got != want {
				t.Errorf("%s beside %s: got %+v", main, other, got)
			}
		}
	}
}

func TestOriginalTemplate(t *testing.T) {
	got, err := OriginalTemplate(model.KindRollout, []byte(`{"metadata":{"annotations":{"rollout.argoproj.io/ephemeral-metadata":"{\"labels\":{\"role\":\"stable\"}}"}},
	"spec":{"template":{"metadata":{"labels":{"app":"web","role":"stable","rollouts-pod-template-hash":"abc"}},"spec":{"priority":9007199254740993,"affinity":{"podAntiAffinity":
	{"requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":{"matchExpressions":[{"key":"rollouts-pod-template-hash"}]}}]}}}}}}`))
	written, _ := json.Marshal(got)
	if diff := cmp.Diff(`{"metadata":{"labels":{"app":"web"}},"spec":{"priority":9007199254740993}}`, string(written)); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRoleOfARunWhoseLabelWasOverwritten(t *testing.T) {
	for name, want := range map[string]model.Role{
		"web-abc-2": model.RoleBackground, "web-abc-2.1": model.RoleBackground, "web-abc-2-0": model.RoleStep, "web-abc-2-pre.1": model.RolePre, "web-abc-2-post": model.RolePost,
	} {
		raw := `{"metadata":{"name":"` + name + `","labels":{"rollout-type":"canary"},"ownerReferences":[{"kind":"Rollout","controller":true}]}}`
		if got := batchOf(t, New(&sanitize.Secrets{}, nil, nil), model.Runs, raw).Runs[0].Role; got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
