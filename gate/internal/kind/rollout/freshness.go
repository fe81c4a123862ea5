package rollout

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// rewriteTime is how long a ReplicaSet may differ from the template before that
// is put down to an admission policy, and not to a stale status.
const rewriteTime = 10 * time.Second

const notDescribedYet = "the status does not describe the new template yet"

// freshness tells whether a Rollout's status describes its present template.
//
// A current observedGeneration does not prove that. When the controller only
// scales, pauses or resumes, it stamps the new generation on the old status,
// Healthy and all. So the status is checked against the ReplicaSets. Some signs
// of a stale status also have harmless causes, and count only for a while.
type freshness struct {
	revisionAtStart int
	// unmetDigest was the template of unmetRevision, while the user's expectation did not hold.
	unmetDigest   string
	unmetRevision int

	tooFewUpdated, sameRevision clock.Timer
	uncheckable                 clock.TimerFor[revisionAndHash]
	rewritten                   clock.TimerFor[string]
}

type revisionAndHash struct {
	revision int
	hash     string
}

// signs goes through the signs of a stale status in order, and keeps the first that counts.
// The timers of the later ones then stand at zero.
type signs struct {
	judge.Freshness
	open bool
}

func (v *signs) staleIf(sign bool, why string) {
	if v.open && sign {
		v.open, v.Stale = false, why
	}
}

// staleUntil counts a sign until its timer has lasted for d.
func (v *signs) staleUntil(t clock.Timer, d time.Duration, why string) {
	if v.open && t.Waiting(d) {
		v.open, v.Stale, v.Wake = false, why, t.Left(d)
	}
}

func (f *freshness) update(look judge.Look, needed bool) judge.Freshness {
	s, r := look.Snapshot, look.Snapshot.Rollout()
	template, known := s.Template()
	if look.First {
		f.revisionAtStart = r.Revision
	}
	if look.Unmet && unobserved(s) == "" {
		f.unmetDigest, f.unmetRevision = template.Digest, r.Revision
	}
	v := signs{open: needed}
	plain := plainlyStale(s)
	v.staleIf(plain != "", plain)

	// Raised replicas look like this, and so does a new template that came with them.
	f.tooFewUpdated.Update(look.Now, v.open && r.Promoted() && r.Revision == f.revisionAtStart && r.Status.Updated < r.Replicas)
	v.staleUntil(f.tooFewUpdated, clock.SettleTime, notDescribedYet)

	// A changed template makes a new revision, unless it is the same template in another spelling.
	f.sameRevision.Update(look.Now, v.open && r.Revision == f.unmetRevision && template.Digest != f.unmetDigest)
	v.staleUntil(f.sameRevision, rewriteTime, notDescribedYet)

	if !known {
		v.staleIf(s.Readable(model.Workloads), fmt.Sprintf("%s %q does not exist", r.WorkloadRef.Kind, r.WorkloadRef.Name))
	}
	checkable := s.Readable(model.ReplicaSets)
	f.uncheckable.Update(look.Now, v.open && (!known || !checkable), revisionAndHash{r.Revision, r.Status.Hash})
	v.staleUntil(f.uncheckable.Timer, clock.SettleTime, "letting the status settle, since it cannot be cross-checked")

	rs := s.ReplicaSet(r.Status.Hash)
	v.staleIf(checkable && (rs == nil || rs.Revision != r.Revision || s.AnyReplicaSet(func(other *model.ReplicaSet) bool { return other.Revision > r.Revision })), notDescribedYet)

	// An admission policy may change the ReplicaSet on its way in. That is believed only if nothing else speaks for a stale status.
	differs := v.open && checkable && !rs.Holds(template, r)
	v.staleIf(differs && (miscounted(r) || s.AnyReplicaSet(func(other *model.ReplicaSet) bool { return other.Holds(template, r) })), notDescribedYet)
	f.rewritten.Update(look.Now, v.open && differs, template.Digest)
	v.staleUntil(f.rewritten.Timer, rewriteTime, notDescribedYet)
	return v.Freshness
}

// plainlyStale returns a sign of a stale status that has no harmless cause, or "".
func plainlyStale(s *model.Snapshot) string {
	r := s.Rollout()
	switch problem, unseen := specProblem(r), unobserved(s); {
	case problem != nil:
		return problem.Message
	case unseen != "":
		return unseen
	case r.Status.Hash == "" || r.Revision == 0:
		return notDescribedYet
	case !r.Status.Abort && !r.Status.AbortedAt.IsZero():
		return "the controller has not taken up the retry"
	case scalingHeldBack(r), r.Promoted() && r.Status.Updated > r.Replicas:
		return notDescribedYet
	}
	return ""
}

// unobserved says which spec the controller has yet to see, or returns "".
func unobserved(s *model.Snapshot) string {
	r := s.Rollout()
	if !r.Observed() {
		return fmt.Sprintf("the controller has not observed generation %d", r.Generation)
	}
	if w := s.Workload(); w != nil && w.Generation != r.Status.WorkloadGeneration {
		return fmt.Sprintf("the controller has not observed generation %d of %s %q", w.Generation, r.WorkloadRef.Kind, w.Name)
	}
	return ""
}

// miscounted reports a promoted update whose pods do not add up to spec.replicas.
func miscounted(r *model.Rollout) bool { return r.Promoted() && r.Status.Updated != r.Replicas }

// scalingHeldBack reports a change of replicas that spec.paused holds back. Until it
// is made, 1.7 observes each new generation and does not look at its template.
func scalingHeldBack(r *model.Rollout) bool { return r.Held && miscounted(r) }
