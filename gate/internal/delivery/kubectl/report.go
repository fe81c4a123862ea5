package kubectl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// withUndo adds what went back to the result, and what did not.
func (a *Apply) withUndo(run result.Run) result.Run {
	const everything = "What kubectl apply changed"
	stays := func(what, why string) {
		run.NotTakenBack = append(run.NotTakenBack, result.Part{What: what, Detail: why})
	}
	switch {
	case a.undo.forgone != "":
		stays(everything, a.undo.forgone)
	case a.undo.running():
		const why = "the run ended while the gate was putting it back, so some of it may be left"
		run.NotConfirmed = append(run.NotConfirmed, result.Part{What: everything, Detail: why})
	}
	if !a.undo.ended {
		return run
	}
	unconfirmed := ""
	for _, r := range a.undo.reverted {
		name := r.String()
		unconfirmed = cmp.Or(unconfirmed, fault(r))
		switch r.Outcome {
		case model.RevertDone:
			run.TakenBack = append(run.TakenBack, result.Part{What: name})
		case model.RevertNotTried:
			stays(name, "it is now part of a newer release")
		default:
			stays(name, r.Detail)
		}
		if r.Outcome == model.RevertDone && a.isUnfollowed(r.ObjectRef) {
			stays("Pods of "+name, "it is not among the targets, so the gate has not waited for its earlier version")
			if r.Kind == string(model.KindRollout) {
				unconfirmed = cmp.Or(unconfirmed, name+" is not among the targets, and may yet stop at its steps")
			}
		}
		if len(r.ChangedSince) > 0 {
			stays(someOf(r.ChangedSince)+" of "+name, "somebody has changed that since")
		}
		if len(r.Kept) > 0 {
			stays(someOf(r.Kept)+" of "+name, "going back could destroy data")
		}
		if len(r.Needs.Unseen) > 0 {
			message := name + ": " + recovery.UnseenConfig(r.Needs.Unseen)
			run.Warnings = append(run.Warnings, result.Warning{Reason: result.ConfigUnseen, Message: message})
		}
	}
	for _, o := range a.objects {
		reported := slices.ContainsFunc(a.undo.reverted, func(r model.Reverted) bool { return r.ObjectRef == o.ObjectRef })
		if o.Effect == model.Created && !reported {
			stays(o.String(), "the release created it, and the gate deletes nothing")
		}
	}
	if a.applied.Prunes {
		stays(cmp.Or(strings.Join(a.applied.Pruned, ", "), "Anything that --prune deleted"), "the gate creates nothing that was pruned")
	}
	if unconfirmed != "" {
		run.Rollouts = withoutConfirmation(run.Rollouts, unconfirmed)
	}
	return run
}

// isUnfollowed reports whether an object is a workload that the user's targets leave out.
func (a *Apply) isUnfollowed(ref model.ObjectRef) bool {
	follows := func(m delivery.Member) bool {
		return m.Target().Ref == ref.Workload() || templateHolder(m) == ref.Workload()
	}
	return contents.IsWorkload(ref) && !slices.ContainsFunc(a.release.Members(), follows)
}

// withoutConfirmation takes the confirmation from each workload's rollback, since the release is not back as a whole.
func withoutConfirmation(workloads []result.Rollout, why string) []result.Rollout {
	workloads = slices.Clone(workloads)
	for i := range workloads {
		actions := slices.Clone(workloads[i].Actions)
		for j, action := range actions {
			if action.Action == string(recovery.Rollback) && action.Confirmed {
				actions[j].Confirmed, actions[j].Message = false, action.Message+", but "+why
			}
		}
		workloads[i].Actions = actions
	}
	return workloads
}

func someOf(fields []string) string {
	const mostNamed = 5
	if len(fields) > mostNamed {
		return strings.Join(fields[:mostNamed], ", ") + " and other fields"
	}
	return strings.Join(fields, ", ")
}
