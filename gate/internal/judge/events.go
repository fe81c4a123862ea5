package judge

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// lastEvent returns the newest of the Rollout's events that fit, or nil.
// Events are rate limited and expire, so a missing one proves nothing.
func (j *Judge) lastEvent(fits func(model.Event) bool) *model.Event {
	return lastEvent(j.s.Events, j.r.UID, fits)
}

func lastEvent(events []model.Event, subject string, fits func(model.Event) bool) *model.Event {
	var last *model.Event
	for i := range events {
		if e := &events[i]; e.Owner == subject && fits(*e) && (last == nil || e.Version > last.Version) {
			last = e
		}
	}
	return last
}

// completion is the reason that the controller gave for a promotion; "" if no event says.
type completion string

const (
	asFirstDeploy    completion = "Initial deploy"
	asFullPromotion  completion = "Full promotion requested"
	asWindowRollback completion = "Rollback within window"
)

// rollback covers the several wordings of the controller's versions.
func (c completion) rollback() bool { return strings.Contains(strings.ToLower(string(c)), "rollback") }

func (j *Judge) completion() completion {
	mark := fmt.Sprintf("to revision %d (%s): ", j.pin.revision, j.pin.hash)
	e := j.lastEvent(func(e model.Event) bool { return e.Reason == model.EventCompleted && strings.Contains(e.Message, mark) })
	if e == nil {
		return ""
	}
	_, why, _ := strings.Cut(e.Message, mark)
	return completion(why)
}

// fullyPromoted reports whether somebody used promote --full on the pinned update.
func (j *Judge) fullyPromoted() bool { return j.checks.full || j.completion() == asFullPromotion }

// lastAbort returns when the pinned revision was last aborted, if an event says.
func (j *Judge) lastAbort() time.Time {
	mark := fmt.Sprintf("to revision %d:", j.pin.revision)
	if e := j.lastEvent(func(e model.Event) bool {
		return e.Reason == model.EventAborted && strings.Contains(e.Message+":", mark)
	}); e != nil {
		return e.Last
	}
	return time.Time{}
}
