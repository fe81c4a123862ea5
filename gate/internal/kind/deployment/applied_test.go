package deployment

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func podTemplate(image, cpu, password string) string {
	return fmt.Sprintf(`{"spec":{"containers":[{"name":"app","image":%q,"resources":{"requests":{"cpu":%q}},
		"env":[{"name":"DSN","value":%q}]}]}}`, image, cpu, password)
}

// afterHelm judges a finished Deployment that holds the template, once Helm has applied web:v2 with 10m of CPU. cpuOwner owns that field.
func afterHelm(t *testing.T, live, cpuOwner string) result.Rollout {
	t.Helper()
	manifests := map[model.Ref]expect.TemplateJSON{ref: []byte(podTemplate("web:v2", "10m", "first-secret"))}
	decoded := model.Batch{Collection: model.Builtins}
	raw := fmt.Sprintf(`{"metadata":{"managedFields":[{"manager":%q,"fieldsV1":{"f:spec":{"f:template":{"f:spec":{"f:containers":{
		"k:{\"name\":\"app\"}":{"f:resources":{"f:requests":{"f:cpu":{}}}}}}}}}}]},"spec":{"template":%s}}`, cpuOwner, live)
	if err := decode.New(&sanitize.Secrets{}, nil, manifests).Append(&decoded, ref, []byte(raw)); err != nil {
		t.Fatal(err)
	}
	s := world(0, 2)
	s.Builtin().Template = decoded.Builtins[0].Template
	s.ReplicaSets[1].Template = s.Builtin().Template

	delivered := judge.Delivered{ByCommand: true, FieldManager: "helm"}
	instruction := judge.Instruction{
		Expect: expect.Update{Manifest: true, Applied: delivered.Applied()}, Delivered: delivered, ExpectedBy: 10 * time.Minute,
	}
	j := judge.New(ref, func() judge.KindRules { return New(model.Target{Ref: ref}) }, judge.Options{Strict: true}, instruction)
	in := judge.Input{Snapshot: s, Loaded: true}
	j.Observe(in)
	in.Change.Op = model.OpRead
	if !j.Observe(in).Done {
		t.Fatal("the gate waits, though the tool has ended")
	}
	return j.Result()
}

func TestManifestThatAToolHasApplied(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for name, c := range map[string]struct {
		live, cpuOwner string
		reason         result.Reason
		says           string
	}{
		"as it was sent":       {podTemplate("web:v2", "10m", "first-secret"), "helm", result.Completed, "the manifest's pod template"},
		"a digest was added":   {podTemplate("web:v2"+digest, "10m", "first-secret"), "helm", result.Completed, "the manifest's pod template"},
		"another registry":     {podTemplate("m.test/web:v2", "10m", "first-secret"), "helm", result.Completed, "(m.test/web:v2, not web:v2)"},
		"a request was raised": {podTemplate("web:v2", "1", "first-secret"), "helm", result.Completed, "(1, not 10m)"},
		"a variable changed":   {podTemplate("web:v2", "10m", "other-secret"), "helm", result.Completed, "env[DSN].value"},
		"drift":                {podTemplate("web:v2", "1", "first-secret"), "kubectl-edit", result.NotProven, "set by kubectl-edit"},
		"another tag":          {podTemplate("web:v1", "1", "first-secret"), "helm", result.UpdateNotSynced, "(web:v1, not web:v2)"},
		"only a digest":        {podTemplate("web"+digest, "10m", "first-secret"), "helm", result.UpdateNotSynced, "not web:v2"},
	} {
		t.Run(name, func(t *testing.T) {
			r := afterHelm(t, c.live, c.cpuOwner)
			report := fmt.Sprint(r)
			if r.Reason != c.reason || !strings.Contains(report, c.says) || strings.Contains(report, "-secret") {
				t.Errorf("got %s, want %s with %q and no variable's value: %s", r.Reason, c.reason, c.says, report)
			}
		})
	}
}
