package rollout

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/routing"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// history is what earlier looks at the pinned update showed, and the present one may not.
type history struct {
	// allAvailable is set once all its pods were available, and restarted once a restart was seen.
	allAvailable, restarted bool
	// pause and stepIndex are where it stood at the last look before any verdict.
	pause     pauseKind
	stepIndex int

	// The rest starts over with each attempt.
	attempt int
	restart restartProgress
	routing routing.Ledger
	// deadlineAbort is set once the status said that the deadline caused the abort. Up to 1.9 it does so for one version only.
	deadlineAbort bool
}

// update takes in a look, and reports whether a restart has made progress.
func (h *history) update(f facts, attempt int) (restartMoved bool) {
	r := f.r
	if attempt != h.attempt {
		h.attempt, h.restart, h.routing, h.deadlineAbort = attempt, restartProgress{}, routing.Ledger{}, false
	}
	h.pause, h.stepIndex = currentPause(r).kind, r.Status.StepIndex
	h.routing.Update(f.traffic)
	if r.Status.Abort {
		h.deadlineAbort = h.deadlineAbort || r.Progressing().Reason == model.ReasonDeadlineExceeded && !r.Status.AbortedAt.IsZero()
		return false
	}
	due := restartDue(f)
	if f.rs != nil {
		h.allAvailable = !due && (h.allAvailable || r.Replicas > 0 && podsOf(f, f.rs, r.Replicas, r.Replicas).Enough())
	}
	h.restarted = h.restarted || due
	return due && h.restart.update(f)
}

// restartProgress follows spec.restartAt, for which the controller replaces the pods and makes no new revision.
type restartProgress struct {
	at time.Time
	// fewestOld is the fewest pods from before the restart that were seen, once counted is set.
	fewestOld int
	counted   bool
	// recoveries counts the returns to full availability, which stand in for that when pods cannot be read.
	recoveries int
	wasFull    bool
}

// update reports whether the restart has made progress.
func (p *restartProgress) update(f facts) bool {
	r := f.r
	old, full := podsBeforeRestart(f), r.Status.Available >= r.Replicas
	recovered := full && !p.wasFull && p.recoveries < r.Replicas
	p.wasFull = full
	switch readable := f.Snapshot.Readable(model.Pods); {
	case !p.at.Equal(r.RestartAt):
		*p = restartProgress{at: r.RestartAt, wasFull: full}
		return true
	case readable && (!p.counted || old < p.fewestOld):
		moved := p.counted
		p.fewestOld, p.counted = old, true
		return moved
	case !readable && recovered:
		p.recoveries++
		return true
	}
	return false
}

// restartDue reports an unfinished restart. One that is set for later is not this run's.
func restartDue(f facts) bool {
	ago, known := f.Now.Ago(f.r.RestartAt)
	return f.r.Restarting() && (!known || ago > -time.Minute)
}

func podsBeforeRestart(f facts) int {
	return newPods(f).Where(createdBefore(f.r.RestartAt.UTC())).Len()
}

// createdBefore keeps the pods that are older than that time. It is in UTC, so that equal times are equal filters.
type createdBefore time.Time

func (t createdBefore) Keeps(p *model.Pod) bool { return p.Created.Before(time.Time(t)) }
