// Package judge decides what has become of one workload's update, whatever its
// kind. It has no client, clock or writer: snapshots and the time go in, and
// decisions come out.
//
// Each look has three phases. The parts update their own state (update.go), the
// rules are heard in order and change nothing (rules.go), and the judge acts on
// their answer (act.go, narrate.go). Whatever it does not recognise keeps it waiting.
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
	// Awaited lists expectations that no workload of the run meets yet, and that may turn out to be this one's.
	Awaited []string
	// Company says whether the run's other workloads hold their expected updates. It stands
	// in for the identity of this one if nothing is expected of it.
	Company Company
	// OthersUnderWay is set while another workload of the run has yet to come to its verdict.
	OthersUnderWay bool
	Deploy         Deploy
	// Cleared is the Arrival.Pause that may be promoted under --together.
	Cleared string
	Ending  Ending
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
	ref      model.Ref
	opts     Options
	workload KindRules

	pin      *pin.Tracker
	stall    stallWatch
	pods     pods.Health
	promoter promotion.Promoter
	journal  *journal.Journal
	requests requests
	reminder reminder
	soak     soak.Soak
	retrier  retrier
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
	beforeAbort Recollection
	arrival     Arrival
	mandate     mandate

	// These are set from the verdict on. recovery stays nil unless --on-failure applies.
	conclusion *conclusion
	recovery   *recovery.Recovery
	done       bool
}

// New returns a Judge for a workload. The KindRules must be new.
func New(ref model.Ref, workload KindRules, opts Options) *Judge {
	config := pin.Config{Ref: ref, Revision: opts.Expect.Revision, Await: opts.AwaitRollout, SyncTimeout: opts.SyncTimeout}
	if opts.Command.Undoes() {
		config.Revision = 0 // a later revision may be the gate's own restore
	}
	if opts.Command != Wait {
		config.Await = false
	}
	return &Judge{
		ref: ref, opts: opts, workload: workload, journal: journal.New(opts.Start),
		pin: pin.New(config),
	}
}

// Observe takes in the latest state. Call it for every change, in order: some
// evidence, such as a full promotion, is visible for one version only.
func (j *Judge) Observe(in Input) Decision {
	if j.done {
		return Decision{Done: true, Wake: Never}
	}
	j.begin(in)
	wake := clock.Never
	if j.conclusion == nil && !in.Blind && in.Loaded {
		wake = j.act(in, j.update(in))
	}
	if j.conclusion != nil {
		wake, j.done = j.wrapUp(in)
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
	if j.conclusion == nil {
		j.conclude(in, rule.End(reason, "%s", message))
	} else {
		j.abandon(message)
	}
	j.done = true
	return j.decision(clock.Never)
}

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

// Disarm drops the writes that were asked for, since this may not be the update that was meant.
func (j *Judge) Disarm() { j.opts = j.opts.withoutWrites() }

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
		Ref: j.ref, Options: j.opts, Now: j.now, Snapshot: in.Snapshot, First: j.looks == 1, Confirmed: j.requests.confirmed,
		StalledFor: j.stall.clock.Lasted(), PromotionFailure: j.promoter.Failure(), BeforeAbort: j.beforeAbort,
	}
	if p, pinned := j.pin.Pin(); pinned {
		look.Pin = &p
	}
	return look
}

func (j *Judge) decision(wait time.Duration) Decision {
	if c := j.conclusion; j.done && c.verdict.Ordered && j.recovery != nil {
		c.verdict = verdictOfOrder(j.opts.Command, j.recovery, statusOf(j.ref, j.subject))
		c.evidence = c.verdict.Evidence
		j.journal.Close(j.now.Run, 0, c.verdict)
	}
	d := j.requests.take()
	d.Lines, d.Done, d.Wake = j.journal.TakeLines(), j.done, Never
	if wait != clock.Never && !j.done {
		d.Wake = j.now.Run + wait
	}
	return d
}
