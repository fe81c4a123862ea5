// Package judge decides what has become of an update. It has no client, clock
// or writer: snapshots and the time go in, and decisions come out.
//
// Whatever it does not recognise keeps it waiting. Nothing passes by default.
package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Input is the state of the world.
type Input struct {
	Snapshot *model.Snapshot
	// Now is the time since the run began.
	Now time.Duration
	// Change is what led to this snapshot.
	Change model.Change
	// Blind is set while the cluster cannot be seen.
	Blind bool
	// Unsorted lists expected images that may yet turn out to be this Rollout's.
	Unsorted []string
}

// Decision is what the loop must do next.
type Decision struct {
	Lines []result.Line
	// Read asks for a fresh read, Write for a write, and Logs for logs. Each is
	// answered by one change.
	Read  bool
	Write *model.Write
	Logs  []model.LogRef
	// Wake is when to look again if nothing changes; Never if there is no need.
	Wake time.Duration
	// Done is set once Result is final.
	Done bool
}

// Judge follows one Rollout.
type Judge struct {
	key  model.Ref
	opts Options

	// These hold for one call of Observe.
	in  Input
	s   *model.Snapshot
	r   *model.Rollout
	out Decision

	clock     clock
	reading   reading
	writing   bool
	origin    origin
	pin       *pin
	marks     marks
	checks    checks
	pods      podWatch
	promotion promotion
	recovery  recovery
	story     story
	doing     activity
	// lastCause is kept because an abort scales the evidence away.
	lastCause *ending

	verdict *ending
	done    bool
}

// New returns a Judge for the named Rollout.
func New(key model.Ref, opts Options) *Judge { return &Judge{key: key, opts: opts} }

// Observe takes in the latest state. Call it for every change, in order: some
// evidence, such as a full promotion, is visible for one version only.
func (j *Judge) Observe(in Input) Decision {
	if j.done {
		return Decision{Done: true, Wake: Never}
	}
	j.begin(in)
	if in.Change.Op == model.OpWrote {
		j.wrote(*in.Change.Wrote)
	}
	if j.verdict == nil && !in.Blind && j.s.Loaded() {
		j.judge()
	}
	if j.verdict != nil {
		j.done = j.logsCollected() && j.recovered()
	}
	return j.decision()
}

// Decided reports whether there is a verdict. Logs and --on-failure may still be under way.
func (j *Judge) Decided() bool { return j.verdict != nil }

// Disarm drops the writes that were asked for, since this may not be the update that was meant.
func (j *Judge) Disarm() {
	if j.opts.OnFailure = FailureNone; j.opts.OnPause == PausePromote {
		j.opts.OnPause = PauseExit
	}
}

// Stop ends the run from outside. A verdict that was already reached stands.
func (j *Judge) Stop(in Input, reason result.Reason, message string) Decision {
	if j.done {
		return Decision{Done: true, Wake: Never}
	}
	j.begin(in)
	if j.verdict == nil {
		j.conclude(end(reason, "%s", message))
	} else {
		j.abandonLogs(message)
		j.abandonRecovery(message)
	}
	j.done = true
	return j.decision()
}

func (j *Judge) begin(in Input) {
	j.in, j.s, j.r, j.out = in, in.Snapshot, in.Snapshot.Rollout(), Decision{}
	elapsed := j.clock.advance(in, j.doing.clockRuns)
	if j.verdict == nil {
		j.story.spend(j.doing.state, elapsed)
	}
	j.reading.answered = in.Change.Op == model.OpRead && j.reading.pending
	if j.reading.answered {
		j.reading.pending = false
	}
}

func (j *Judge) decision() Decision {
	j.out.Wake, j.out.Done = j.clock.wake, j.done
	if j.done {
		j.out.Wake = Never
	}
	return j.out
}

func (j *Judge) judge() {
	e := j.decide()
	if e == nil || e == undecided {
		e = j.timedOut()
	}
	j.narrate()
	j.clock.forgetIdleTimers()
	if e != nil && (j.settledOnFirstLook(e) || j.confirmed(string(e.reason))) {
		j.conclude(e)
	}
}

// decide applies the rules in order of precedence.
func (j *Judge) decide() *ending {
	if e := j.presence(); e != nil {
		return e
	}
	if e := j.access(); e != nil {
		return e
	}
	if j.pin == nil {
		if e := j.sync(); j.pin == nil {
			return e
		}
	}
	if e := j.superseded(); e != nil {
		return e
	}
	if e := j.targetOutOfRange(); e != nil {
		return e
	}
	j.track()
	for _, rule := range []func() *ending{
		j.aborted, j.checkFailed, j.unverified, j.invalidSpec, j.podsFailed, j.completed, j.paused, j.stalled,
	} {
		if e := rule(); e != nil {
			return e
		}
	}
	return nil
}

// track brings the memory of the pinned update up to date.
func (j *Judge) track() {
	j.trackChecks()
	j.trackProgress()
	j.trackPods()
	j.trackPromotion()
	j.doing = j.activity()
	j.warnOfLikelyCause()
}

// reading is the state of the fresh read that confirms a claim.
type reading struct {
	claim             string
	pending, answered bool
}

// confirmed reports whether the claim still holds on a read that began after
// it was first made, and asks for that read if not. Watches are not ordered
// against each other and may go stale unnoticed, so every verdict and write
// goes through here.
func (j *Judge) confirmed(claim string) bool {
	if j.reading.answered && j.reading.claim == claim {
		return true
	}
	if !j.reading.pending {
		j.reading = reading{claim: claim, pending: true}
		j.out.Read = true
	}
	return false
}

// settledOnFirstLook spares a second read for an update that was over before
// the gate came: the Rollout was listed once, and all it owns after that.
func (j *Judge) settledOnFirstLook(e *ending) bool {
	return e.reason.Verdict() == result.Passed && j.origin.looks == 1 && j.in.Change.Op == model.OpList && j.s.Versions == 1
}

func (j *Judge) timedOut() *ending {
	if j.opts.Timeout == 0 || !j.clock.reached(j.opts.Timeout) {
		return nil
	}
	limit := result.Duration(j.opts.Timeout)
	if e := j.doing.atTimeout; e != nil {
		late := *e
		late.message += fmt.Sprintf(" (--timeout %s ran out)", limit)
		return &late
	}
	e := end(result.TimedOut, "--timeout %s ran out%s: %s", limit, j.atStep(), j.doing.text)
	if j.pin != nil && j.r != nil {
		e.evidence = j.troubles()
	}
	return e
}

// writeRetry is the wait after a write that failed.
const writeRetry = 2 * time.Second

func (j *Judge) write(w model.Write) {
	j.writing = true
	j.out.Write = &w
}

func (j *Judge) wrote(w model.Wrote) {
	asked := j.writing
	j.writing = false
	switch {
	case w.Verb == model.Promote:
		j.promoted(w, asked)
	case asked:
		j.recoveryWrote(w)
	}
}
