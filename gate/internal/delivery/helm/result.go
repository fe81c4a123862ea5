package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pass is the verdict on a release that Helm has applied, and against which no workload speaks.
func (e *entry) pass(command judge.Command) *rule.Verdict {
	if command == judge.Abort {
		return rule.End(result.LeftAlone, "an abort leaves Helm's revision %d as it is", e.mine)
	}
	return rule.End(result.Completed, "Helm has applied revision %d, and no other has followed it", e.mine)
}

// Result implements delivery.Delivery. Of equal verdicts the first decides the run, so
// a release goes before its workloads if it is their cause, and after them otherwise.
func (d *Releases) Result(run result.Run) result.Run {
	run = d.Delivery.Result(run)
	workloads := slices.Clone(run.Rollouts)
	var causes, others []result.Rollout
	for _, e := range d.entries {
		outcome := d.outcomeOf(e)
		if e.endedBadly() && e.verdict.Reason != result.CalledOff {
			d.testify(e, &outcome, workloads)
			causes = append(causes, outcome)
		} else {
			others = append(others, outcome)
		}
		e.listUndone(&run.Undo)
	}
	run.Rollouts, run.UndoArguments = slices.Concat(causes, workloads, others), d.undoArguments()
	lead := result.Lead(slices.Concat(causes, others))
	hasNoOtherVerdict := run.Reason == result.NoRollouts || run.Reason == result.LeftAlone
	isCause := len(causes) > 0 && result.ByPrecedence(lead, result.Rollout{Reason: run.Reason}) <= 0
	if hasNoOtherVerdict || isCause {
		ended := result.Ended(lead.Reason, lead.Message)
		run.Verdict, run.ExitCode, run.Reason, run.Message, run.Next = ended.Verdict, ended.ExitCode, lead.Reason, lead.Message, lead.Next
	}
	return run
}

func (d *Releases) outcomeOf(e *entry) result.Rollout {
	v, ref := e.verdict, e.ref()
	outcome := result.Rollout{
		Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Verdict: v.Reason.Verdict(), Reason: v.Reason, Message: v.Message,
		Next: cmp.Or(v.Next, v.Reason.Next()), Revision: e.mine, PreviousRevision: e.undo.to,
		CalledOff: v.Reason == result.CalledOff,
		Seconds:   result.Seconds{Total: int(e.endedAt.Round(time.Second) / time.Second)},
	}
	if !e.own && e.mine > 0 && d.deploys {
		outcome.PreviousRevision = e.mine // the command stored no revision, so there is nothing to undo
	}
	e.journal.Fill(&outcome)
	if e.undo.decided {
		outcome.Actions = append(outcome.Actions, e.undo.action())
	}
	for _, found := range v.Evidence {
		outcome.Evidence = append(outcome.Evidence, found.Evidence)
	}
	return outcome
}

// testify adds what went wrong with pods while Helm was at work. It goes to the workload's own outcome, if the run has one.
func (d *Releases) testify(e *entry, outcome *result.Rollout, workloads []result.Rollout) {
	hook, quoted := e.unfinishedHook(cmp.Or(e.mine, e.newRevisions().Earliest().Number)), false
	for _, t := range d.witness.all() {
		if t.isHook && !e.ranHook(t.workload) || !t.isHook && t.release != e.ref() {
			continue
		}
		isCause := outcome.Reason != result.HookFailed || hook != nil && hook.Workload() == t.workload
		if isCause && !quoted && outcome.Verdict == result.Failed && !e.output.Locked {
			outcome.Message, quoted = fmt.Sprintf("%s; %s: %s", outcome.Message, t.workload.KindAndName(), t.cause()), true
		}
		at := slices.IndexFunc(workloads, func(w result.Rollout) bool { return w.Ref() == t.workload })
		switch {
		case at < 0 || workloads[at].CalledOff && !t.isHook:
			outcome.Evidence = slices.Insert(outcome.Evidence, 0, t.Evidence.Evidence)
		case !tellsAsMuch(workloads[at].Evidence, t):
			workloads[at].Evidence = []result.Evidence{t.Evidence.Evidence}
		}
		if at >= 0 && isCause && outcome.Reason == result.HookFailed && !workloads[at].Retold {
			workloads[at].Retold = true
			outcome.Evidence = slices.Concat(workloads[at].Evidence, outcome.Evidence)
		}
	}
}

func tellsAsMuch(evidence []result.Evidence, t *trouble) bool {
	return slices.ContainsFunc(evidence, func(e result.Evidence) bool { return e.Kind == t.Kind && (len(e.Log) > 0 || len(t.Log) == 0) })
}

// listUndone says how much of the release a rollback has taken back.
func (e *entry) listUndone(list *result.Undo) {
	release := "Helm release " + e.ref().Name
	stays := func(objects []model.ObjectName, why string) {
		for _, o := range objects {
			list.NotTakenBack = append(list.NotTakenBack, result.Part{What: o.String(), Detail: why})
		}
	}
	if to := e.wentBackByItself(); to > 0 {
		list.TakenBack = append(list.TakenBack, result.Part{What: release, Detail: fmt.Sprintf("to Helm revision %d, by Helm itself", to)})
	}
	if !e.undo.decided {
		return
	}
	if e.undo.is(judge.UndoDone) {
		list.TakenBack = append(list.TakenBack, result.Part{What: release, Detail: fmt.Sprintf("to Helm revision %d", e.undo.to)})
		stays(e.undo.kept(), "it is new, and its resource policy is keep")
	}
	if action := e.undo.action(); !action.Confirmed {
		part := result.Part{What: release, Detail: action.Message}
		if e.undo.is(judge.UndoDone) || e.undo.is(judge.UndoFailed) {
			list.NotConfirmed = append(list.NotConfirmed, part)
		} else {
			list.NotTakenBack = append(list.NotTakenBack, part)
		}
	}
	for _, hook := range e.contents[e.mine].Hooks {
		if hook.Phase != "" && (hook.Kind == string(model.KindJob) || hook.Kind == "Pod") {
			stays([]model.ObjectName{hook.ObjectName}, "this hook has run, and may have changed data")
		}
	}
}

// undoArguments follow "rollout-gate rollback" in the command that takes every release of the run back.
func (d *Releases) undoArguments() string {
	var targets, from, to []string
	for _, e := range d.entries {
		target, prefix := e.ref().KindAndName(), ""
		if len(d.entries) > 1 {
			prefix = target + "="
		}
		if e.stage < following || len(e.candidates()) == 0 || e.nothingToUndo() != "" {
			continue
		}
		targets, from = append(targets, target), append(from, fmt.Sprint(prefix, e.mine))
		if e.undo.to > 0 {
			to = append(to, fmt.Sprint(prefix, e.undo.to))
		}
	}
	if len(targets) == 0 {
		return ""
	}
	arguments := fmt.Sprintf("%s -n %s --revision %s", strings.Join(targets, " "), d.entries[0].ref().Namespace, strings.Join(from, ","))
	if len(to) > 0 {
		arguments += " --to-revision " + strings.Join(to, ",")
	}
	return arguments
}
