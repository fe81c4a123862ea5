package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Command is what the user told the gate to do to an update that is already there.
type Command string

// The commands. The zero value is wait.
const (
	Wait     Command = ""
	Abort    Command = "abort"
	Retry    Command = "retry"
	Rollback Command = "rollback"
)

// Undoes reports whether the command takes an update back, and so gives no verdict on it.
func (c Command) Undoes() bool { return c == Abort || c == Rollback }

// mandate says whether the workload holds the update that a command names, and so may be written to.
type mandate struct {
	// differences lists what does not fit. early is set if the named revision has yet to come.
	differences []string
	early       bool
	// restored is set if the gate has already put an earlier template in the place of that update.
	restored bool
}

func mandateOf(opts Options, snapshot *model.Snapshot, s *Subject, w KindRules) mandate {
	if opts.Command == Wait || s == nil {
		return mandate{}
	}
	want := opts.Expect
	m := mandate{differences: want.Unmet(snapshot), early: want.Revision > s.Revision}
	if want.Revision > 0 && s.Revision > want.Revision {
		m.differences = []string{fmt.Sprintf("revision %d was replaced by %s", want.Revision, &s.Subject)}
	}
	if mark := s.Restoration; opts.Command == Rollback && mark.Of > 0 && (s.Revision == mark.Of || s.Restores()) {
		history := w.History(snapshot)
		at := slices.IndexFunc(history, func(r recovery.Revision) bool { return r.Number == mark.Of })
		m.restored = want.Revision == mark.Of || want.Revision == 0 && at >= 0 && want.Describes(snapshot, history[at].Template)
	}
	return m
}

// unmet returns the differences that keep the update from being pinned.
func (m mandate) unmet() []string {
	if m.restored {
		return nil
	}
	return m.differences
}

// commanded rules on a command. It does not wait for the update that it names to
// come, as wait does: it would then hit an update that nobody has looked at.
func commanded(f facts) rule.Outcome {
	opts, m, p := f.look.Options, f.mandate, f.look.Pin
	end := func(v *rule.Verdict) rule.Outcome { return rule.Outcome{Verdict: v} }
	order := rule.End(result.NotUndone, "the %s was not begun", opts.Command)
	order.Ordered = true
	switch missing := f.pin.Verdict; {
	case opts.Command == Wait:
	case missing != nil && missing.Reason == result.RolloutNotFound:
		return end(missing.Advising("check the name, --namespace and --context")) // only wait can wait for it
	case f.subject == nil, f.subject.Deleting, p != nil && opts.Command == Retry:
	case !opts.Expect.Any() && opts.Command.Undoes() && !f.look.Unmet:
		return end(rule.End(result.LeftAlone, "nothing names an update of this %s, so it was left as it is", f.look.Ref.Kind))
	case p != nil && m.restored && (f.pin.Decisive() || f.subject.Restores()):
		return end(order)
	case p != nil && f.pin.Decisive(), p == nil && m.restored:
	case m.early:
		return end(rule.End(result.UpdateNotSynced, "nothing was changed: %s", strings.Join(m.differences, "; ")).Advising("check the revision, the namespace and the context"))
	case len(m.differences) > 0 && opts.Command == Rollback && f.subject.Restores() && opts.Expect.Manifest:
		// A manifest is compared only with the present template, so it cannot name the one that was replaced.
		return end(rule.End(result.NewerUpdate, "nothing was changed: the gate has already restored an earlier template in place of revision %d", f.subject.Restoration.Of).
			Advising(fmt.Sprintf("to finish or confirm that rollback, give --revision %d instead of -f", f.subject.Restoration.Of)))
	case len(m.differences) > 0:
		return end(rule.End(result.NewerUpdate, "nothing was changed: %s", strings.Join(m.differences, "; ")).Advising(otherUpdateAdvice))
	case p != nil:
		return end(order)
	}
	return rule.Outcome{}
}

const otherUpdateAdvice = "find out whose update is there now, and leave it to its own pipeline"

// orderOf returns what is to be undone after a verdict, and whether anything is.
func orderOf(opts Options, c *conclusion) (recovery.Order, bool) {
	v := c.verdict
	order := recovery.Order{Reason: v.Reason, ByPerson: v.ByPerson, Aborted: c.aborted, Revision: c.undoes}
	if v.Ordered {
		// A replay goes through the same writes. Its source drops them, and has the recorded answers.
		order.Action, order.Reason, order.Commanded, order.Named = recovery.Action(opts.Command), result.UpdateAborted, true, true
		order.To = opts.ToRevision
		return order, true
	}
	action, asked := recoveries[opts.OnFailure]
	order.Action, order.Named = action, c.soaked && opts.Expect.Revision > 0
	return order, asked && !opts.ReadOnly && recovery.Applies(v.Reason)
}

// verdictOfOrder returns the verdict of abort or rollback, once its recovery is over.
func verdictOfOrder(command Command, r *recovery.Recovery, status rule.Evidence) *rule.Verdict {
	switch last := r.Last(); {
	case last.Confirmed && command == Abort:
		return rule.End(result.UpdateAborted, "%s", last.Report)
	case last.Confirmed:
		return rule.End(result.Restored, "%s", last.Report)
	case last.Overtaken:
		return rule.End(result.NewerUpdate, "%s", last.Report).Advising(otherUpdateAdvice).WithAll(status)
	default:
		return rule.End(result.NotUndone, "%s", last.Report).WithAll(status)
	}
}
