package argocd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// pendingParent is the topmost of an app's owners that has yet to apply the commit. Until it has, the app
// still has its old spec, and nothing that the app says is about this release: not even a failure.
type pendingParent struct {
	model.AppOwner
	commits commitOrder
	timers  timers
}

// nextPendingParent returns the parent to wait for now, or nil. It keeps what is known of the last one if that is the same.
func nextPendingParent(last *pendingParent, owners []model.AppOwner) *pendingParent {
	at := slices.IndexFunc(owners, model.AppOwner.Pending)
	if at < 0 {
		return nil
	}
	next := &pendingParent{}
	if last != nil && last.Name == owners[at].Name {
		next = last
	}
	next.AppOwner = owners[at]
	next.Parent = next.commits.relate(next.Parent)
	return next
}

// factsFor returns the facts about the parent, in place of those about its child.
func (p *pendingParent) factsFor(child facts) facts {
	child.App, child.Workloads, child.owners, child.name = p.Parent, Workloads{}, nil, p.Name
	return child
}

// decideWhilePending hears the rules on the parent, whose failure to apply the commit is the child's too.
func decideWhilePending(parent model.AppOwner, f facts) standing {
	s := decide(f)
	s.proofs = nil
	s.proofs.Await(result.ProofIdentity, "its owner has not applied the commit")
	s.activity.Text = fmt.Sprintf("waiting for %s: %s", parent, strings.TrimPrefix(s.activity.Text, "waiting: "))
	switch {
	case s.verdict == nil:
	case s.verdict.Reason.Succeeds(), s.verdict.Reason == result.NotProven:
		// The parent is in sync with a commit that does not give it this app.
		s.verdict = timedOut(f, s.activity)
	default:
		s.verdict = s.verdict.Saying("in %s, %s", parent, s.verdict.Message)
	}
	return s
}

// unseenOwner returns an owner that may yet change the app, with nothing to show when it has; or nil.
func (f facts) unseenOwner() *model.AppOwner {
	at := slices.IndexFunc(f.owners, func(o model.AppOwner) bool { return o.MayAct })
	if at < 0 {
		return nil
	}
	return &f.owners[at]
}

// doubtsOwner reports whether the commit must be taken to be meant for an unseen owner, since it has changed nothing else.
func (f facts) doubtsOwner() bool {
	imageHasCome := f.namesImage && !f.Unmet
	return f.opts.Strict && f.runUntouched && f.unseenOwner() != nil && !imageHasCome
}

// awaitsOwner reports whether that owner still has time to change the app's spec.
func (f facts) awaitsOwner() bool {
	return f.doubtsOwner() && f.now < f.expectedBy && !f.outOfTime()
}

// ownerProof stands in for the proof of identity while an owner is in doubt.
func ownerProof(f facts) rule.Proofs {
	var p rule.Proofs
	switch {
	case f.awaitsOwner():
		p.Await(result.ProofIdentity, "its owner may yet change it")
	case f.namesImage: // the workloads say that the image has not come
	default:
		p.Unknown(result.ProofIdentity, rule.Warning{Reason: result.OwnerMayChange, Message: fmt.Sprintf(
			"commit %s changes nothing in the app, and %s has not changed its spec; %s",
			f.commit, f.unseenOwner(), howToKnow(f.unseenOwner()))})
	}
	return p
}

func ownerWarning(owner *model.AppOwner) rule.Warning {
	return rule.Warning{Reason: result.OwnerMayChange, Message: fmt.Sprintf("%s may still change the app; %s", owner, howToKnow(owner))}
}

func howToKnow(owner *model.AppOwner) string {
	if owner.Unreadable {
		return "let the token read it, or name your update with --image"
	}
	return "name your update with --image"
}
