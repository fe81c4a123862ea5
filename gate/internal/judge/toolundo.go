package judge

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// When the tool that delivered a release takes it back, no judge restores a template. Each aborts
// what is not promoted, so that traffic returns at once, waits for the tool, and then follows what the tool left.

// ToolUndo is how the tool's undo stands.
type ToolUndo struct {
	State UndoState
	// Message says why it failed or was refused.
	Message string
	// Imminent is set when the tool is about to begin. Each judge then reads its workload afresh, and may still object.
	Imminent bool
}

// UndoState is how far the tool's undo has come.
type UndoState int

// The states. Any but the last three may still turn into UndoByTemplates.
const (
	// UndoByTemplates means that no tool takes the release back, so each judge restores its own template.
	UndoByTemplates UndoState = iota
	// UndoUndecided means that the delivery has yet to find out whether the tool can.
	UndoUndecided
	UndoOffered
	UndoRunning
	UndoDone
	UndoFailed
	// UndoRefused means that nothing more is to be written, by the tool or by a judge.
	UndoRefused
)

// Pending reports whether the tool may yet take the release back.
func (u ToolUndo) Pending() bool {
	return u.State == UndoUndecided || u.State == UndoOffered || u.State == UndoRunning
}

// toolPhase is how far one judge has come in an undo by the tool.
type toolPhase int

const (
	noToolUndo toolPhase = iota
	aborting
	awaitingTool
	followingTool
)

// toolUndo is one judge's part in an undo by the tool.
type toolUndo struct {
	phase  toolPhase
	reason result.Reason
	// failed is the digest of the template before the tool ran; "" if an earlier run had it do so.
	failed string
	// objection says why the tool must not run, or is "".
	objection string
	// confirmed is set once the read for an imminent undo has been answered.
	confirmed bool
	// restored stands in for the pin once the tool has run.
	restored *pin.Pin
}

// ReadyForTool reports whether the judge waits for the tool to take the release back. It may object to that.
// Once the undo is imminent, it is ready only after a fresh read.
func (j *Judge) ReadyForTool() (ready bool, objection string) {
	unconfirmed := j.instruction.Writes.ByTool.Imminent && !j.tool.confirmed
	return j.tool.phase == awaitingTool && !unconfirmed, j.tool.objection
}

// toolMakesFirstWrite reports whether the tool is putting the earlier template back, or has, and the judge has yet to follow that up.
func (j *Judge) toolMakesFirstWrite() bool {
	state := j.instruction.Writes.ByTool.State
	return j.tool.phase == awaitingTool && (state == UndoRunning || state == UndoDone)
}

// undoneByTool reports whether it is for the tool to take this workload back. A Job has nothing that could go back.
func (j *Judge) undoneByTool() bool {
	return j.instruction.Writes.ByTool.State != UndoByTemplates && !j.RunsOnce()
}

// beginToolUndo aborts the update, if the order is due and an abort would help.
func (j *Judge) beginToolUndo(order recovery.Order, due bool) {
	j.tool = toolUndo{phase: awaitingTool, reason: order.Reason}
	s, state := j.subject, j.instruction.Writes.ByTool.State
	if s == nil || (state != UndoUndecided && state != UndoOffered) {
		return
	}
	j.tool.failed = s.Template.Digest
	if due && j.Pinned() && s.Abortable && !s.Promoted && !s.First {
		order.Action = recovery.Abort
		j.tool.phase, j.recovery = aborting, recovery.Begin(j.now, order)
	}
}

// followToolUndo returns the wait until the next look, and whether the judge's part is over.
// If the delivery has fallen back to templates, that part is over with the phase noToolUndo.
func (j *Judge) followToolUndo(in Input) (wake time.Duration, over bool) {
	if j.tool.phase == aborting {
		if wake, over = j.takeBack(in); !over {
			return wake, false
		}
		j.tool.phase = awaitingTool
	}
	if j.tool.phase == followingTool {
		return j.takeBack(in)
	}
	switch undo := j.instruction.Writes.ByTool; {
	case undo.Pending():
		if undo.Imminent && !j.tool.confirmed && !in.Blind {
			j.tool.confirmed = j.requests.confirm(rule.Claim{Topic: rule.ClaimUndo, About: "by the tool"})
		}
		j.tool.objection = j.objectionToTool()
		if undo.State != UndoRunning && j.tool.objection == "" && j.subject != nil {
			j.tool.failed = j.subject.Template.Digest // a reloader may have stamped it
		}
		return clock.Never, false
	case undo.State == UndoByTemplates:
		j.tool = toolUndo{}
		return clock.Never, true
	case undo.State != UndoDone:
		j.reportNoUndo(undo)
		return clock.Never, true
	case in.Blind || !j.requests.confirm(rule.Claim{Topic: rule.ClaimUndone}):
		return clock.Never, false
	}
	return j.followWhatToolLeft(in)
}

// objectionToTool says why the update is no longer this release's to take back, or returns "".
func (j *Judge) objectionToTool() string {
	p, pinned := j.pin.Pin()
	s := j.subject
	replaced := pinned && s != nil && (s.UID != p.UID || (!p.HeldBy(&s.Subject) && !p.StampedIn(&s.Subject)))
	overruled := j.recovery != nil && j.recovery.Last().Overruled
	promotedByPerson := j.conclusion != nil && j.conclusion.verdict.ByPerson
	switch {
	case replaced:
		return "a newer update has taken over"
	case overruled || promotedByPerson:
		return "somebody promoted this update, and the gate does not overrule that"
	}
	return ""
}

// reportNoUndo tells that the tool did not take the update back. An abort that was made stands, and says more.
func (j *Judge) reportNoUndo(undo ToolUndo) {
	if j.recovery == nil && undo.Message != "" && j.isConcerned() {
		j.endRecovery(recovery.GiveUp("%s", undo.Message))
	}
}

// isConcerned reports whether the workload is a reason for the undo, or was changed by the release.
func (j *Judge) isConcerned() bool {
	p, pinned := j.pin.Pin()
	return j.opts.Command.Undoes() || j.hasOwnFault() || (pinned && !p.StableAtStart)
}

func (j *Judge) hasOwnFault() bool {
	ending := j.instruction.Ending.Verdict
	sharesEnding := ending != nil && ending.Reason == j.tool.reason
	return recovery.Applies(j.tool.reason) && !sharesEnding
}

// followWhatToolLeft takes the template that a fresh read shows for the earlier version.
func (j *Judge) followWhatToolLeft(in Input) (wake time.Duration, over bool) {
	s := j.subject
	if s == nil || s.Deleting {
		if j.isConcerned() {
			j.endRecovery(recovery.Done("the earlier version has no such %s", j.ref.Kind))
		}
		return clock.Never, true
	}
	p, pinned := j.pin.Pin()
	sameTemplate := s.Template.Digest == j.tool.failed
	switch {
	case sameTemplate && !j.isConcerned():
		return clock.Never, true
	case sameTemplate && pinned && p.First && !p.StableAtStart:
		j.endRecovery(recovery.GiveUp("the %s is new in this release, and was left as it is", j.ref.Kind))
		return clock.Never, true
	case sameTemplate && ((s.Abortable && !s.Promoted) || j.instruction.Delivered.Changed):
		// To take it past its steps would promote the very update that has failed.
		j.endRecovery(recovery.GiveUp("the undo has left the pod template of revision %d in place", s.Revision))
		return clock.Never, true
	case !pinned || p.UID != s.UID:
		p = pin.Pin{UID: s.UID, Revision: s.Revision, Hash: s.Hash, Template: s.Template}
	}
	j.tool.phase, j.tool.restored = followingTool, &p
	j.recovery = recovery.AfterTool(j.now, j.tool.reason, s.Template.Digest)
	return j.takeBack(in)
}

// guardToolsTemplate keeps the gate from promoting an update that somebody else made just after the tool's undo.
// The step must come from a fresh status, which says whose revision the template is.
func (j *Judge) guardToolsTemplate(step recovery.Step, history []recovery.Revision) recovery.Step {
	if j.tool.restored == nil || step.Write == nil {
		return step
	}
	s := j.subject
	isEarlier := s.RollbackTo != "" || s.Hash == j.tool.restored.Previous.Hash
	// A reloader stamps the earlier template if the configuration has gone back too.
	isEarlierButStamped := len(s.Template.Stamps) > 0 && slices.ContainsFunc(history, func(r recovery.Revision) bool {
		return r.Hash != s.Hash && slices.Equal(r.Template.Images(), s.Template.Images())
	})
	if isEarlier || isEarlierButStamped {
		return step
	}
	return recovery.Step{Report: "the template is not that of an earlier revision, so it was left to go through its steps" + s.Running(), Overtaken: true}
}

func (j *Judge) endRecovery(step recovery.Step) {
	j.recovery = recovery.Ended(j.now, step)
	j.journal.Act(recoveryAction, j.recovery.Action())
}
