package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// underInstruction returns what is left of a ruling once the release has had its say.
func (j *Judge) underInstruction(f *facts, r ruling) ruling {
	r = j.afterEnding(*f, r)
	if j.instruction.Delivered.Running {
		r = whileDeploying(*f, r)
	}
	j.updateStandpoint(*f, r)
	return j.holdBack(f, r)
}

// nextLook returns the wait until a rule may answer differently by itself.
func (j *Judge) nextLook(f facts) time.Duration {
	return clock.Soonest(f.wake, stallsIn(f), f.settling.Left(clock.SettleTime), j.opts.Timeout-j.now.Run, j.instruction.Ending.wait(f))
}

// carryOut makes the request or gives the verdict that a ruling calls for. It returns the wait until the next look.
func (j *Judge) carryOut(in Input, f facts, r ruling) time.Duration {
	wake := j.nextLook(f)
	if r.Confirm != (rule.Claim{}) {
		j.requests.confirm(r.Confirm)
	}
	if r.promote != nil && !j.requests.writing && j.instruction.Writes.Withheld == NotWithheld {
		wake = clock.Soonest(wake, j.promoter.Wait(j.now))
		if j.promoter.Wait(j.now) <= 0 && j.requests.confirm(rule.Claim{Topic: rule.ClaimPromotion}) {
			j.promoter.Sent(*f.place.Pause)
			j.requests.write(*r.promote)
		}
	}
	if r.Verdict != nil && j.confirmed(in, r.Verdict) {
		j.conclude(in, r.Verdict)
	}
	j.askForRound()
	return wake
}

// confirmed reports whether the verdict rests on a fresh read, and asks for one if not.
func (j *Judge) confirmed(in Input, v *rule.Verdict) bool {
	confirmedByRound := j.instruction.Hold.Final && j.standpoint.Stage.AtEnd()
	return confirmedByRound || passesAtFirstSight(in, v) || j.requests.confirm(rule.Claim{Topic: rule.ClaimVerdict, About: string(v.Reason)})
}

// passesAtFirstSight spares a second read for an update that was over before the
// gate came. The workload was listed once, and all that it owns after that,
// which is what a fresh read does.
func passesAtFirstSight(in Input, v *rule.Verdict) bool {
	return v.Reason.Verdict() == result.Passed && in.Change.Op == model.OpList && in.Snapshot.FirstLists()
}

// remind lets the kind follow up a write that its controller has overlooked. It returns the wait until it will.
func (j *Judge) remind() time.Duration {
	reminder, needed := j.workload.(Reminder)
	if !needed {
		return clock.Never
	}
	write, wait := reminder.Remind(j.now, j.subject, !j.requests.writing)
	if write != nil {
		j.requests.write(*write)
	}
	return clock.Soonest(wait)
}

// answered takes in the API server's answer to a write.
func (j *Judge) answered(w model.Wrote, ours bool) {
	if reminder, needed := j.workload.(Reminder); needed && ours {
		reminder.Wrote(w)
	}
	switch {
	case w.Verb == model.Touch:
	case w.Verb == model.Retry:
		j.driver.retried(j.now, w)
	case w.Verb == model.Promote:
		warnings := j.promoter.Answered(j.now, w, ours)
		if number, action, known := j.promoter.Action(); known {
			j.journal.Act(number, action)
		}
		j.journal.Warn(warnings...)
	case ours:
		if line := j.recovery.Answered(j.now, w); line != "" {
			j.journal.Say(result.ActionLine, line)
		}
		toolDeclined := j.instruction.Writes.ByTool.Message != ""
		j.journal.Warn(recovery.Warnings(w.Settled, toolDeclined)...)
	}
}
