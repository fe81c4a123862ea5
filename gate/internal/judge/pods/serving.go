package pods

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// suspectRestarts is the number of restarts from which a running container is not taken at its word.
const suspectRestarts = 2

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
	// Grace is how long a container that has crashed twice must have been up to count.
	Grace time.Duration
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
	ready, steady, suspect, wait := s.count()
	switch {
	case s.Wanted == 0:
		proofs.Prove(result.ProofPods, "no pod is wanted")
	case s.Available < needed:
		proofs.Await(result.ProofPods, tooFew)
	case s.Snapshot.Awaited(model.Pods):
		proofs.AwaitPatiently(result.ProofPods, "the list of pods has not come yet", 0)
	case !s.Snapshot.Readable(model.Pods):
		proofs.Unknown(result.ProofPods, rule.NoAccess(s.Snapshot, model.Pods, AccessLoss))
	case ready < needed:
		proofs.Await(result.ProofPods, tooFew)
	case steady < needed:
		proofs.AwaitPatiently(result.ProofPods, fmt.Sprintf("%s has been crashing, and must stay up for %s", containerName(suspect), result.Duration(s.Grace)), wait)
	default:
		proofs.Prove(result.ProofPods, "%d of %s available", min(s.Available, steady, s.Wanted), result.Count(s.Wanted, "pod"))
	}
	return proofs
}

// Enough reports whether nothing is outstanding.
func (s Serving) Enough() bool { return s.Proofs("too few").Outstanding() == "" }

// count returns how many pods are ready, and how many of those are steady. Of
// the rest it returns one container, and the wait until the first of them is steady.
func (s Serving) count() (ready, steady int, suspect model.ContainerState, wait time.Duration) {
	readyPods := s.Pods.Where(model.ReadyPods)
	ready, steady, wait = readyPods.Len(), readyPods.Len(), clock.Never
	for _, pod := range readyPods.Where(hasSuspect).All() {
		var longest time.Duration
		for _, c := range pod.Containers {
			if left := s.steadyIn(c); left > longest {
				longest, suspect = left, c
			}
		}
		if wait = clock.Soonest(wait, longest); longest > 0 {
			steady--
		}
	}
	return ready, steady, suspect, wait
}

var hasSuspect = model.NewPodFilter(func(p *model.Pod) bool { return slices.ContainsFunc(p.Containers, isSuspect) })

func isSuspect(c model.ContainerState) bool {
	// In a pod that is ready, an init container that is not running has done its work.
	// A sidecar has not: the kubelet can keep the pod Ready for a moment after one has exited.
	return c.Restarts >= suspectRestarts && (!c.Init || c.Sidecar || c.Running)
}

// steadyIn returns how much longer a container must stay up; 0 or less if it need not.
func (s Serving) steadyIn(c model.ContainerState) time.Duration {
	if !isSuspect(c) {
		return 0
	}
	if up, known := s.Now.Ago(c.Started); known && c.Running {
		return s.Grace - up
	}
	return clock.Never
}
