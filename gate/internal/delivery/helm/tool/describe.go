package tool

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// describe names what is in a revision.
func (r *release) describe(stored *revision) model.HelmContents {
	described := model.HelmContents{Revision: stored.number}
	for _, h := range stored.hooks {
		described.RollbackHooks = described.RollbackHooks || h.runsAt("rollback")
		if h.deploys() {
			described.Hooks = append(described.Hooks, h.HelmHook)
		}
	}
	described.Unmet = unmet(r.host.Options.Judge.Expect, stored.objects(true, hook.deploys))
	return described
}

// unmet lists what --image and --annotation expect, and no workload of the revision has.
func unmet(want expect.Update, revision *contents.Contents) []string {
	var all model.Template
	annotations := map[[2]string]bool{}
	for _, o := range revision.Objects {
		if !contents.IsWorkload(o.ObjectRef) {
			continue
		}
		all.Containers = append(all.Containers, containersOf(o)...)
		for _, path := range [][]string{{"metadata", "annotations"}, {"spec", "template", "metadata", "annotations"}} {
			found, _, _ := unstructured.NestedStringMap(o.Body, path...)
			for key, value := range found {
				annotations[[2]string{key, value}] = true
			}
		}
	}
	var lacking []string
	for _, image := range want.Images {
		if !image.In(all) {
			lacking = append(lacking, "image "+image.String())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want.Annotations)) {
		if !annotations[[2]string{key, want.Annotations[key]}] {
			lacking = append(lacking, fmt.Sprintf("annotation %s=%s", key, want.Annotations[key]))
		}
	}
	return lacking
}

func containersOf(workload contents.Object) []model.Container {
	var containers []model.Container
	for _, list := range []string{"containers", "initContainers"} {
		field, _, _ := unstructured.NestedFieldNoCopy(workload.Body, "spec", "template", "spec", list)
		entries, _ := field.([]any)
		for _, entry := range entries {
			fields, _ := entry.(map[string]any)
			name, _ := fields["name"].(string)
			image, _ := fields["image"].(string)
			containers = append(containers, model.Container{Name: name, Image: image, Init: list == "initContainers"})
		}
	}
	return containers
}
