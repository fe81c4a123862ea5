package decode

import (
	"encoding/json"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
)

// templateFields returns the fields of the pod template that the manager owns, or nil.
func (f managedField) templateFields() json.RawMessage {
	if f.FieldsV1.Template != nil {
		return f.FieldsV1.Template
	}
	return f.FieldsV1.Spec.Template
}

func (f managedField) strategyFields() json.RawMessage { return f.FieldsV1.Spec.Strategy }

// fieldOwners returns who has set the fields of one part of the spec. It leaves out the
// controller of Rollouts, which comes to own fields only by writing them back in its own spelling.
func (m metadata) fieldOwners(part func(managedField) json.RawMessage) expect.Owners {
	owners := expect.Owners{}
	for _, field := range m.ManagedFields {
		var tree map[string]any
		if field.Manager != controllerManager && json.Unmarshal(part(field), &tree) == nil {
			owners[field.Manager] = append(owners[field.Manager], tree)
		}
	}
	return owners
}

// applierOf returns the field manager of a client-side kubectl apply of that template, or "" if the
// last one was of another. Admission changes the object, and not kubectl's record of what it sent.
func (m metadata) applierOf(want expect.Template, schema expect.SchemaFunc) string {
	var sent struct {
		Spec struct{ Template map[string]any }
	}
	if json.Unmarshal([]byte(m.Annotations["kubectl.kubernetes.io/last-applied-configuration"]), &sent) != nil {
		return ""
	}
	if len(want.Compare(sent.Spec.Template, schema, nil).Unmet) > 0 || len(want.Extras(sent.Spec.Template)) > 0 {
		return ""
	}
	for _, field := range m.ManagedFields {
		if field.FieldsV1.Metadata.Annotations.LastApplied != nil {
			return field.Manager
		}
	}
	return ""
}
