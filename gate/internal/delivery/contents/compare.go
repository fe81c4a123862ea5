package contents

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Compare says what a release did to each object. before and after are two manifests,
// or two looks at the cluster. If before is nil, no object has an Effect.
func Compare(before, after *Contents) []model.ReleaseObject {
	var objects []model.ReleaseObject
	for _, o := range after.Objects {
		described := model.ReleaseObject{ObjectRef: o.ObjectRef}
		if before != nil {
			old := before.Find(o.ObjectRef)
			described.Effect, described.DataChanged = effect(old, o)
			NoteChange(&described, cmp.Or(old, &Object{}).Body, o.Body)
		}
		objects = append(objects, described)
	}
	after.NoteReaders(objects)
	if before == nil {
		return objects
	}
	for _, o := range before.Objects {
		if after.Find(o.ObjectRef) == nil {
			objects = append(objects, model.ReleaseObject{ObjectRef: o.ObjectRef, Effect: model.Removed})
		}
	}
	return objects
}

func effect(old *Object, now Object) (e model.Effect, dataChanged bool) {
	switch {
	case old == nil:
		return model.Created, false
	case !reflect.DeepEqual(old.payload(), now.payload()):
		return model.Changed, IsConfig(now.ObjectRef)
	case !maps.Equal(old.labels(), now.labels()), !maps.Equal(old.annotations(), now.annotations()):
		return model.Changed, false
	}
	return model.Unchanged, false
}

// payload returns what the object asks for: its spec, data, rules and the like.
func (o Object) payload() map[string]any {
	fields := maps.Clone(o.Body)
	for _, key := range []string{"apiVersion", "metadata", "status"} {
		delete(fields, key)
	}
	return fields
}

func (o Object) labels() map[string]string {
	return (&unstructured.Unstructured{Object: o.Body}).GetLabels()
}

// annotations leaves out kubectl's copy of the manifest, which also changes when a value is only respelt.
func (o Object) annotations() map[string]string {
	annotations := (&unstructured.Unstructured{Object: o.Body}).GetAnnotations()
	delete(annotations, decode.LastApplied)
	return annotations
}

// NoteReaders fills in the Readers of objects, which are in the order of c.Objects.
func (c *Contents) NoteReaders(objects []model.ReleaseObject) {
	for _, o := range c.Objects {
		for _, read := range decode.ConfigOf(c.podTemplate(o)) {
			at, found := c.index[model.ObjectRef{Kind: read.Kind, Namespace: o.Namespace, Name: read.Name}]
			if found && objects[at].DataChanged && !slices.Contains(objects[at].Readers, o.Workload()) {
				objects[at].Readers = append(objects[at].Readers, o.Workload())
			}
		}
	}
}

// IsWorkload reports whether the object is of a kind that the gate follows as a workload.
func IsWorkload(ref model.ObjectRef) bool { return kind.IsWorkload(ref) }

// podTemplate returns a workload's template, from wherever a Rollout keeps it. It is nil for any other object.
func (c *Contents) podTemplate(o Object) map[string]any {
	if !IsWorkload(o.ObjectRef) {
		return nil
	}
	ref, _, _ := unstructured.NestedStringMap(o.Body, "spec", "workloadRef")
	holder := c.Find(model.ObjectRef{APIVersion: ref["apiVersion"], Kind: ref["kind"], Namespace: o.Namespace, Name: ref["name"]})
	if holder != nil {
		o = *holder
	}
	field, _, _ := unstructured.NestedFieldNoCopy(o.Body, decode.TemplatePath(o.Kind)...)
	template, _ := field.(map[string]any)
	return template
}
