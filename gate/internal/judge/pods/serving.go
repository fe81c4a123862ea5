package pods

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// AccessLoss is what the gate cannot do without the right to read pods.
const AccessLoss = "pods are not examined, so a crash loop can go unseen"

// Serving is the question of the pods proof: are enough pods really up?
//
// A container with no readiness probe is Ready the moment that it restarts, so a
// controller counts a crash loop as available much of the time. The controller's
// count is therefore checked against the pods themselves.
type Serving struct {
	Snapshot *model.Snapshot
	Now      clock.Time
	Grace    time.Duration
	// Health is what has been seen of the pods so far.
	Health Report
	// Pods are the update's own, and Available is how many of them the controller counts as available.
	Pods      *model.PodSet
	Available int
	// Wanted is how many the spec asks for, and Needed how many are enough. At least one is, unless none is wanted.
	Wanted, Needed int
}

// Proofs returns the entries of the pods proof. tooFew words a count that is too low.
func (s Serving) Proofs(tooFew string) rule.Proofs {
	var proofs rule.Proofs
	needed := max(s.Needed, min(s.Wanted, 1))
	count := s.Health.Count(s.Pods, s.Now, s.Grace)
	switch {
	case s.Wanted == 0 && s.Health.unhealed != nil:
		return s.Health.Unhealed(result.ProofPods)
	case s.Wanted == 0:
		proofs.Prove(result.ProofPods, "no pod is wanted")
	case s.Available < needed:
		proofs.Await(result.ProofPods, tooFew)
	case s.Snapshot.Awaited(model.Pods):
		proofs.AwaitPatiently(result.ProofPods, "the list of pods has not come yet", 0)
	case !s.Snapshot.Readable(model.Pods):
		proofs.Unknown(result.ProofPods, rule.NoAccess(s.Snapshot, model.Pods, AccessLoss))
	case count.Ready < needed:
		proofs.Await(result.ProofPods, tooFew)
	case count.Steady < needed:
		proofs.AwaitPatiently(result.ProofPods, count.Unsteady, count.Wait)
	default:
		proofs.Prove(result.ProofPods, "%d of %s available", min(s.Available, count.Steady, s.Wanted), result.Count(s.Wanted, "pod"))
	}
	return proofs
}

// Enough reports whether nothing is outstanding.
func (s Serving) Enough() bool { return s.Proofs("too few").Outstanding() == "" }
