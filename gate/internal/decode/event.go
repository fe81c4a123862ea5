package decode

import (
	"cmp"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const warningType = "Warning"

type event struct {
	Metadata                      metadata
	InvolvedObject                owner
	Reason                        model.EventReason
	Type, Message                 string
	Count                         int
	FirstTimestamp, LastTimestamp time.Time
}

func (w *event) convert() model.Event {
	e := model.Event{
		Meta: w.Metadata.meta(), Reason: w.Reason, Warning: w.Type == warningType, Message: clip(w.Message), Count: max(w.Count, 1),
		First: cmp.Or(w.FirstTimestamp, w.Metadata.CreationTimestamp), Last: cmp.Or(w.LastTimestamp, w.Metadata.CreationTimestamp),
	}
	e.Owner, e.UID, e.Created = w.InvolvedObject.UID, "", time.Time{}
	return e
}
