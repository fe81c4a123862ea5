package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// tellOfUpdate writes into the journal what the look has shown of the update itself.
func (j *Judge) tellOfUpdate(f facts) {
	j.journal.Warn(f.access.Warnings...)
	if f.newlyPinned {
		j.journal.Reach(rule.Position{Steps: f.subject.Steps})
		j.journal.Say(result.NoteLine, introduction(f))
		j.journal.Warn(j.driver.warningsAtStart(f)...)
		j.journal.Warn(manifestWarnings(f)...)
	}
	if f.standing.Position != (rule.Position{}) {
		j.journal.Reach(f.standing.Position)
	}
	if number, action, known := j.promoter.Action(); known {
		j.journal.Act(number, action)
	}
}

// tellOfRuling writes the ruling's warnings and its note into the journal.
func (j *Judge) tellOfRuling(f facts, r ruling) {
	j.journal.Warn(r.Warnings...)
	j.journal.Standing(slices.Concat(r.Warnings, f.standing.Warnings))
	if r.note != "" {
		j.journal.NoteOnce(r.note)
	}
}

// narrate tells what the update is doing, and returns the wait until the journal has more to say.
func (j *Judge) narrate(f facts) time.Duration {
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

// timeoutWarning tells of a --timeout that cannot be long enough.
func timeoutWarning(f facts) []rule.Warning {
	timeout, pauses := f.look.Options.Timeout, f.subject.TimedPauses
	if timeout == 0 || pauses <= timeout || f.subject.Promoted {
		return nil
	}
	return []rule.Warning{{
		Reason:  result.TimeoutTooShort,
		Message: fmt.Sprintf("the timed pauses alone take %s, and --timeout is %s", result.Duration(pauses), result.Duration(timeout)),
	}}
}

// gitOpsWarning tells of a tool that would undo a rollback.
func gitOpsWarning(s *Subject) []rule.Warning {
	if s.GitOps == "" {
		return nil
	}
	return []rule.Warning{{
		Reason:  result.GitOpsManaged,
		Message: s.GitOps + " manages this template and will undo a rollback at its next sync; revert the change in Git too",
	}}
}

// Heartbeat describes the present state, for a log that has been quiet.
func (j *Judge) Heartbeat(now time.Duration) result.Line {
	line := j.journal.ProgressLine()
	switch {
	case j.tool.phase == awaitingTool:
		return result.Line{Kind: result.ProgressLine, Text: "waiting for the release to be taken back"}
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
	for _, w := range f.look.Expect.Differences(f.look.Snapshot, f.subject.Template, f.look.Pin.StableAtStart) {
		warnings = append(warnings, rule.Warning{Reason: w.Reason, Subject: w.Message, Message: w.Message})
	}
	return warnings
}
