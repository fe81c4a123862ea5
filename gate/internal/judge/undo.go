package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// undoer drives the commands abort and rollback. It gives no verdict on the update. Once that is
// pinned it takes it back, and its verdict says how that went.
type undoer struct {
	command Command
	// began is what was true when the recovery began.
	began moment
}

// lastRevision allows any, because a later revision may be the gate's own restore.
func (*undoer) lastRevision(Instruction) int { return 0 }

func (u *undoer) unmet(j *Judge, f facts) ([]string, []rule.Warning) {
	if u.alreadyRestored(j, f) {
		return f.look.Awaited, nil
	}
	return slices.Concat(matchNamedUpdate(f).differences, f.look.Awaited), nil
}

// alreadyRestored reports whether the gate has put an earlier template in the place of the
// named update, in a run that was killed or in one beside this. It needs a workload that exists.
func (u *undoer) alreadyRestored(j *Judge, f facts) bool {
	want, s := f.look.Expect, f.subject
	replaced := s.Restoration.Of
	markIsCurrent := replaced > 0 && (s.Revision == replaced || s.Restores())
	switch {
	case u.command != Rollback || !markIsCurrent:
		return false
	case want.Revision > 0:
		return want.Revision == replaced
	}
	history := j.workload.History(f.look.Snapshot)
	at := slices.IndexFunc(history, func(r recovery.Revision) bool { return r.Number == replaced })
	return at >= 0 && want.Describes(f.look.Snapshot, history[at].Template)
}

func (*undoer) holdPin(facts) string { return "" }

func (u *undoer) warningsAtStart(f facts) []rule.Warning {
	if u.command != Rollback {
		return nil
	}
	return gitOpsWarning(f.subject)
}

func (u *undoer) act(j *Judge, in Input, f facts) time.Duration {
	switch state := f.look.Writes.ByTool.State; {
	case !j.undoneByTool():
	case state == UndoUndecided:
		return clock.Never
	case state != UndoOffered || !f.present():
		// Only an update that the tool has yet to take back needs to be pinned, to abort it.
		u.begin(j, f)
		return clock.Never
	}
	objection, mayBegin := u.weigh(j, f)
	j.tellOfUpdate(f)
	if !mayBegin || f.access.Decisive() {
		r := decide(f, objection)
		j.tellOfRuling(f, r)
		return clock.Soonest(narrateCommand(j, f, r), j.carryOut(in, f, r))
	}
	wake := clock.Soonest(j.narrate(f), j.nextLook(f))
	if j.requests.confirm(rule.Claim{Topic: rule.ClaimUndo}) {
		u.begin(j, f)
	}
	return wake
}

// weigh says whether the update may be taken back now. If not, it returns what
// the command has against that, or nothing if it is for the judge's other rules to say.
func (u *undoer) weigh(j *Judge, f facts) (objection rule.Outcome, mayBegin bool) {
	if missing := notFound(f); missing.Decisive() || !f.present() {
		return missing, false
	}
	// A tool's undo covers the whole release, so it needs no name for the update of each workload.
	mayWrite := f.look.Writes.Command || j.undoneByTool()
	if !mayWrite && j.opts.ToRevision > 0 && j.opts.ToRevision == f.look.Expect.Revision {
		return ends(rule.End(result.LeftAlone, "--to-revision gives this %s no earlier revision, so it was left as it is", f.look.Ref.Kind)), false
	}
	if !mayWrite && !f.look.Unmet {
		return ends(rule.End(result.LeftAlone, "nothing names an update of this %s, so it was left as it is", f.look.Ref.Kind)), false
	}
	pinned, restored, match := f.look.Pin != nil, u.alreadyRestored(j, f), matchNamedUpdate(f)
	replacedSincePin := pinned && f.pin.Decisive()
	switch {
	case restored && !pinned:
		return rule.Outcome{}, false
	case restored && (replacedSincePin || f.subject.Restores()):
		return rule.Outcome{}, true
	case replacedSincePin:
		return rule.Outcome{}, false
	case len(match.differences) == 0 && !match.early:
		return rule.Outcome{}, pinned
	case !match.early && u.command == Rollback && f.subject.Restores() && f.look.Expect.Manifest:
		// A manifest is compared only with the present template, so it cannot name the one that was replaced.
		replaced := f.subject.Restoration.Of
		v := rule.End(result.NewerUpdate, "nothing was changed: the gate has already restored an earlier template in place of revision %d", replaced)
		return ends(v.Advising(fmt.Sprintf("to finish or confirm that rollback, give --revision %d instead of -f", replaced))), false
	}
	return match.objection(), false
}

// begin starts the recovery. A replay goes through the same writes: its source drops them, and has the recorded answers.
func (u *undoer) begin(j *Judge, f facts) {
	u.began = j.moment()
	if !j.undoneByTool() && u.alreadyRestored(j, f) {
		u.began.undoes = f.subject.Restoration.Of
	}
	order := recovery.Order{
		Action: recovery.Action(u.command), Reason: result.UpdateAborted, Commanded: true, Named: true,
		Aborted: u.began.aborted, Revision: u.began.undoes, To: j.opts.ToRevision,
	}
	if j.undoneByTool() {
		isPartOfRelease := f.look.Writes.Command || !f.look.Expect.Any()
		j.beginToolUndo(order, isPartOfRelease)
	} else {
		j.recovery = recovery.Begin(j.now, order)
	}
}

func (*undoer) retried(clock.Time, model.Wrote) {}

func (u *undoer) finish(j *Judge, in Input) (wake time.Duration, done bool) {
	switch {
	case j.tool.phase != noToolUndo:
		wake, done = j.followToolUndo(in)
		if fellBack := j.tool.phase == noToolUndo; fellBack {
			j.recovery = nil // the next look begins the restore of the template
			return 0, false
		}
	case j.recovery == nil:
		return clock.Never, !j.awaitsLogs(in)
	default:
		wake, done = j.takeBack(in)
	}
	if done {
		u.conclude(j)
	}
	return wake, done
}

func (u *undoer) abandon(j *Judge, why string) {
	j.abandon(why)
	if j.recovery != nil {
		u.conclude(j)
	}
}

// conclude gives the verdict on a recovery that is over.
func (u *undoer) conclude(j *Judge) {
	var last recovery.Step
	if j.recovery != nil {
		last = j.recovery.Last()
	}
	status, undo := statusOf(j.ref, j.subject), j.instruction.Writes.ByTool
	var v *rule.Verdict
	switch {
	case j.tool.phase == awaitingTool && (undo.State == UndoFailed || undo.State == UndoRefused):
		v = rule.End(result.NotUndone, "%s", cmp.Or(undo.Message, "the release was not taken back"))
	case last.Confirmed && u.command == Abort:
		v = rule.End(result.UpdateAborted, "%s", last.Report)
	case last.Confirmed:
		v = rule.End(result.Restored, "%s", last.Report)
	case last.Overtaken:
		v = rule.End(result.NewerUpdate, "%s", last.Report).Advising(otherUpdateAdvice).WithAll(status)
	default:
		v = rule.End(result.NotUndone, "%s", last.Report).WithAll(status)
	}
	j.conclusion = &conclusion{moment: u.began, verdict: v, evidence: v.Evidence}
	j.journal.Close(j.now.Run, 0, v)
}

func (*undoer) followsStamps() bool { return false }
