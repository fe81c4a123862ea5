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

// Arrival is how far a workload has come, for the others of a run under --together.
type Arrival struct {
	// Ready is set at a pause or at the end, with the proofs in hand.
	Ready bool
	// Pause tells apart the pauses that it has to be promoted past; "" if it is at none.
	Pause string
}

func arrival(f facts, r ruling) Arrival {
	if r.Verdict != nil && r.Verdict.Reason.Succeeds() || r.Verdict == nil && f.soaking {
		return Arrival{Ready: true}
	}
	a := Arrival{Ready: r.promote != nil && r.Verdict == nil}
	if p := f.place.Pause; p != nil {
		a.Pause = fmt.Sprint(p.Name, p.Since.Unix())
	}
	return a
}

// Arrival returns how the workload stood at the last look.
func (j *Judge) Arrival() Arrival {
	if j.AwaitsOthers() {
		return Arrival{Ready: true}
	}
	return j.arrival
}

// Ending is a verdict that the whole release has come to: its deploy command, or another of its workloads, has failed.
type Ending struct {
	Verdict *rule.Verdict
	Since   time.Duration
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

// Reopen takes back the pass of an update that --on-failure could undo, or its verdict
// at a manual pause, so that an Ending applies to it too. It reports whether it did.
func (j *Judge) Reopen() bool {
	p, pinned := j.pin.Pin()
	if reason := j.Reason(); !j.done || !reason.Succeeds() && reason != result.AwaitingPromotion || j.opts.OnFailure == FailureNone ||
		!pinned || p.StableAtStart || j.subject == nil || j.subject.Irreversible != "" {
		return false
	}
	j.conclusion, j.done = nil, false
	return true
}
