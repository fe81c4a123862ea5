package release

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// recently is how old the last sight of a workload may be, and still pass for the present.
const recently = 10 * time.Second

// outcomeOf returns a member's verdict, with what it is serving at the end of the run.
func (r *Release) outcomeOf(m *member) result.Rollout {
	outcome := m.Result()
	outcome.Serving = r.servedBy(m, r.Ignores(m.target.Ref))
	if m.target.Hook && outcome.Reason == result.JobFailed && outcome.Situation.Own == "" {
		outcome.Situation.Own = "fix what the Job's log shows, and deploy again" // its tool replaces it
		outcome.Next = outcome.Reason.Advise(outcome.Situation)
	}
	return outcome
}

// servedBy says what a member is serving, and how old that knowledge is if the run has left off watching it.
func (r *Release) servedBy(m *member, leftOff bool) string {
	serving, unseenFor := m.judge.Serving(&m.snapshot), r.at.Now-m.doneAt
	switch {
	case serving == "":
	case r.at.Blind:
		serving += " (when the cluster last answered)"
	case leftOff && m.doneAt > 0 && unseenFor > recently:
		serving += fmt.Sprintf(" (last seen %s ago)", result.Duration(unseenFor))
	}
	return serving
}

// stillServing covers a tool that failed before it applied anything. Its release is then empty, and the earlier one serves.
func (r *Release) stillServing(run result.Run) []result.Part {
	someMemberServes := slices.ContainsFunc(run.Rollouts, func(o result.Rollout) bool { return o.Serving != "" })
	if !r.delivery.Status().Failed || someMemberServes {
		return nil
	}
	var parts []result.Part
	for _, m := range r.dropped {
		if serving := r.servedBy(m, true); serving != "" {
			parts = append(parts, result.Part{What: m.target.String(), Detail: serving})
		}
	}
	return parts
}

// withAftermath adds what was and was not taken back, and how to take back the rest.
func (r *Release) withAftermath(run result.Run) result.Run {
	r.listUndone(&run)
	run.StillServing = r.stillServing(run)
	halfRolledBack := slices.IndexFunc(run.Rollouts, func(o result.Rollout) bool { return o.Situation.HalfRolledBack })
	if run.Verdict == result.Cancelled && halfRolledBack >= 0 {
		run.Next = run.Rollouts[halfRolledBack].Next // running the gate again would not finish it
	}
	isOneRelease := len(r.members) > 1 && (r.options.Together || r.options.Deploy)
	switch {
	case !recovery.Applies(run.Reason) && run.Reason != result.NotProven && run.Verdict != result.Timeout:
		run.UndoArguments = ""
	case r.options.Command.Undoes() || triedRollback(run):
		run.UndoArguments = ""
	case run.UndoArguments == "" && (isOneRelease || allCalledOff(run.Rollouts)):
		run.UndoArguments = undoArguments(run.Rollouts)
	}
	if run.UndoArguments != "" {
		run = run.WithoutUndoAdvice()
	}
	undoes := r.options.OnFailure == judge.FailureAbort || r.options.OnFailure == judge.FailureRollback
	run.UndoNotReplayed = r.options.ReadOnly && undoes && recovery.Applies(run.Reason)
	return run
}

func allCalledOff(outcomes []result.Rollout) bool {
	return !slices.ContainsFunc(outcomes, func(o result.Rollout) bool { return !o.CalledOff })
}

// triedRollback reports whether the advice of the workloads, or of the tool, already follows from a rollback.
func triedRollback(run result.Run) bool {
	return slices.ContainsFunc(run.Rollouts, func(o result.Rollout) bool {
		return slices.ContainsFunc(o.Actions, func(a result.Action) bool { return a.Action == string(recovery.Rollback) })
	})
}

// listUndone adds the workloads to what the delivery has listed.
func (r *Release) listUndone(run *result.Run) {
	toolWentBack, ofTool := len(run.TakenBack) > 0, run.NotTakenBack
	undoWasTried := toolWentBack
	var jobs []result.Part
	for _, o := range run.Rollouts {
		m := r.byRef[o.Ref()]
		undo, tried := o.LastUndo()
		undoWasTried = undoWasTried || tried
		part := result.Part{What: o.ID(), Detail: undo.Message}
		switch {
		case o.Untouched && !undo.Confirmed:
		case m != nil && m.RunsOnce():
			if m.Pinned() && !o.Bystander && !listsJob(run.NotTakenBack, o.Name) {
				jobs = append(jobs, result.Part{What: o.ID(), Detail: "a Job's work cannot be undone"})
			}
		case tried && !undo.Confirmed && (undo.Unfinished || toolWentBack):
			run.NotConfirmed = append(run.NotConfirmed, part)
		case tried && !undo.Confirmed:
			saysTheSame := func(p result.Part) bool {
				isToolsOwnEntry := m == nil && p.Detail != ""
				return p.Detail == undo.Message || (isToolsOwnEntry && strings.Contains(undo.Message, p.Detail))
			}
			if !slices.ContainsFunc(ofTool, saysTheSame) {
				run.NotTakenBack = append(run.NotTakenBack, part)
			}
		case toolWentBack:
		case tried:
			run.TakenBack = append(run.TakenBack, part)
		case o.Situation.Aborted:
			run.NotTakenBack = append(run.NotTakenBack, result.Part{
				What:   o.ID(),
				Detail: fmt.Sprintf("the update is aborted, but the spec still has the pod template of revision %d", o.Revision),
			})
		}
	}
	if undoWasTried {
		run.NotTakenBack = append(run.NotTakenBack, jobs...)
	}
}

func listsJob(parts []result.Part, name string) bool {
	return slices.ContainsFunc(parts, func(p result.Part) bool { return p.What == string(model.KindJob)+" "+name })
}

// undoArguments follow "rollout-gate rollback" in the command that takes back every workload that can go back, or are "".
func undoArguments(outcomes []result.Rollout) string {
	var namespace string
	var targets, from, to []string
	for _, o := range outcomes {
		s := o.Situation
		canGoBack := (s.CanAbort || s.CanRollBack) && s.Previous > 0 && !s.ThroughArgoCD
		if o.Untouched || o.Bystander || !canGoBack {
			continue
		}
		if namespace != "" && namespace != o.Namespace {
			return "" // names cannot span namespaces, so each workload keeps its own advice
		}
		namespace = o.Namespace
		target := s.KindAndName()
		targets = append(targets, target)
		from, to = append(from, fmt.Sprintf("%s=%d", target, s.Revision)), append(to, fmt.Sprintf("%s=%d", target, s.Previous))
	}
	if len(targets) == 0 {
		return ""
	}
	arguments := fmt.Sprintf("%s -n %s --revision %s --to-revision %s",
		strings.Join(targets, " "), namespace, strings.Join(from, ","), strings.Join(to, ","))
	if len(targets) == 1 {
		return strings.ReplaceAll(arguments, targets[0]+"=", "")
	}
	return arguments
}
