package tool

import (
	"cmp"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/fields"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

var (
	lastApplied = fields.Path{"metadata", "annotations", decode.LastApplied}
	// templateCounter is kept by the API server, which raises it with each new template of a DaemonSet.
	templateCounter = fields.Path{"metadata", "annotations", "deprecated.daemonset.template.generation"}
	// claimFields are those of a StatefulSet whose earlier value could remove a member, or its claim.
	claimFields = []fields.Path{{"spec", "replicas"}, {"spec", "ordinals"}, {"spec", "persistentVolumeClaimRetentionPolicy"}}
)

// object is one object of the release, with the gate's copies of it.
type object struct {
	ref    model.ObjectRef
	apply  fields.Apply
	effect model.Effect
	// unread says why there are no copies, or is nil.
	unread error
}

func newObject(manifest contents.Object, managers []string, before, after kube.Fetched) *object {
	o := &object{ref: manifest.ObjectRef, unread: cmp.Or(before.Err, after.Err)}
	if o.unread != nil {
		return o
	}
	o.apply = fields.Apply{
		Managers: managers, Manifest: manifest.Body, Before: before.Body, After: after.Body,
		Whole: []fields.Path{lastApplied}, Respelt: o.is(model.KindRollout),
	}
	if contents.IsWorkload(o.ref) || o.ref.Kind == "PodTemplate" {
		o.apply.Whole = append(o.apply.Whole, decode.TemplatePath(o.ref.Kind))
	}
	if o.is(model.KindStatefulSet) {
		o.apply.Keep = claimFields
	}
	if counter, found, _ := unstructured.NestedString(after.Body, templateCounter...); found && before.Body != nil {
		_ = unstructured.SetNestedField(before.Body, counter, templateCounter...) // the cluster's annotations are a map
	}
	text, _, _ := unstructured.NestedString(before.Body, lastApplied...)
	_ = kubejson.Unmarshal([]byte(text), &o.apply.LastManifest) // an object that was applied server-side has none
	switch {
	case after.Body == nil: // the command failed before it came to this one
	case uidOf(before.Body) != uidOf(after.Body):
		o.effect = model.Created
	case o.apply.Changed():
		o.effect = model.Changed
	default:
		o.effect = model.Unchanged
	}
	return o
}

func (o *object) is(kind model.Kind) bool {
	return contents.IsWorkload(o.ref) && o.ref.Kind == string(kind)
}

func (o *object) dataChanged() bool {
	differs := func(field string) bool { return !reflect.DeepEqual(o.apply.Before[field], o.apply.After[field]) }
	return o.effect == model.Changed && contents.IsConfig(o.ref) && (differs("data") || differs("binaryData"))
}

// overtakenAtOnce reports whether a ConfigMap had other values than the manifest's when the command ended.
// Another pipeline's kubectl has then written to it, under the same field manager. For a workload, the judge sees that.
func (o *object) overtakenAtOnce() bool {
	if o.ref.Kind != "ConfigMap" || !o.dataChanged() {
		return false
	}
	data := func(body map[string]any) map[string]string {
		values, _, _ := unstructured.NestedStringMap(body, "data")
		return values
	}
	earlier, got := data(o.apply.Before), data(o.apply.After)
	for key, asked := range data(o.apply.Manifest) {
		if got[key] != asked && got[key] != earlier[key] {
			return true
		}
	}
	return false
}

func uidOf(body map[string]any) types.UID { return (&unstructured.Unstructured{Object: body}).GetUID() }
