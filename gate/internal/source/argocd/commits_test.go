package argocd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestRenderingKeepsItsWorkload(t *testing.T) {
	const database = `{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":"db"},"spec":{"template":{"spec":{"hostNetwork":true}}}}`
	var large []string
	for i := range 9 {
		large = append(large, fmt.Sprintf(`{"kind":"ConfigMap","metadata":{"name":"c%d"},"data":{"text":%q}}`, i, strings.Repeat("x", 1<<20)))
	}
	app := &App{client: &Client{plans: map[model.Kind]access.Plan{model.KindStatefulSet: {}}}}
	alone, _ := app.parse(manifests{[]string{database}})
	for name, objects := range map[string][]string{
		"in an app that is larger than one document may be": append(large, database),
		"before a namesake of another API group":            {database, strings.Replace(database, "apps/v1", "apps.kruise.io/v1beta1", 1)},
		"as the last of two sources gives it":               {strings.Replace(database, "true", "false", 1), database},
	} {
		r, err := app.parse(manifests{objects})
		if err != nil || len(r.set.Workloads) != 1 || !alone.keptBy(r) {
			t.Errorf("%s: got %d workloads, %v", name, len(r.set.Workloads), err)
		}
		changed := slices.Clone(objects)
		changed[slices.Index(changed, database)] = strings.Replace(database, "hostNetwork", "hostPID", 1)
		if other, _ := app.parse(manifests{changed}); len(r.differences(other)) != 1 {
			t.Errorf("%s: a change to it gives the differences %q", name, r.differences(other))
		}
	}
}
