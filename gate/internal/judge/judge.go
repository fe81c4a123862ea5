// Package judge decides what has become of one workload's update, whatever its
// kind. It has no client, clock or writer: snapshots and the time go in, and
// decisions come out.
//
// Each look has three phases. The parts update their own state (update.go), the
// rules are heard in order and change nothing (rules.go), and the command's driver
// acts on their answer (driver.go). Whatever it does not recognise keeps it waiting.
package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/journal"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/promotion"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Never is the wake-up time of a judge that only a change can move.
const Never = clock.Never

// Input is the state of the world.
type Input struct {
	Snapshot *model.Snapshot
	// Loaded is set once the snapshot has all that a judgement rests on.
	Loaded bool
	// Now is the time since the run began.
	Now time.Duration
	// Change is what led to this snapshot.
	Change model.Change
	// Blind is set while the cluster cannot be seen.
	Blind bool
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

// Judge follows one workload.
type Judge struct {
	ref         model.Ref
	opts        Options
	instruction Instruction
	newRules    func() KindRules
	workload    KindRules
	driver      driver

	pin      *pin.Tracker
	stall    stallWatch
	pods     pods.Health
	promoter promotion.Promoter
	journal  *journal.Journal
	requests requests
	soak     soak.Soak
	// settling runs while a pass that rests on the status alone is due.
	settling clock.Timer

	now   clock.Time
	blind bool
	looks int
	// awaitsOthers is Absence.AfterOthers at the last look.
	awaitsOthers bool
	// These are carried over from the last look.
	subject     *Subject
	activity    rule.Activity
	troubles    []rule.Evidence
	proofs      rule.Proofs
	beforeAbort StateBeforeAbort
	standpoint  Standpoint
	arrival     arrival

	// conclusion is set from the verdict on, and recovery once the update is being taken back.
	conclusion *conclusion
	recovery   *recovery.Recovery
	tool       toolUndo
	done       bool
}

// New returns a Judge that has seen nothing. Each call of newRules must return rules that have seen nothing either.
func New(ref model.Ref, newRules func() KindRules, opts Options, instruction Instruction) *Judge {
	driver := newDriver(opts.Command)
	return &Judge{
		ref: ref, opts: opts, instruction: instruction, newRules: newRules, workload: newRules(), driver: driver,
		journal: journal.New(opts.Start),
		pin:     pin.New(pin.Config{Ref: ref, Revision: driver.lastRevision(instruction), Await: instruction.AwaitWorkload}),
	}
}

// Instruct gives the judge its present instruction, which holds from the next look on.
// If that means another update than the last one did, the judge forgets what it has seen.
func (j *Judge) Instruct(instruction Instruction) {
	if instruction.meansAnotherUpdate(j.instruction) {
		*j = *New(j.ref, j.newRules, j.opts, instruction)
		return
	}
	j.instruction = instruction
}

// Observe takes in the latest state. Call it for every change, in order: some
// evidence, such as a full promotion, is visible for one version only.
func (j *Judge) Observe(in Input) Decision {
	if j.done {
		return Decision{Done: true, Wake: Never}
	}
	j.begin(in)
	wake := clock.Never
	if !j.Decided() && !in.Blind && in.Loaded {
		wake = j.driver.act(j, in, j.update(in))
	}
	if j.Decided() {
		wake, j.done = j.driver.finish(j, in)
	}
	if !j.done && !in.Blind {
		wake = min(wake, j.remind())
	}
	return j.decision(wake)
}

// Stop ends the run from outside. A verdict that was already reached stands.
func (j *Judge) Stop(in Input, reason result.Reason, message string) Decision {
	if j.done {
		return Decision{Done: true, Wake: Never}
	}
	j.begin(in)
	if j.Decided() {
		j.driver.abandon(j, message)
	} else {
		j.conclude(in, rule.End(reason, "%s", message))
	}
	j.done = true
	return j.decision(clock.Never)
}

// Decided reports whether the judge has stopped judging the update: it has a verdict, or is taking the update back.
func (j *Judge) Decided() bool {
	return j.conclusion != nil || j.recovery != nil || j.tool.phase != noToolUndo
}

// Done reports whether Result is final.
func (j *Judge) Done() bool { return j.done }

// Reason returns that of the verdict, or "" if there is none yet. Logs and --on-failure may still be under way.
func (j *Judge) Reason() result.Reason {
	if j.conclusion == nil {
		return ""
	}
	return j.conclusion.verdict.Reason
}

// Pinned reports whether the workload has been seen with the update that is expected of it.
func (j *Judge) Pinned() bool {
	_, pinned := j.pin.Pin()
	return pinned
}

// begin moves to the time of the input, and takes in any answer that it carries.
func (j *Judge) begin(in Input) {
	before := j.now
	j.now = before.Next(in.Now, in.Snapshot.ServerTime(in.Now), j.blind)
	j.stall.account(before, j.now, j.activity)
	if in.Change.Op == model.OpBlind && !j.blind {
		j.stall.discount(in.Change.Stale) // a silent connection is noticed late, and that time was blind too
		j.soak.Discount(in.Change.Stale)
	}
	j.blind, j.subject = in.Blind, j.workload.Describe(in.Snapshot)
	if wrote, ours := j.requests.receive(in.Change); wrote != nil {
		j.answered(*wrote, ours)
	}
}

// look returns what a kind gets to see, as far as it is known by now.
func (j *Judge) look(in Input) Look {
	look := Look{
		Ref: j.ref, Options: j.opts, Instruction: j.instruction, Now: j.now, Snapshot: in.Snapshot,
		First: j.looks == 1, Confirmed: j.requests.confirmed,
		StalledFor: j.stall.clock.Lasted(), PromotionFailure: j.promoter.Failure(), BeforeAbort: j.beforeAbort,
	}
	if p, pinned := j.pin.Pin(); pinned {
		look.Pin = &p
	}
	return look
}

func (j *Judge) decision(wait time.Duration) Decision {
	d := j.requests.take()
	d.Lines, d.Done, d.Wake = j.journal.TakeLines(), j.done, Never
	if wait != clock.Never && !j.done {
		d.Wake = j.now.Run + wait
	}
	return d
}
