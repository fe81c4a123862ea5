package pin

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// recreateWindow is how long a deleted workload may take to come back.
	recreateWindow = 5 * time.Second
	// takeUpTime is how long the controller gets to make a revision of a changed template.
	takeUpTime = 10 * time.Second
)

// Status is what the pin has to say. Unless it is Decisive, the workload holds
// the pinned update, or one that will be pinned as soon as its status is fresh.
type Status struct {
	rule.Outcome
	// Activity is zero if the pin has nothing to tell of.
	Activity rule.Activity
	// Wake is the wait until the answer changes by itself.
	Wake time.Duration
}

func ended(v *rule.Verdict) Status { return Status{Outcome: rule.Outcome{Verdict: v}} }

// waiting holds the run for as long as left is above zero, and then ends it.
func waiting(a rule.Activity, left time.Duration, then *rule.Verdict) Status {
	if left > 0 {
		return Status{Outcome: rule.Outcome{Hold: true}, Activity: a, Wake: left}
	}
	return Status{Outcome: rule.Outcome{Verdict: then}, Activity: a}
}

// Status rules on which update the workload holds.
func (t *Tracker) Status(in Input) Status {
	s := in.Subject
	switch {
	case !t.Present(s):
		return t.absent(in)
	case t.pinned:
		return t.superseded(s)
	case t.overtaken(s):
		return ended(rule.End(result.NewerUpdate, "revision %d was replaced by %s", t.config.Revision, s))
	case t.replacedSinceStamp(s):
		return ended(rule.End(result.NewerUpdate, "revision %d was replaced by another template%s", t.stamped.Revision, s.Running()))
	case len(in.Unmet) > 0 && t.uid != "":
		return ended(rule.End(result.NewerUpdate, "the expected template was replaced before the controller started on it%s", s.Running()))
	case len(in.Unmet) > 0:
		return t.notSynced(in, in.Unmet)
	}
	return Status{}
}

// absent rules on a workload that is missing, deleted or re-created.
func (t *Tracker) absent(in Input) Status {
	s, ref := in.Subject, t.config.Ref
	switch {
	case s != nil && t.uid != "" && s.UID != t.uid:
		return ended(rule.End(result.Recreated, "the %s was deleted and created again%s", ref.Kind, s.Running()))
	case t.wasDeleted(s):
		return waiting(rule.Waiting(fmt.Sprintf("the %s was deleted", ref.Kind)), t.deleted.Left(recreateWindow),
			rule.End(result.RolloutDeleted, "the %s was deleted before the update finished", ref.Kind))
	}
	missing := fmt.Sprintf("there is no %s %q in namespace %q", ref.Kind, ref.Name, ref.Namespace)
	if len(in.Nearby) > 0 {
		missing += "; did you mean " + strings.Join(in.Nearby, " or ") + "?"
	}
	if in.NoNamespace {
		hint := fmt.Sprintf("the namespace %q does not exist", ref.Namespace)
		missing = fmt.Sprintf("there is no %s %q, and %s", ref.Kind, ref.Name, hint)
		in.Hints = []rule.Warning{{Reason: result.NamespaceNotFound, Message: hint + " at the start of the run; unless your release creates it, check --namespace"}}
	}
	if !t.config.Await {
		return ended(rule.End(result.RolloutNotFound, "%s", missing))
	}
	status := t.notSynced(in, []string{missing})
	if t.looks == 1 {
		status.Confirm = rule.Claim{Topic: rule.ClaimAbsence} // only a fresh read brings the names that are like it
	}
	return status
}

// notSynced waits for the expected update to be applied.
func (t *Tracker) notSynced(in Input, unmet []string) Status {
	ref, differences := t.config.Ref, strings.Join(unmet, "; ")
	never := rule.End(result.UpdateNotSynced, "the expected update did not come: %s", differences)
	if in.Advice != "" {
		never = never.Advising(in.Advice)
	}
	for _, difference := range unmet {
		never = never.With(string(ref.Kind), ref.Name, difference)
	}
	a := rule.Waiting("waiting: " + differences)
	a.AtTimeout = never.WithAll(in.Notes...)
	left := clock.Never
	if in.ExpectedBy != clock.Never {
		left = in.ExpectedBy - in.Now.Run
	}
	status := waiting(a, left, a.AtTimeout)
	status.Warnings = in.Hints
	return status
}

// superseded rules on another template taking the place of the pinned one.
func (t *Tracker) superseded(s *Subject) Status {
	p, changed := t.pin, rule.Waiting("the pod template was changed")
	switch {
	case s.Revision > p.Revision && s.RollbackTo != "" && s.RollbackTo != p.Hash:
		return ended(rule.End(result.RolledBack, "revision %d was replaced by a rollback: %s", p.Revision, s))
	case s.Revision > p.Revision:
		return ended(rule.End(result.NewerUpdate, "revision %d was replaced by %s", p.Revision, s))
	case s.Hash != p.Hash:
		// A controller may write the new hash before the new revision, which the report should name.
		return waiting(changed, t.hashChanged.Left(clock.SettleTime),
			rule.End(result.NewerUpdate, "revision %d was replaced by another template%s", p.Revision, s.Running()))
	case t.otherTemplate(s):
		return waiting(changed, t.templateChanged.Left(takeUpTime),
			rule.End(result.NewerUpdate, "the template of revision %d was replaced by one that the controller has not started on%s", p.Revision, s.Running()))
	}
	return Status{}
}
