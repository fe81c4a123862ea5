package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// OriginalTemplate returns the pod template of a ReplicaSet or a ControllerRevision
// without what the controller of that kind added to it, ready to be written back.
func OriginalTemplate(kind model.Kind, revision []byte) (map[string]any, error) {
	type holder struct{ Template map[string]any }
	var w struct {
		Metadata metadata
		Spec     holder
		Data     struct{ Spec holder }
	}
	decoder := json.NewDecoder(bytes.NewReader(revision))
	decoder.UseNumber() // a float would round large ids
	if err := decoder.Decode(&w); err != nil {
		return nil, err
	}
	t := w.Spec.Template
	if t == nil {
		t = w.Data.Spec.Template
	}
	if t == nil {
		return nil, errors.New("the revision has no pod template")
	}
	if kinds[kind].isBuiltin() {
		removeControllerFields(kind, t)
		return t, nil
	}
	unstructured.RemoveNestedField(t, "metadata", "labels", HashLabel)
	if injected := w.Metadata.Annotations["rollout.argoproj.io/ephemeral-metadata"]; injected != "" {
		var ephemeral map[string]map[string]string
		if err := json.Unmarshal([]byte(injected), &ephemeral); err != nil {
			return nil, err
		}
		for field, values := range ephemeral {
			for key := range values {
				unstructured.RemoveNestedField(t, "metadata", field, key)
			}
		}
	}
	removeAntiAffinity(t)
	return t, nil
}

// removeControllerFields drops what a built-in controller adds to its copy of a
// template: a Deployment's hash label, and the directive of a ControllerRevision, which is a patch.
func removeControllerFields(kind model.Kind, t map[string]any) {
	if comparesByValue(kind) {
		unstructured.RemoveNestedField(t, "metadata", "labels", DeploymentHashLabel)
	}
	delete(t, "$patch")
}

// removeAntiAffinity drops the rule that keeps new pods away from stable ones.
func removeAntiAffinity(t map[string]any) {
	path := []string{"spec", "affinity", "podAntiAffinity"}
	field, _, _ := unstructured.NestedFieldNoCopy(t, path...)
	rules, ok := field.(map[string]any)
	if !ok {
		return
	}
	for kind, list := range rules {
		terms, _ := list.([]any)
		if rules[kind] = slices.DeleteFunc(terms, injectedTerm); len(rules[kind].([]any)) == 0 {
			delete(rules, kind)
		}
	}
	for ; len(path) > 1; path = path[:len(path)-1] {
		field, _, _ := unstructured.NestedFieldNoCopy(t, path...)
		if fields, _ := field.(map[string]any); len(fields) == 0 {
			unstructured.RemoveNestedField(t, path...)
		}
	}
}

func injectedTerm(term any) bool {
	fields, _ := term.(map[string]any)
	if weighted, ok := fields["podAffinityTerm"].(map[string]any); ok {
		fields = weighted
	}
	field, _, _ := unstructured.NestedFieldNoCopy(fields, "labelSelector", "matchExpressions")
	expressions, _ := field.([]any)
	return slices.ContainsFunc(expressions, func(e any) bool {
		expression, _ := e.(map[string]any)
		return expression["key"] == HashLabel
	})
}

// restoration returns the mark of the gate's latest restore that still stands.
func (m metadata) restoration() (latest model.Restoration) {
	for _, field := range m.ManagedFields {
		if mark := model.RestorationBy(field.Manager); mark.Of > latest.Of {
			latest = mark
			latest.CanSettle = true
		}
	}
	return latest
}
