package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// waiter drives the command wait. It follows the expected update to a verdict, and then carries out --on-failure.
type waiter struct{}

func (waiter) lastRevision(i Instruction) int { return i.Expect.Revision }

// unmet also warns of an expected image that looks like a slip in a flag.
func (waiter) unmet(_ *Judge, f facts) (differences []string, hints []rule.Warning) {
	look := f.look
	differences = look.Delivered.unmet(f.subject, append(look.Expect.Unmet(look.Snapshot), look.Awaited...))
	if len(differences) == 0 {
		return nil, nil
	}
	template, _ := look.Snapshot.Template()
	for _, image := range look.Expect.Images {
		if miss := image.NearMiss(template); miss != "" {
			hints = append(hints, rule.Warning{Reason: result.NearMiss, Subject: image.String(), Message: miss})
		}
	}
	return differences, hints
}

func (waiter) followsStamps() bool { return true }

func (waiter) holdPin(facts) string { return "" }

func (waiter) warningsAtStart(f facts) []rule.Warning {
	warnings := timeoutWarning(f)
	if f.look.Writes.OnFailure == FailureRollback {
		warnings = append(warnings, gitOpsWarning(f.subject)...)
	}
	return warnings
}

func (waiter) act(j *Judge, in Input, f facts) time.Duration {
	r := j.underInstruction(&f, decide(f, rule.Outcome{}))
	j.tellOfUpdate(f)
	j.tellOfRuling(f, r)
	return clock.Soonest(j.narrate(f), j.carryOut(in, f, r))
}

func (waiter) retried(clock.Time, model.Wrote) {}

// finish collects logs, and then carries out --on-failure. In that order, because an abort removes the pods.
func (waiter) finish(j *Judge, in Input) (wake time.Duration, done bool) {
	if j.awaitsLogs(in) {
		return clock.Never, false
	}
	order, due := onFailure(j.instruction, j.conclusion)
	order.To = j.opts.ToRevision
	releaseFailed := recovery.Applies(order.Reason) || j.instruction.Ending.Verdict != nil
	hasNotBegun := j.recovery == nil && j.tool.phase == noToolUndo
	if hasNotBegun && releaseFailed && j.undoneByTool() {
		j.beginToolUndo(order, due)
	}
	if j.tool.phase != noToolUndo {
		wake, done = j.followToolUndo(in)
		fellBack := j.tool.phase == noToolUndo
		if !fellBack || j.recovery != nil {
			return wake, done
		}
	}
	if j.recovery == nil && !due {
		return clock.Never, true
	}
	if j.recovery == nil {
		j.recovery = recovery.Begin(j.now, order)
	}
	if step, found := j.nothingToUndo(order); found {
		j.recovery.Take(step)
		j.journal.Act(recoveryAction, j.recovery.Action())
		return clock.Never, true
	}
	return j.takeBack(in)
}

// nothingToUndo ends the recovery of a workload that the release has not reached.
func (j *Judge) nothingToUndo(order recovery.Order) (step recovery.Step, found bool) {
	d, hadExpectedUpdate := j.instruction.Delivered, j.pin.UID() != ""
	p, _ := j.pin.Pin()
	untouched := d.ByCommand && !d.Changed
	switch {
	case untouched && (!hadExpectedUpdate || (p.StableAtStart && !order.Named)):
		return recovery.GiveUp("nothing was changed, so there is nothing to undo"), true
	case !hadExpectedUpdate:
		return recovery.GiveUp("nothing was changed: it does not have the expected update"), true
	}
	return recovery.Step{}, false
}

func (waiter) abandon(j *Judge, why string) { j.abandon(why) }

// onFailure returns what is to be undone after a verdict, and whether anything is.
func onFailure(i Instruction, c *conclusion) (recovery.Order, bool) {
	v := c.verdict
	action, allowed := recoveries[i.Writes.OnFailure]
	order := recovery.Order{
		Action: action, Reason: v.Reason, ByPerson: v.ByPerson, Aborted: c.aborted, Revision: c.undoes,
		Named: c.soaked && i.Expect.Revision > 0,
	}
	return order, allowed && i.Writes.Withheld == NotWithheld && recovery.Applies(v.Reason)
}
