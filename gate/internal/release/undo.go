package release

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// undoDecision is the release's part in an undo by the tool that delivered it.
type undoDecision struct {
	// tool is nil unless the run may roll back, and its delivery can do that.
	tool delivery.Undoer
	// imminent is set once every judge has done what comes before the undo.
	imminent bool
	// decided is set once the tool has been told to begin, or not to. forgone is set in the second case, and why may say more.
	decided, forgone bool
	why              string
}

func newUndoDecision(d delivery.Delivery, o Options) undoDecision {
	tool, _ := d.(delivery.Undoer)
	if o.Command != judge.Rollback && (o.OnFailure != judge.FailureRollback || o.ReadOnly) {
		return undoDecision{}
	}
	return undoDecision{tool: tool}
}

// stateFor returns how the undo stands for a member.
func (u *undoDecision) stateFor(ref model.Ref) judge.ToolUndo {
	switch {
	case u.tool == nil:
		return judge.ToolUndo{}
	case u.forgone:
		return judge.ToolUndo{State: judge.UndoRefused, Message: u.why}
	}
	state := u.tool.Undo(ref)
	state.Imminent = u.imminent
	return state
}

// coordinateUndo has the tool take the release back once every judge has done what comes first.
func (r *Release) coordinateUndo() {
	u := &r.undo
	if u.tool == nil || r.stopped && !r.Finishing() {
		return
	}
	if !u.decided && !r.stopped && !r.at.Blind && u.tool.Undo(model.Ref{}).State == judge.UndoOffered {
		r.decideUndo()
	}
	for _, m := range r.members {
		if !m.Done() && m.undo != u.stateFor(m.target.Ref) {
			r.lookAgain(m)
		}
	}
}

func (r *Release) decideUndo() {
	u, failure := &r.undo, r.failure()
	if r.options.Command != judge.Rollback && failure == "" {
		return
	}
	objection, anyWaits := "", false
	for _, m := range r.members {
		ready, ofJudge := m.judge.ReadyForTool()
		restoresItself := u.tool.Undo(m.target.Ref).State == judge.UndoByTemplates
		if !ready && !m.Done() && !restoresItself {
			return
		}
		anyWaits = anyWaits || ready
		if why := r.objectionToUndo(m, ofJudge); why != "" && objection == "" {
			objection = fmt.Sprintf("nothing was changed, because of %s: %s", m.target.Ref, why)
		}
	}
	switch {
	case failure != "" && !recovery.Applies(failure):
		u.decided, u.forgone = true, true
	case objection != "":
		u.decided, u.forgone, u.why = true, true, objection
		u.tool.ForgoUndo(objection)
	case anyWaits && !u.imminent:
		u.imminent = true // the aborts may have taken a while, and a watch may lag
	default:
		u.decided = true
		u.tool.BeginUndo()
	}
}

// failure returns the reason for which the release as a whole has ended badly, or "".
func (r *Release) failure() result.Reason {
	if r.options.Command == judge.Rollback {
		return ""
	}
	if problem := r.delivery.Status().Problem; problem != nil {
		return problem.Reason
	}
	return r.ending.reason
}

// objectionToUndo says why the release cannot be shown to be the one that the member holds, or returns "".
// The tool takes everything back at once, so one such member stops all of it.
func (r *Release) objectionToUndo(m *member, ofJudge string) string {
	reason := m.judge.Reason()
	progress, s := r.delivery.Progress(m.target), m.Subject()
	changedSinceCommand := s != nil && !s.Template.Same(progress.Left) && !s.Template.Restamps(progress.Left)
	// Another pipeline's write may have landed while the command ran, and be all that changed.
	lacksExpected := m.expect.Named() || (s != nil && len(m.Unmet(progress.Applied())) > 0)
	changedToSomethingElse := progress.Changed && !m.Pinned() && (lacksExpected || changedSinceCommand)
	commandFailed := r.options.Command == judge.Rollback && reason != "" && !reason.Succeeds()
	switch {
	case m.RunsOnce():
		return ""
	case ofJudge != "":
		return ofJudge
	case reason.Verdict() == result.Superseded, commandFailed:
		return m.Result().Message
	case changedToSomethingElse, r.images.expired:
		return "it does not have the expected update"
	}
	return ""
}
