package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// act hears the rules, writes the journal, and makes the request or gives the
// verdict that they call for. It returns the wait until the next look.
func (j *Judge) act(in Input, f facts) time.Duration {
	r := in.Ending.overrule(f, decide(f))
	if in.Deploy.Running {
		r = whileDeploying(f, r)
	}
	if j.arrival = arrival(f, r); j.opts.Together && r.promote != nil && in.Cleared != j.arrival.Pause {
		r.promote, r.note = nil, "ready to go past "+f.place.Pause.Name+", once the other workloads are ready too"
	}
	wake := clock.Soonest(f.wake, j.tell(f, r), stallsIn(f), f.settling.Left(clock.SettleTime), j.opts.Timeout-j.now.Run, in.Ending.wait(f))
	if r.Verdict == nil && in.Ending.Verdict == nil {
		wake = clock.Soonest(wake, j.retrier.write(j.now, j.subject, &j.requests))
	}
	if r.Confirm != (rule.Claim{}) {
		j.requests.confirm(r.Confirm)
	}
	if r.promote != nil && !j.requests.writing && !j.opts.ReadOnly {
		wake = clock.Soonest(wake, j.promoter.Wait(j.now))
		if j.promoter.Wait(j.now) <= 0 && j.requests.confirm(rule.Claim{Topic: rule.ClaimPromotion}) {
			j.promoter.Sent(*f.place.Pause)
			j.requests.write(*r.promote)
		}
	}
	if v := r.Verdict; v != nil && (passesAtFirstSight(in, v) || j.requests.confirm(rule.Claim{Topic: rule.ClaimVerdict, About: string(v.Reason)})) {
		j.conclude(in, v)
	}
	return wake
}

// passesAtFirstSight spares a second read for an update that was over before the
// gate came. The workload was listed once, and all that it owns after that,
// which is what a fresh read does.
func passesAtFirstSight(in Input, v *rule.Verdict) bool {
	return v.Reason.Verdict() == result.Passed && in.Change.Op == model.OpList && in.Snapshot.FirstLists()
}

// tell writes the look into the journal, and returns the wait until the journal has more to say.
func (j *Judge) tell(f facts, r ruling) time.Duration {
	j.journal.Warn(f.access.Warnings...)
	if f.newlyPinned {
		j.journal.Reach(rule.Position{Steps: f.subject.Steps})
		j.journal.Say(result.NoteLine, introduction(f))
		j.journal.Warn(warningsAtStart(j.opts, f.subject)...)
		j.journal.Warn(manifestWarnings(f)...)
	}
	if f.standing.Position != (rule.Position{}) {
		j.journal.Reach(f.standing.Position)
	}
	if number, action, known := j.promoter.Action(); known {
		j.journal.Act(number, action)
	}
	if action, made := j.retrier.action(f.look.Pin != nil); made {
		j.journal.Act(retryAction, action)
	}
	j.journal.Warn(r.Warnings...)
	if r.note != "" {
		j.journal.NoteOnce(r.note)
	}
	if j.opts.Command != Wait && r.Verdict != nil && f.look.Pin == nil {
		return clock.Never // a command does not wait for its update, and must not say so
	}
	return j.journal.Narrate(j.now, f.activity, f.stall.clock.Lasted())
}

func introduction(f facts) string {
	p := f.look.Pin
	parts := slices.Concat(p.Images, []string{f.subject.Strategy})
	if p.Revision > 0 {
		parts = slices.Insert(parts, 0, fmt.Sprint("revision ", p.Revision))
	}
	return strings.Join(parts, ", ")
}

// warningsAtStart tells of flags that will not work as the user hopes.
func warningsAtStart(opts Options, s *Subject) []rule.Warning {
	var warnings []rule.Warning
	if opts.Timeout > 0 && s.TimedPauses > opts.Timeout && !s.Promoted && !opts.Command.Undoes() {
		warnings = append(warnings, rule.Warning{
			Reason:  result.TimeoutTooShort,
			Message: fmt.Sprintf("the timed pauses alone take %s, and --timeout is %s", result.Duration(s.TimedPauses), result.Duration(opts.Timeout)),
		})
	}
	if s.GitOps != "" && (opts.OnFailure == FailureRollback || opts.Command == Rollback) {
		warnings = append(warnings, rule.Warning{
			Reason:  result.GitOpsManaged,
			Message: s.GitOps + " manages this template and will undo a rollback at its next sync; revert the change in Git too",
		})
	}
	return warnings
}

// remind touches the workload if the controller has not reacted to the gate's last write. It returns the wait until it will.
func (j *Judge) remind() time.Duration {
	wait := j.reminder.update(j.now, j.subject)
	if wait <= 0 && !j.requests.writing {
		j.requests.write(j.reminder.touch())
	}
	return clock.Soonest(wait)
}

// answered takes in the API server's answer to a write.
func (j *Judge) answered(w model.Wrote, ours bool) {
	if ours {
		j.reminder.answered(w)
	}
	switch {
	case w.Verb == model.Touch:
	case w.Verb == model.Retry:
		j.retrier.answered(j.now, w)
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
	}
}

// Heartbeat describes the present state, for a log that has been quiet.
func (j *Judge) Heartbeat(now time.Duration) result.Line {
	line := j.journal.ProgressLine()
	switch {
	case j.recovery != nil:
		return result.Line{Kind: result.ProgressLine, Text: "waiting for " + j.recovery.WaitingFor()}
	case j.conclusion != nil:
		return result.Line{Kind: result.ProgressLine, Text: "waiting for logs"}
	case line.Text == "":
		return result.Line{Kind: result.ProgressLine, Text: "waiting for the cluster"}
	case j.activity.ClockRuns && j.subject != nil:
		line.Text += fmt.Sprintf("  (no progress for %s of %s)",
			result.Duration(j.stall.clock.Lasted()+now-j.now.Run), result.Duration(progressDeadline(j.opts, j.subject)))
	}
	return line
}
