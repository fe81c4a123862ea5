package decode

import (
	"encoding/json"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Head is just enough of any object to tell which workload it belongs to.
type Head struct {
	Name, ResourceVersion string
	// OwnerKind and OwnerName are those of the controlling object, or of an event's subject.
	OwnerKind, OwnerName string
	// Irrelevant is set for an event that the judge never reads.
	Irrelevant bool
}

// Peek reads the head of an object.
func Peek(raw []byte) (Head, error) {
	var w struct {
		Metadata struct {
			Name, ResourceVersion string
			OwnerReferences       owners
		}
		InvolvedObject *owner
		Reason         model.EventReason
		Type           string
	}
	if err := json.Unmarshal(raw, &w); err != nil {
		return Head{}, err
	}
	subject := valueOr(w.InvolvedObject, w.Metadata.OwnerReferences.controller())
	return Head{
		Name: w.Metadata.Name, ResourceVersion: w.Metadata.ResourceVersion,
		OwnerKind: subject.Kind, OwnerName: subject.Name,
		Irrelevant: w.InvolvedObject != nil && w.Type != warningType && !w.Reason.Useful(),
	}, nil
}
