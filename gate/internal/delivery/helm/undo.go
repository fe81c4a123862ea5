package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var _ delivery.Undoer = (*Releases)(nil)

// rollback is the name of the action in the result.
const rollback = "rollback"

// undo is how the rollback of one release stands.
type undo struct {
	// to is the revision to go back to, or 0. plan is what Helm would do to get there; nil if it does not keep that revision.
	to   int
	plan *model.HelmRollback
	// over is the revision that must still be the latest when Helm is run.
	over int
	// decided is set once it has begun, or is known not to. state then says how it stands, and message why Helm has not done it.
	decided bool
	state   judge.UndoState
	message string
	// doubt says why a workload is not known to be back, once Helm has done its part and every judge theirs.
	doubt string
}

func (u undo) underWay() bool { return u.decided && u.state == judge.UndoRunning }

func (u undo) is(state judge.UndoState) bool { return u.decided && u.state == state }

func (u *undo) become(state judge.UndoState, message string) {
	u.decided, u.state, u.message = true, state, message
}

// Undo implements delivery.Undoer. A rollback that is going to be refused is offered too, so that the Rollouts are aborted.
func (d *Releases) Undo(member model.Ref) judge.ToolUndo {
	e := d.entryOf(member)
	switch {
	case !d.settled():
		return judge.ToolUndo{State: judge.UndoUndecided}
	case member == model.Ref{} && d.anyEntry((*entry).offersUndo), e != nil && e.offersUndo():
		return judge.ToolUndo{State: judge.UndoOffered}
	case e == nil:
		return judge.ToolUndo{State: judge.UndoByTemplates}
	case !e.undo.decided:
		return judge.ToolUndo{State: judge.UndoRefused}
	}
	return judge.ToolUndo{State: e.undo.state, Message: e.undo.message}
}

func (e *entry) offersUndo() bool {
	overtaken := e.verdict != nil && !e.verdict.Reason.Succeeds() && !endsRelease(e.verdict.Reason)
	return e.stage == following && !e.undo.decided && !overtaken
}

// BeginUndo implements delivery.Undoer.
func (d *Releases) BeginUndo() {
	for i, e := range d.entries {
		if !e.offersUndo() {
			continue
		}
		if refusal := cmp.Or(e.nothingToUndo(), e.refusal()); refusal != "" {
			e.undo.become(judge.UndoRefused, "nothing was changed: "+refusal)
		} else if harm := e.harm(); harm != "" {
			e.undo.become(judge.UndoByTemplates, harm)
		} else {
			d.runRollback(i, e)
			continue
		}
		e.journal.Say(result.ActionLine, e.undo.message)
	}
}

// ForgoUndo implements delivery.Undoer.
func (d *Releases) ForgoUndo(why string) {
	for _, e := range d.entries {
		if e.offersUndo() {
			e.undo.become(judge.UndoRefused, why)
		}
	}
}

// nothingToUndo says why the cluster is already as a rollback would leave it, or returns "".
func (e *entry) nothingToUndo() string {
	switch halfRolledBack := e.history.Latest().Number > e.mine; {
	case halfRolledBack:
		return ""
	case e.undo.to == e.mine:
		return fmt.Sprintf("revision %d is itself the one to go back to", e.mine)
	case e.history.Find(e.mine).FailedAt == model.FailedBeforeApply && e.history.Find(e.mine-1).Number == e.undo.to:
		return "Helm applied nothing of the release, so no rollback is needed"
	case e.undo.plan != nil && e.undo.plan.Same:
		return fmt.Sprintf("revision %d has the same manifest as revision %d", e.mine, e.undo.to)
	}
	return ""
}

// refusal says why the gate must not go back, or returns "".
func (e *entry) refusal() string {
	candidates := e.candidates()
	switch {
	case !e.own:
		return fmt.Sprintf("revision %d was already there when the gate started", e.mine)
	case e.undo.to == 0 && len(candidates) == 0:
		return "no earlier revision was deployed, and a first install is never uninstalled"
	case e.undo.to == 0:
		return fmt.Sprintf("no revision before %d is known to have been serving; give --to-revision one of %s", e.mine, numbers(candidates))
	case e.undo.plan == nil || e.undo.to > e.mine:
		return fmt.Sprintf("revision %d is not among the earlier revisions that Helm keeps; give --to-revision one of %s",
			e.undo.to, numbers(candidates))
	}
	return ""
}

// harm says what helm rollback would destroy or repeat, or returns "".
func (e *entry) harm() string {
	var harms []string
	if plan := e.undo.plan; len(plan.Destroys) > 0 {
		harms = append(harms, "delete any data of "+names(plan.Destroys))
	}
	if plan := e.undo.plan; len(plan.Reruns) > 0 {
		harms = append(harms, "run "+names(plan.Reruns)+" again")
	}
	if len(harms) == 0 {
		return ""
	}
	return fmt.Sprintf("only pod templates go back, since Helm would %s; if that is what you want, run `%s`",
		strings.Join(harms, " and "), e.undo.plan.Line)
}

func names(objects []model.ObjectName) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.String())
	}
	return strings.Join(all, ", ")
}

// runRollback numbers its request by the release's place among the entries.
func (d *Releases) runRollback(place int, e *entry) {
	e.undo.become(judge.UndoRunning, "")
	e.undo.over = e.mine
	if e.onlyRollbacksFollow(e.mine) && d.options.Command == judge.Rollback {
		e.undo.over = e.history.Latest().Number
	}
	request := delivery.Say(e.ref(), result.Line{Kind: result.ActionLine, Text: "running `" + e.undo.plan.Line + "`"})
	request.Command = &model.Command{
		Role: model.RoleUndo, ID: place + 1, Release: e.ref(), Revision: e.undo.to, Helm: &model.HelmQuery{Undo: e.undo.over},
	}
	d.release.Ask(request)
}

func (d *Releases) rollbackEnded(answer model.CommandResult, logs []model.Log) {
	if answer.ID < 1 || answer.ID > len(d.entries) || !d.entries[answer.ID-1].undo.underWay() {
		return // a replay runs no --on-failure
	}
	e := d.entries[answer.ID-1]
	switch latest := e.history.Latest(); {
	case answer.Failure == "":
		e.undo.become(judge.UndoDone, "")
		return
	case answer.NotStarted && latest.Number != e.undo.over:
		e.undo.become(judge.UndoRefused, fmt.Sprintf("nothing was changed: Helm's revision %d has followed revision %d", latest.Number, e.mine))
	default:
		message := "helm rollback " + answer.Failure + ": " + commandFailure{output: linesOf(logs)}.helmError()
		message = strings.TrimSuffix(message, ": ")
		if latest.Status.Pending() { // a hook has failed
			message += fmt.Sprintf("; revision %d stays %s, which blocks every upgrade; to go back without the hooks, run `%s --no-hooks`",
				latest.Number, latest.Status, e.undo.plan.Line)
		}
		e.undo.become(judge.UndoFailed, message)
	}
	e.journal.Say(result.ActionLine, e.undo.message)
}

// abandonUndo is for a run that is stopped. The runner lets Helm finish, but nobody sees how that ends.
func (e *entry) abandonUndo(why string) {
	if e.undo.underWay() {
		e.journal.Say(result.WarningLine, why+"; letting helm rollback finish first")
		e.undo.become(judge.UndoFailed, why+" while helm rollback ran; it was left to finish, and its result is not confirmed")
	}
	if e.undo.is(judge.UndoDone) && e.undo.doubt == "" {
		e.undo.become(judge.UndoFailed, fmt.Sprintf("Helm has gone back to revision %d, but that was not seen to serve: %s", e.undo.to, why))
	}
}

// prepareRollback starts the work of the command rollback, or takes up that of an earlier run.
func (d *Releases) prepareRollback(e *entry) {
	if !e.onlyRollbacksFollow(e.mine) || e.history.Latest().Number < e.mine {
		v := e.replaced()
		d.end(e, rule.End(result.NewerUpdate, "nothing was changed: %s", v.Message).Advising("find out who made that revision, and why"))
		return
	}
	attempts := e.history.After(e.mine)
	e.undo.to = e.previous()
	for _, attempt := range attempts {
		e.undo.to = cmp.Or(attempt.RollbackTo, e.undo.to)
	}
	if len(attempts) > 0 { // the workloads have moved on from the revisions that the flags give
		d.nameWorkloads(e, func(delivery.Member) int { return 0 })
	}
	if attempts.Latest().Applied() {
		e.undo.become(judge.UndoDone, "")
	}
	e.stage = preparing
	d.ask(e, model.HelmQuery{Undo: e.mine}, e.undo.to)
}

// beginRollback ends the command rollback before anything is written, if Helm's history leaves it nothing to do.
func (d *Releases) beginRollback(e *entry) {
	switch {
	case e.undo.decided:
	case e.nothingToUndo() != "":
		d.end(e, rule.End(result.LeftAlone, "there is nothing to undo: %s", e.nothingToUndo()))
		return
	case e.refusal() != "":
		d.end(e, rule.End(result.NotUndone, "nothing was changed: %s", e.refusal()).Advising(e.howToChoose()))
		return
	case e.harm() != "":
		d.nameWorkloads(e, func(m delivery.Member) int {
			if subject := m.Subject(); subject != nil && slices.Contains(e.undo.plan.Changes, m.Target().Ref) {
				return cmp.Or(m.Target().Revision, subject.Revision)
			}
			return 0
		})
		e.undo.become(judge.UndoByTemplates, e.harm())
	}
	e.stage = following
	d.progressed(e)
}

func (e *entry) howToChoose() string {
	if len(e.candidates()) == 0 {
		return "deploy a fix"
	}
	return fmt.Sprintf("choose a revision from `helm history %[1]s -n %[2]s`, and run `rollout-gate rollback helm/%[1]s -n %[2]s "+
		"--revision %[3]d --to-revision N`", e.ref().Name, e.ref().Namespace, e.mine)
}

// reviewRollback gives the command rollback its verdict, once Helm and the judges have done their parts.
func (d *Releases) reviewRollback(e *entry, allDone bool) {
	if !allDone || !e.undo.decided || e.undo.underWay() {
		return
	}
	action := e.undo.action()
	switch {
	case action.Confirmed:
		e.conclude(rule.End(result.Restored, "%s", action.Message), d.now())
	case e.undo.is(judge.UndoRefused):
		e.conclude(rule.End(result.NewerUpdate, "%s", action.Message).Advising("find out who made that update, and why"), d.now())
	default:
		e.conclude(rule.End(result.NotUndone, "%s", action.Message), d.now())
	}
}

// reviewUndone notes the first workload that has not come back after helm rollback, once all are done.
// Those that the rollback brought back were no part of the release that is judged, so they then leave the run.
func (d *Releases) reviewUndone(e *entry) {
	if !e.undo.is(judge.UndoDone) {
		return
	}
	members := d.membersOf(e)
	if slices.ContainsFunc(members, func(m delivery.Member) bool { return !m.Done() }) {
		return
	}
	for _, m := range members {
		e.undo.doubt = cmp.Or(e.undo.doubt, d.doubtAbout(m))
	}
	kept := slices.DeleteFunc(slices.Clone(e.workloads), func(t model.Target) bool { return d.broughtBack[t.Ref] })
	if len(kept) > 0 && len(kept) < len(e.workloads) {
		d.setWorkloads(e, kept)
	}
}

func (d *Releases) doubtAbout(m delivery.Member) string {
	outcome, name := m.Result(), m.Target().KindAndName()
	unconfirmed := slices.IndexFunc(outcome.Actions, func(a result.Action) bool { return a.Action == rollback && !a.Confirmed })
	switch {
	case m.RunsOnce():
	case unconfirmed >= 0:
		return name + ": " + outcome.Actions[unconfirmed].Message
	case d.options.Command == judge.Rollback && !outcome.Reason.Succeeds():
		return name + ": " + outcome.Message
	}
	return ""
}

// action says how a rollback that was decided has ended.
func (u undo) action() result.Action {
	switch {
	case !u.is(judge.UndoDone):
		return result.Action{Action: rollback, Message: u.message}
	case u.doubt != "":
		return result.Action{Action: rollback, Message: fmt.Sprintf("Helm has gone back to revision %d, but not %s", u.to, u.doubt)}
	}
	message := fmt.Sprintf("Helm has gone back to revision %d, and that is serving", u.to)
	if len(u.kept()) > 0 {
		message += "; it has kept " + names(u.kept())
	}
	return result.Action{Action: rollback, Confirmed: true, Message: message}
}

// kept lists the new objects that Helm leaves in place.
func (u undo) kept() []model.ObjectName {
	if u.plan == nil {
		return nil
	}
	return u.plan.Keeps
}
