package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pinTime is how long an Ending waits for the controller to start on the update, without which it cannot be undone.
const pinTime = 10 * time.Second

// Standpoint is how far a workload has come, for the others of a run under --together.
type Standpoint struct {
	// Ready is set at a pause or at the end, with the proofs in hand.
	Ready bool
	// Pause tells apart the pauses that it has to be promoted past; "" if it is at none.
	Pause string
}

func standpointOf(f facts, r ruling) Standpoint {
	if r.Verdict != nil && r.Verdict.Reason.Succeeds() || r.Verdict == nil && f.soaking {
		return Standpoint{Ready: true}
	}
	a := Standpoint{Ready: r.promote != nil && r.Verdict == nil}
	if p := f.place.Pause; p != nil {
		a.Pause = fmt.Sprint(p.Name, p.Since.Unix())
	}
	return a
}

// Standpoint returns how the workload stood at the last look.
func (j *Judge) Standpoint() Standpoint {
	if j.AwaitsOthers() {
		return Standpoint{Ready: true}
	}
	return j.standpoint
}

// wait returns how much longer the ending waits for a pin.
func (e Ending) wait(f facts) time.Duration {
	if e.Verdict == nil || f.look.Pin != nil || f.subject == nil || f.access.Decisive() || f.pin.Decisive() {
		return 0
	}
	return e.Since + pinTime - f.look.Now.Run
}

// overrule replaces a ruling with the ending, unless the workload has a fault of its own to report.
func (e Ending) overrule(f facts, r ruling) ruling {
	switch v := r.Verdict; {
	case e.Verdict == nil, v != nil && (recovery.Applies(v.Reason) || v.Reason.Verdict() == result.Superseded):
		return r
	case e.wait(f) > 0:
		return ruling{}
	}
	return ruling{Outcome: rule.Outcome{Verdict: e.Verdict}}
}

// sharesEnding reports whether an update that would end for this reason must go back with the rest of a release that has
// failed: it has passed or stands at a manual pause, and --on-failure could undo it.
func (j *Judge) sharesEnding(reason result.Reason) bool {
	p, pinned := j.pin.Pin()
	wentWell := reason.Succeeds() || reason == result.AwaitingPromotion
	undoable := pinned && !p.StableAtStart && j.subject != nil && j.subject.Irreversible == ""
	_, undoAllowed := recoveries[j.instruction.Writes.OnFailure]
	return wentWell && undoable && undoAllowed
}
