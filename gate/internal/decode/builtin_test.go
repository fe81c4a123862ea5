package decode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func decodeFor(t *testing.T, d *Decoder, kind model.Kind, collection model.Collection, raw string) model.Batch {
	t.Helper()
	b := model.Batch{Collection: collection}
	if err := d.Append(&b, model.Ref{Kind: kind, Namespace: "shop", Name: "web"}, []byte(raw)); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestRevisionsHoldExactlyTheirTemplate(t *testing.T) {
	d := New(&sanitize.Secrets{}, nil, nil)
	template := func(labels, value string) string {
		return `"metadata":{"labels":{"app":"web"` + labels + `}},"spec":{"containers":[{"env":[{"name":"A","value":"` + value + `"}],"name":"app"}]}`
	}
	spec := decodeFor(t, d, model.KindDeployment, model.Builtins, `{"spec":{"template":{`+template("", "LEAK-1")+`}}}`)
	for value, want := range map[string]bool{"LEAK-1": true, "LEAK-2": false} {
		replicaSet := `{"spec":{"template":{` + template(`,"pod-template-hash":"5d4f"`, value) + `}}}`
		revision := `{"revision":2,"data":{"spec":{"template":{"$patch":"replace",` + template("", value) + `}}}}`
		rs, cr := decodeFor(t, d, model.KindDeployment, model.ReplicaSets, replicaSet), decodeFor(t, d, model.KindDaemonSet, model.Revisions, revision)
		digest := spec.Builtins[0].Template.Digest
		if (rs.ReplicaSets[0].Template.Digest == digest) != want || (cr.Revisions[0].Template.Digest == digest) != want {
			t.Errorf("%s: a revision should hold the template: %t", value, want)
		}
		if kept, _ := json.Marshal([]model.Batch{spec, rs, cr}); strings.Contains(string(kept), "LEAK") {
			t.Errorf("a value got through: %s", kept)
		}
		for _, raw := range []string{replicaSet, revision} {
			original, err := OriginalTemplate(model.KindDeployment, []byte(raw))
			if written, _ := json.Marshal(original); err != nil || string(written) != "{"+template("", value)+"}" {
				t.Errorf("a rollback would write %s (%v)", written, err)
			}
		}
	}
}

func TestFlaggerTarget(t *testing.T) {
	for raw, want := range map[string]bool{
		`{"metadata":{"managedFields":[{"manager":"helm"}]}}`:                                                            false,
		`{"metadata":{"managedFields":[{"manager":"flagger"}]}}`:                                                         true,
		`{"spec":{"template":{"spec":{"nodeSelector":{"flagger.app/scale-to-zero":"true"}}}}}`:                           true,
		`{"metadata":{"managedFields":[{"manager":"flagger"}],"ownerReferences":[{"kind":"Canary","controller":true}]}}`: false,
	} {
		if got := decodeFor(t, New(&sanitize.Secrets{}, nil, nil), model.KindDaemonSet, model.Builtins, raw).Builtins[0].Flagger; got != want {
			t.Errorf("%s: got %t", raw, got)
		}
	}
}
