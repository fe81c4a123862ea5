package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pinTime is how long an Ending waits for the controller to start on the update, without which it cannot be undone.
const pinTime = 10 * time.Second

// Ending is a verdict that the whole release has come to: its deploy command, a check, or another of its workloads has failed.
type Ending struct {
	Verdict *rule.Verdict
	Since   time.Duration
	// OfRelease is set if no one workload is the cause, so that none which is part of the release can pass.
	OfRelease bool
}

// wait returns how much longer the ending waits for a pin.
func (e Ending) wait(f facts) time.Duration {
	if e.Verdict == nil || f.look.Pin != nil || f.subject == nil || f.access.Decisive() || f.pin.Decisive() {
		return 0
	}
	return e.Since + pinTime - f.look.Now.Run
}

// afterEnding replaces a ruling with the release's ending, unless the workload has something of its own to report.
func (j *Judge) afterEnding(f facts, r ruling) ruling {
	e, own := j.instruction.Ending, r.Verdict
	if e.Verdict == nil {
		return r
	}
	hasOwnCause := own != nil && (recovery.Applies(own.Reason) || own.Reason.Verdict() == result.Superseded)
	keepsPass := own != nil && wentWell(own.Reason) && j.standpoint.Stage.AtEnd() && !sharesEnding(f)
	switch {
	case hasOwnCause || keepsPass:
		return r
	case e.wait(f) > 0:
		return ruling{}
	}
	return ruling{Outcome: rule.Outcome{Verdict: e.Verdict}}
}

func wentWell(reason result.Reason) bool {
	return reason.Succeeds() || reason == result.AwaitingPromotion
}

// sharesEnding reports whether an update that has gone well must end with the rest of a release that has failed.
func sharesEnding(f facts) bool {
	look := f.look
	undoable := look.Pin != nil && !look.Pin.StableAtStart && f.subject != nil && f.subject.Irreversible == ""
	_, undoAllowed := recoveries[look.Writes.OnFailure]
	return (undoable && undoAllowed) || (look.Ending.OfRelease && !look.Unchanged)
}
