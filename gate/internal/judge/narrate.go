package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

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

// manifestWarnings tells where the update that was just pinned differs from the
// user's manifest, in ways that the gate does not wait for.
func manifestWarnings(f facts) []rule.Warning {
	var warnings []rule.Warning
	for _, w := range expect.Differences(f.look.Snapshot, f.subject.Template, f.look.Pin.StableAtStart) {
		warnings = append(warnings, rule.Warning{Reason: w.Reason, Subject: w.Message, Message: w.Message})
	}
	return warnings
}
