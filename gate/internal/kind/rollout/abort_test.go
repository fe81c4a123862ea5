package rollout

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestAbortAfterCompletionHasNoEffect(t *testing.T) {
	w := newWorld(t, flags{})
	w.pass(time.Second).promote()
	w.rollout.Status.Abort, w.rollout.Status.AbortedAt = true, epoch
	w.pass(time.Minute).ends(result.Completed)
}

func TestUnacknowledgedAbortStillFails(t *testing.T) {
	w := newWorld(t, flags{}, weightStep)
	w.rollout.Status.Abort = true
	w.pass(time.Hour).endsAt(clock.ControllerLag, result.Aborted)
}

func TestRetryAfterTheVerdictIsNotAborted(t *testing.T) {
	w := newWorld(t, flags{OnFailure: judge.FailureAbort}, weightStep)
	w.rollout.Status.Abort, w.rollout.Status.AbortedAt = true, epoch
	w.pass(time.Second).rollout.Status.Abort = false
	if r := w.pass(time.Second).ends(result.Aborted); len(w.writes) > 0 || !w.last.Done || r.Actions[0].Confirmed {
		t.Errorf("wrote %v, and reported %v", w.writes, r.Actions)
	}
}
