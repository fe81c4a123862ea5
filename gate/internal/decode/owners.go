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
