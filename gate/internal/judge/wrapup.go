package judge

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// recoveryAction is the number of --on-failure among the journal's actions. Promotes count from 1.
const recoveryAction = 0

var recoveries = map[OnFailure]recovery.Action{FailureAbort: recovery.Abort, FailureRollback: recovery.Rollback}

// awaitsLogs collects the logs that the verdict's evidence refers to, and reports whether some are still to come.
func (j *Judge) awaitsLogs(in Input) bool {
	c := j.conclusion
	if in.Change.Op == model.OpLogs {
		rule.AttachLogs(c.evidence, in.Change.Logs)
	}
	refs := c.missingLogs(j.ref.Namespace)
	if len(refs) == 0 || !j.opts.Logs {
		return false
	}
	if !c.logsAsked {
		c.logsAsked = true
		j.requests.readLogs(refs)
	}
	return true
}

// takeBack goes on with the recovery. It returns the wait until the next look, and whether the recovery is over.
func (j *Judge) takeBack(in Input) (wake time.Duration, over bool) {
	wake = clock.Never
	if !j.requests.writing && !in.Blind {
		wake = j.recover(in)
	}
	var deadline time.Duration
	if j.subject != nil {
		deadline = progressDeadline(j.opts, j.subject)
	}
	left := j.recovery.TimeLeft(j.now, deadline, j.opts.Timeout)
	if left <= 0 && !j.recovery.Over() {
		j.recovery.Expire(j.now)
	}
	j.journal.Act(recoveryAction, j.recovery.Action())
	return clock.Soonest(wake, left), j.recovery.Over()
}

// recover takes the next step of --on-failure, and returns the wait until the one after.
func (j *Judge) recover(in Input) time.Duration {
	look, uid := j.look(in), j.pin.UID()
	if restored := j.tool.restored; restored != nil {
		look.Pin, uid = new(*restored), restored.UID
	}
	state := recovery.Input{Kind: j.ref.Kind, Pin: look.Pin}
	if s := j.subject; s != nil && !s.Deleting && s.UID == uid {
		state.Subject, state.TemplateVersion = &s.Subject, s.TemplateVersion
	}
	var freshness Freshness
	j.recovery.Adopt(state)
	step, guarded := j.recovery.Guard(state)
	if s := j.subject; s != nil && s.Irreversible != "" {
		step, guarded = recovery.GiveUp("nothing was changed: %s", s.Irreversible), true
	}
	if !guarded {
		stamped := look.Pin.StampedIn(state.Subject)
		freshness = j.workload.Verify(look, stamped || j.recovery.Progress().Restored != "")
		look.Stale = freshness.Stale
		if stamped {
			look.Pin.Restamps++
		}
		abortIsOutdated := stamped && look.Stale != ""
		if j.subject.Aborted && !abortIsOutdated {
			j.recovery.SawAbort()
		}
		var refusal *recovery.Step
		history := j.workload.History(in.Snapshot)
		look.Pin.Previous, refusal = j.recovery.Target(look.Pin, history)
		if refusal != nil {
			step = *refusal
		} else {
			step = j.recovery.Settle(state, j.workload.Undo(look, j.recovery.Progress()), j.subject.Abortable)
			step = j.guardToolsTemplate(step, history)
		}
	}
	j.recovery.Take(step)
	// The first write rests on the read that confirmed the verdict. Each later one needs its own.
	first, wait := j.recovery.Progress().Verb == "" && j.recovery.Progress().Restored == "", j.recovery.Wait(j.now)
	if step.Write != nil && (first || wait <= 0 && j.requests.confirm(rule.Claim{Topic: rule.ClaimRecovery})) {
		j.recovery.Sent(*step.Write)
		j.requests.write(*step.Write)
	}
	return clock.Soonest(freshness.Wake, wait)
}

// BetweenWrites reports whether a rollback has begun that takes a second write.
func (j *Judge) BetweenWrites() bool {
	if j.done || j.subject == nil || !j.subject.Abortable {
		return false
	}
	return j.toolMakesFirstWrite() || j.recovery != nil && j.recovery.BetweenWrites()
}

// abandon gives up on the logs and the recovery that are still under way.
func (j *Judge) abandon(why string) {
	if c := j.conclusion; c != nil && c.logsAsked {
		rule.AttachLogs(c.evidence, slices.Repeat([]model.Log{{Missing: why}}, len(c.evidence)))
	}
	if j.tool.phase == awaitingTool && j.isConcerned() {
		j.recovery = recovery.Ended(j.now, recovery.Step{WaitingFor: "the release to be taken back"})
	}
	if j.recovery != nil && !j.recovery.Over() {
		j.recovery.Abandon(why)
		j.journal.Act(recoveryAction, j.recovery.Action())
	}
}
