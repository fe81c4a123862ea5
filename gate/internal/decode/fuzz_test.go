package decode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

var collectionsOf = map[model.Kind][]model.Collection{
	model.KindRollout: {
		model.Rollouts, model.Workloads, model.ReplicaSets, model.Services, model.Runs, model.Experiments,
		model.Events, model.Pods, model.PodEvents, model.AnalysisPods,
	},
	model.KindDeployment:  {model.Builtins, model.ReplicaSets},
	model.KindStatefulSet: {model.Builtins, model.Revisions},
	model.KindDaemonSet:   {model.Builtins},
	model.KindJob:         {model.Builtins},
}

// FuzzObject decodes each input as an object of every collection. What decodes must do so
// alike every time, since the judge compares one read with the next, and must fit into a recording.
func FuzzObject(f *testing.F) {
	const (
		meta = `"metadata":{"name":"web-abc-2-1.1","resourceVersion":"7","creationTimestamp":"2026-01-02T03:04:05Z","labels":{"rollout-type":"Step","step-index":"1"},
			"annotations":{"commit":"abc","rollout.argoproj.io/revision":"2","rollout.argoproj.io/revision-history":"1","rollout.argoproj.io/ephemeral-metadata":"{\"labels\":{\"role\":\"stable\"}}"},
			"ownerReferences":[{"kind":"Rollout","name":"web","controller":true}],"managedFields":[{"manager":"argocd-controller","fieldsV1":{"f:spec":{"f:strategy":{}}}}]}`
		containers = `"containers":[{"name":"app","image":"web:1","args":["--password","hunter2hunter2"],"env":[{"name":"TOKEN","value":"{{args.n}}"}],
			"resources":{"limits":{"memory":"1Gi"}},"readinessProbe":{"httpGet":{"port":80}}}]`
		template = `{"metadata":{"annotations":{"a":"1","b":"2"}},"spec":{` + containers + `,
			"affinity":{"podAntiAffinity":{"required":[{"labelSelector":{"matchExpressions":[{"key":"rollouts-pod-template-hash"}]}}]}}}}`
		strategy = `{"canary":{"maxUnavailable":"25%","trafficRouting":{"istio":{}},"steps":[{"setWeight":20},{"pause":{"duration":"1m"}},{"analysis":{"templates":[{}]}}]}}`
	)
	for _, rest := range []string{
		`"spec":{"replicas":3,"selector":{"matchLabels":{"app":"web"}},"template":` + template + `,"strategy":` + strategy + `},
			"status":{"conditions":[{"type":"Progressing","status":"True"}],"canary":{"weights":{},"stepPluginStatuses":[{"operation":"Run"}]}}`,
		`"spec":{"workloadRef":{"kind":"Deployment","name":"web"},"strategy":{"blueGreen":{}}},"status":{"observedGeneration":"3","pauseConditions":[{"reason":"BlueGreenPause"}]}`,
		`"spec":{"args":[{"name":"n","value":"2"}],"dryRun":[{"metricName":".*"}],"metrics":[{"name":"m","count":"{{args.n}}"}],"analyses":[{"name":"a","requiredForCompletion":true}]},
			"status":{"phase":"Failed","metricResults":[{"name":"m","measurements":[{"value":"0.5"}]}],"analysisRuns":[{"name":"a","phase":"Failed"}]}`,
		`"spec":{` + containers + `,"readinessGates":[{"conditionType":"lb"}]},"status":{"containerStatuses":[{"name":"app","lastState":{"terminated":{"exitCode":1}}}]}`,
		`"revision":2,"data":{"spec":{"template":` + template + `}}`,
		`"involvedObject":{"kind":"Pod","name":"web-abc-x"},"type":"Warning","reason":"Unhealthy","message":"Readiness probe failed"`,
	} {
		f.Add([]byte("{" + meta + "," + rest + "}"))
	}
	var wanted expect.Strategy
	if err := json.Unmarshal([]byte(strategy), &wanted); err != nil {
		f.Fatal(err)
	}
	inAnyOrder := cmpopts.SortSlices(strings.Compare)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if _, err := Peek(raw); err == nil && !json.Valid(raw) {
			t.Error("Peek accepts what is not JSON")
		}
		for kind, collections := range collectionsOf {
			target := model.Ref{Kind: kind, Namespace: "shop", Name: "web"}
			d := New(&sanitize.Secrets{}, []string{"commit"}, map[model.Ref]expect.TemplateJSON{target: []byte(template)})
			d.Strategies = map[model.Ref]expect.Strategy{target: wanted}
			for _, collection := range collections {
				first, second := model.Batch{Collection: collection}, model.Batch{Collection: collection}
				err := d.Append(&first, target, raw)
				if empty := cmp.Equal(first.Objects, model.Objects{}); empty != (err != nil) {
					t.Errorf("%s of a %s: got %+v with the error %v", collection, kind, first.Objects, err)
				}
				_ = d.Append(&second, target, raw)
				if diff := cmp.Diff(first, second, inAnyOrder); diff != "" {
					t.Errorf("%s of a %s decode in two ways:\n%s", collection, kind, diff)
				}
				if _, err := json.Marshal(first); err != nil {
					t.Errorf("%s of a %s: %v", collection, kind, err)
				}
			}
			if original, err := OriginalTemplate(kind, raw); err == nil && kind == model.KindRollout {
				metadata, _ := original["metadata"].(map[string]any)
				if labels, _ := metadata["labels"].(map[string]any); labels[HashLabel] != nil {
					t.Errorf("a rollback would write the controller's label: %v", original)
				}
			}
		}
	})
}
