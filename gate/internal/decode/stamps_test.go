package decode

import (
	"fmt"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func TestWhatCountsAsAStamp(t *testing.T) {
	owns := func(manager, annotation, more string) string {
		return fmt.Sprintf(`{"manager":%q,"fieldsV1":{"f:spec":{"f:template":{"f:metadata":{"f:annotations":{"f:%s":{}}}%s}}}}`,
			manager, annotation, more)
	}
	const spec, restart = `,"f:spec":{"f:containers":{}}`, "kubectl.kubernetes.io/restartedAt"
	d := New(&sanitize.Secrets{}, nil, nil)
	template := func(managers, annotations, env string) model.Template {
		return decodeFor(t, d, model.KindDeployment, model.Builtins, fmt.Sprintf(`{"metadata":{"managedFields":[%s]},"spec":{"template":{
			"metadata":{"annotations":{%s}},"spec":{"containers":[{"name":"app","image":"web:v2","env":[%s]}]}}}}`,
			managers, annotations, env)).Builtins[0].Template
	}
	helm := owns("helm", "checksum", spec)
	released := template(helm, `"checksum":"a"`, "")
	reloaded := template(helm+","+owns("wave", "hash", ""), `"checksum":"a","hash":"1"`, "")
	for name, c := range map[string]struct {
		before, after model.Template
		isStamp       bool
	}{
		"another manager's annotation": {released, reloaded, true},
		"the same again":               {reloaded, template(helm+","+owns("wave", "hash", ""), `"checksum":"a","hash":"2"`, ""), true},
		"Reloader's variable":          {released, template(helm, `"checksum":"a"`, `{"name":"STAKATER_X_SECRET","value":"1"}`), true},
		"a restart after a restore": {
			template(owns("rollout-gate", restart, spec), `"`+restart+`":"1"`, ""),
			template(owns("kubectl-rollout", restart, ""), `"`+restart+`":"2"`, ""), true,
		},
		"a stamp taken away":           {reloaded, released, false},
		"the release's own annotation": {released, template(helm, `"checksum":"b"`, ""), false},
		"that annotation taken over":   {released, template(owns("kubectl-patch", "checksum", ""), `"checksum":"b"`, ""), false},
		"another tool's release":       {released, template(helm+","+owns("argocd", "commit", spec), `"checksum":"a","commit":"1"`, ""), false},
		"a stamp and a variable": {
			released, template(helm+","+owns("wave", "hash", ""), `"checksum":"a","hash":"1"`, `{"name":"MODE","value":"1"}`), false,
		},
		"no managedFields": {template("", `"checksum":"a"`, ""), template("", `"checksum":"a","hash":"1"`, ""), false},
	} {
		if got := c.after.Restamps(c.before); got != c.isStamp {
			t.Errorf("%s: counts as a stamp: %t", name, got)
		}
	}
}
