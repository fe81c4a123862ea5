// Package events reads what the Argo Rollouts controller said in its events.
// The controller rate-limits them and the API server drops them after an hour,
// so an event is evidence, and the lack of one is not.
package events

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Log is the events of one Rollout.
type Log struct {
	all []model.Event
	uid string
	// moved is when the status last showed progress.
	moved time.Time
}

// Of returns the events of the snapshot's Rollout, which must exist.
func Of(s *model.Snapshot) Log {
	return Log{s.Events, s.Rollout().UID, s.Rollout().Progressing().Updated}
}

// Last returns the newest event that fits, or nil.
func (l Log) Last(fits func(model.Event) bool) *model.Event {
	return model.LastEvent(l.all, l.uid, fits)
}

// RecentWarning returns the newest warning since the update last moved, or nil. It
// leaves out those that only repeat the status, such as that of an abort.
func (l Log) RecentWarning() *model.Event {
	return l.Last(func(e model.Event) bool {
		return e.Warning && !e.Last.Before(l.moved) && e.Reason != model.EventAborted && !strings.HasPrefix(string(e.Reason), "AnalysisRun") &&
			!strings.HasPrefix(string(e.Reason), "Experiment")
	})
}

// Completion is the reason that the controller gave for promoting an update; "" if no event says.
type Completion string

// The reasons for which the controller skips steps and analysis.
const (
	FirstDeploy    Completion = "Initial deploy"
	FullPromotion  Completion = "Full promotion requested"
	WindowRollback Completion = "Rollback within window"
)

// Rollback reports whether the controller took the update for a rollback. Its versions word that in several ways.
func (c Completion) Rollback() bool { return strings.Contains(strings.ToLower(string(c)), "rollback") }

// Completion returns why that update was promoted.
func (l Log) Completion(revision int, hash string) Completion {
	mark := fmt.Sprintf("to revision %d (%s): ", revision, hash)
	e := l.Last(func(e model.Event) bool { return e.Reason == model.EventCompleted && strings.Contains(e.Message, mark) })
	if e == nil {
		return ""
	}
	_, why, _ := strings.Cut(e.Message, mark)
	return Completion(why)
}

// PromotedAs returns the last revision under which the template with that hash was promoted, or 0 if no event says.
func (l Log) PromotedAs(hash string) (revision int) {
	if e := l.Last(func(e model.Event) bool {
		return e.Reason == model.EventCompleted && strings.Contains(e.Message, " ("+hash+"): ")
	}); e != nil {
		_, rest, _ := strings.Cut(e.Message, "to revision ")
		_, _ = fmt.Sscan(rest, &revision) // it stays 0 if there is no number
	}
	return revision
}

// LastAbort returns when that revision was last aborted, or the zero time if no event says.
func (l Log) LastAbort(revision int) time.Time {
	mark := fmt.Sprintf("to revision %d:", revision)
	if e := l.Last(func(e model.Event) bool {
		return e.Reason == model.EventAborted && strings.Contains(e.Message+":", mark)
	}); e != nil {
		return e.Last
	}
	return time.Time{}
}
