package judge

import (
	"cmp"
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// stallWatch keeps the times that tell a stalled update from a paused one. The
// controller's own deadline will not do: it fires during pauses and long
// analysis, and never fires behind a routing error.
type stallWatch struct {
	clock clock.Stall
	// paused and analysis are the times in which the update was not meant to move.
	paused, analysis time.Duration
	// reported runs while the controller says that its deadline has passed.
	reported clock.Timer
}

// account books the time between two moments to what the update was doing.
func (w *stallWatch) account(from, to clock.Time, doing rule.Activity) {
	if doing.ClockRuns {
		w.clock.Add(to.Sighted - from.Sighted)
	}
	switch doing.State {
	case result.StatePaused:
		w.paused += to.Run - from.Run
	case result.StateAnalysis:
		w.analysis += to.Run - from.Run
	}
}

// discount takes time off the clock that has turned out to be blind.
func (w *stallWatch) discount(d time.Duration) { w.clock.Add(-d) }

// restart is for a newly pinned update, which the wait for it must not count against.
func (w *stallWatch) restart() { w.clock.Reset() }

// progress takes in the update's marks, and reports whether it has entered a new stage.
func (w *stallWatch) progress(now clock.Time, marks clock.Marks) bool {
	moved, newStage := w.clock.Update(marks)
	if moved {
		w.reported.Update(now, false)
	}
	return newStage
}

func (w *stallWatch) watchController(now clock.Time, saysExceeded bool) {
	w.reported.Update(now, saysExceeded)
}

// progressDeadline is the user's, or else the workload's.
func progressDeadline(opts Options, s *Subject) time.Duration {
	return cmp.Or(opts.ProgressDeadline, s.Deadline.Limit)
}

// stallLimit gives a controller that aborts at its deadline the time to do so.
func stallLimit(f facts) time.Duration {
	limit := progressDeadline(f.look.Options, f.subject)
	if f.look.Options.ProgressDeadline == 0 && f.subject.Deadline.AbortSetting != "" && f.look.Pin != nil {
		limit += clock.ControllerLag
	}
	return limit
}

// stallsIn returns the wait until the update counts as stalled; 0 or less if it does now.
func stallsIn(f facts) time.Duration {
	if !f.standing.Activity.ClockRuns {
		return clock.Never
	}
	left := stallLimit(f) - f.stall.clock.Lasted()
	if f.look.Options.ProgressDeadline > 0 {
		return left
	}
	// The controller's word matters when the stall began before the gate did.
	return min(left, f.stall.reported.Left(f.look.Options.Grace))
}

// stalled rules on an update that should be moving and is not.
func stalled(f facts) *rule.Verdict {
	if stallsIn(f) > 0 {
		return nil
	}
	cause, lasted, deadline := f.standing.StallCause, f.stall.clock.Lasted(), f.subject.Deadline
	if cause.Reason.Verdict() != result.Stalled {
		return cause // a deadline shorter than the grace does not turn a failure into a stall
	}
	lead := "no progress for " + result.Duration(lasted) + f.activity.Where
	if limit := stallLimit(f); lasted < limit {
		lead = fmt.Sprintf("the controller's progress deadline of %s has passed%s", result.Duration(limit), f.activity.Where)
	}
	if idle := f.stall.paused + f.stall.analysis; idle >= time.Second {
		lead += fmt.Sprintf(" (%s of pause and analysis not counted)", result.Duration(idle))
	}
	v := cause.Saying("%s: %s", lead, cause.Message)
	if deadline.AbortSetting != "" && lasted >= deadline.Limit+clock.ControllerLag && !f.subject.Promoted {
		return v.With("Controller", f.look.Ref.Name, deadline.AbortSetting+" is set, but the controller has not aborted")
	}
	return v
}

// ignoredDeadline explains why the gate goes on though the controller calls the update late, or returns "".
func ignoredDeadline(f facts) string {
	if f.look.Pin == nil || f.subject == nil || f.activity.ClockRuns || !f.subject.Deadline.Exceeded {
		return ""
	}
	return "ignoring the controller's ProgressDeadlineExceeded: the update is not meant to be moving"
}
