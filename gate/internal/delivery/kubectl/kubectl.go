// Package kubectl is the judging half of the delivery by kubectl apply. It is the delivery by a command,
// which also knows the release's other objects, and can have all that the command changed put back.
package kubectl

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/command"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/untried"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Apply follows one kubectl apply.
type Apply struct {
	*command.Command
	release delivery.Release
	// applied is nil until the command has ended.
	applied *model.Applied
	objects []model.ReleaseObject
	undo    undo
}

// New returns an Apply that has yet to be run.
func New(release delivery.Release, timeout time.Duration) *Apply {
	a := &Apply{Command: command.New(release, timeout), release: release}
	a.Explain = explain
	return a
}

// Observe implements delivery.Delivery.
func (a *Apply) Observe(change model.Change) {
	switch {
	case change.Applied != nil:
		a.applied, a.objects = change.Applied, change.Contents
		a.FieldManager = change.Applied.FieldManager
	case change.Op == model.OpReverted:
		a.endUndo(change.Reverted)
	}
	a.Command.Observe(change)
}

// Status implements delivery.Delivery.
func (a *Apply) Status() delivery.Status {
	status := a.Command.Status()
	status.Done = status.Done && !a.undo.running()
	return status
}

// Result implements delivery.Delivery.
func (a *Apply) Result(run result.Run) result.Run {
	run = a.Command.Result(run)
	if !a.undo.begun {
		run.Warnings = append(run.Warnings, untried.Warnings(a.objects, a.replacedPods)...)
	}
	return a.withUndo(run)
}

// replacedPods reports whether a workload has got a new template, from the command or from a reloader after it.
func (a *Apply) replacedPods(ref model.Ref) bool {
	m := a.member(ref)
	if m == nil {
		// The user's targets leave it out, so all that is known is whether the command changed it.
		return slices.ContainsFunc(a.objects, func(o model.ReleaseObject) bool { return o.Workload() == ref && o.Effect != model.Unchanged })
	}
	progress, now := a.Progress(m.Target()), m.Subject()
	return progress.Changed || now != nil && now.Template.Digest != progress.Left.Digest
}

func (a *Apply) member(ref model.Ref) delivery.Member {
	members := a.release.Members()
	if at := slices.IndexFunc(members, func(m delivery.Member) bool { return m.Target().Ref == ref }); at >= 0 {
		return members[at]
	}
	return nil
}
