package kubectl

import (
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// undo is how far the apply has been taken back.
type undo struct {
	begun, ended bool
	// forgone says why it was not begun, though the release has failed.
	forgone  string
	reverted []model.Reverted
}

func (u undo) running() bool { return u.begun && !u.ended }

// Undo implements delivery.Undoer.
func (a *Apply) Undo(ref model.Ref) judge.ToolUndo {
	status := a.Command.Status()
	changedAny := slices.ContainsFunc(a.objects, func(o model.ReleaseObject) bool { return o.Effect == model.Changed })
	switch {
	case status.Running && !a.undo.begun:
		return judge.ToolUndo{State: judge.UndoUndecided}
	case !changedAny, a.ReplacedUnfinished(ref):
		// The gate has no copy of a good version. A re-run has found the bad one there already,
		// and nothing has proven an update that had not finished. The judge knows the stable template.
		return judge.ToolUndo{State: judge.UndoByTemplates}
	case !a.undo.begun:
		return judge.ToolUndo{State: judge.UndoOffered}
	case !a.undo.ended:
		return judge.ToolUndo{State: judge.UndoRunning}
	}
	if why := a.whyNotBack(ref); why != "" {
		return judge.ToolUndo{State: judge.UndoFailed, Message: why}
	}
	return judge.ToolUndo{State: judge.UndoDone}
}

// BeginUndo implements delivery.Undoer.
func (a *Apply) BeginUndo() {
	a.undo.begun = true
	var spared []model.Ref
	for _, m := range a.release.Members() {
		if a.ReplacedUnfinished(m.Target().Ref) {
			spared = append(spared, templateHolder(m))
		}
	}
	request := delivery.Say(model.Ref{}, result.Line{Kind: result.ActionLine, Text: "putting back what kubectl apply changed"})
	request.Command = &model.Command{Role: model.RoleUndo, Spare: spared}
	a.release.Ask(request)
}

// ForgoUndo implements delivery.Undoer.
func (a *Apply) ForgoUndo(why string) { a.undo.forgone = why }

func (a *Apply) endUndo(reverted []model.Reverted) {
	if !a.undo.running() {
		return // a replay asks for no undo
	}
	a.undo.ended, a.undo.reverted = true, reverted
	for _, r := range reverted {
		if r.Outcome == model.RevertDone {
			a.release.Ask(delivery.Say(model.Ref{}, result.Line{Kind: result.ActionLine, Text: "put back " + r.String()}))
		}
	}
}

func templateHolder(m delivery.Member) model.Ref {
	ref := m.Target().Ref
	if s := m.Subject(); s != nil && s.Holder != nil {
		ref.Kind, ref.Name = model.Kind(s.Holder.Kind), s.Holder.Name
	}
	return ref
}

// whyNotBack says why a member's pod template is not the earlier one, or why that cannot serve. It is "" if neither is so.
func (a *Apply) whyNotBack(ref model.Ref) string {
	m := a.member(ref)
	if m == nil {
		return ""
	}
	holder := templateHolder(m)
	at := slices.IndexFunc(a.undo.reverted, func(r model.Reverted) bool { return r.Workload() == holder })
	if at < 0 || a.undo.reverted[at].Outcome == model.RevertNotTried {
		return a.undo.overtaken()
	}
	return fault(a.undo.reverted[at])
}

func (u undo) overtaken() string {
	if at := slices.IndexFunc(u.reverted, func(r model.Reverted) bool { return r.Outcome == model.RevertOvertaken }); at >= 0 {
		return fmt.Sprintf("another release has been applied to %s, and was left untouched", u.reverted[at].ObjectRef)
	}
	return ""
}

// fault says why an object keeps the rollback from being confirmed, or returns "".
func fault(r model.Reverted) string {
	switch {
	case r.Outcome == model.RevertFailed, r.Outcome == model.RevertOvertaken:
		return fmt.Sprintf("%s was not put back: %s", r.ObjectRef, r.Detail)
	case len(r.Needs.Gone) > 0:
		return fmt.Sprintf("%s is put back, but its pods cannot start: %s", r.ObjectRef, recovery.GoneConfig(r.Needs.Gone))
	}
	return ""
}
