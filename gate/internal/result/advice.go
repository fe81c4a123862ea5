package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const retryAdvice = "deploy a new version; to try this one again, run `rollout-gate retry NAME`, " +
	"since deploying the same version again does nothing"

// extraAdvice is what may follow the advice of a reason.
type extraAdvice int

const (
	noExtra    extraAdvice = iota
	thenRetry              // the reason is one for which the controller aborts
	orAbort                // an abort would put the traffic back
	orRollback             // the update has the traffic, and should not have
)

// Situation is what the advice depends on, beside the reason.
type Situation struct {
	model.Ref
	// Revision is the update's, and Previous the one that was stable before it. Either is 0 if it is not known.
	Revision, Previous int
	// CanAbort is set if the update could be aborted, and CanRollBack if only a rollback would undo it.
	// Neither is if the gate has tried that.
	CanAbort, CanRollBack bool
	Aborted               bool
	// HalfRolledBack is set if the gate's rollback may be unfinished, and NeedsTarget if it did not know where to go.
	HalfRolledBack, NeedsTarget bool
	// RolledBack is set once the update is out of the spec, so that there is nothing left to retry.
	RolledBack    bool
	ThroughArgoCD bool
	// Own replaces the reason's usual advice, unless it is "".
	Own string
}

// arguments name the update on a command line, so that advice which is followed late cannot hit another.
func (s Situation) arguments() string {
	name := s.Name
	if s.Kind != model.KindRollout {
		name = s.KindAndName()
	}
	if s.Revision == 0 {
		return name + " -n " + s.Namespace
	}
	return fmt.Sprintf("%s -n %s --revision %d", name, s.Namespace, s.Revision)
}

func (s Situation) rollback() string {
	if s.Previous > 0 {
		return fmt.Sprintf("`rollout-gate rollback NAME --to-revision %d`", s.Previous)
	}
	return "`rollout-gate rollback NAME`"
}

// Next says what to do about a reason that is not about one workload.
func (r Reason) Next() string { return meanings[r].next }

// Advise says what to do about a workload that ended for this reason.
func (r Reason) Advise(s Situation) string {
	m := meanings[r]
	next := m.next
	if s.Own != "" {
		next, m.extra = s.Own, noExtra
	}
	switch {
	case s.ThroughArgoCD:
		next = adviseThroughArgoCD(r, next, m.extra, s)
	case s.HalfRolledBack:
		next = "finish the rollback with " + s.rollback()
	case s.NeedsTarget:
		next = "choose the revision to go back to, and run `rollout-gate rollback NAME --to-revision N`"
	case r == NotUndone && s.CanRollBack:
		next = "run " + s.rollback()
	case s.RolledBack && (m.extra == orRollback || r == AnalysisInconclusive):
		next = "find out why the analysis gave no answer, and deploy again"
	case s.RolledBack:
	case m.extra == thenRetry:
		next += ", then " + retryAdvice
	case s.Aborted:
		next += "; then " + retryAdvice
	case s.CanAbort && m.extra != noExtra:
		next += "; to take the update back, run `rollout-gate abort NAME`"
	case s.CanRollBack && (m.extra == orRollback || s.Previous > 0 && r.Verdict() == Failed):
		next += "; to take the update back, run " + s.rollback()
	}
	return strings.ReplaceAll(next, " NAME", " "+s.arguments())
}

// WithoutUndoAdvice returns the run with no advice to take back one workload alone.
func (r Run) WithoutUndoAdvice() Run {
	r.Rollouts = slices.Clone(r.Rollouts)
	for i, o := range r.Rollouts {
		if !o.Situation.CanAbort && !o.Situation.CanRollBack {
			continue
		}
		o.Situation.CanAbort, o.Situation.CanRollBack = false, false
		r.Rollouts[i].Next = o.Reason.Advise(o.Situation)
		if r.Next == o.Next {
			r.Next = r.Rollouts[i].Next
		}
	}
	return r
}
