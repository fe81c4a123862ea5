package pods

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unhealed is a fault that the pods were not seen to get over. It outlives
// them, since a scale to zero takes the pods away and mends nothing.
type unhealed struct {
	verdict rule.Verdict
	// fatal is set if the pods would have failed had it lasted. Otherwise they might yet have come up.
	fatal bool
	// started is set if the container had run, as in a crash.
	started bool
}

// stillUnhealed returns the fault that stands after this report, given the one before. That many pods are ready and have no fault.
func stillUnhealed(before *unhealed, r Report, sound int) *unhealed {
	if sound > 0 {
		return nil
	}
	at := slices.IndexFunc(r.findings, func(f finding) bool { return f.worthWarning })
	if at < 0 {
		if slices.ContainsFunc(r.findings, func(f finding) bool { return f.started }) {
			return nil
		}
		return before
	}
	f := r.findings[at]
	// One crash of a container that is up again is too little to fail an update on.
	mayBeOver := f.started && !r.allBroken
	fatal := f.canBeFatal() && !mayBeOver
	if before != nil && before.fatal && !f.started && !fatal {
		return before // a pod that has not started shows nothing in its favour
	}
	evidence := rule.Finding("Pod", f.pod, f.message)
	return &unhealed{verdict: *r.verdict(f).WithAll(evidence), fatal: fatal, started: f.started}
}

// Demand is what the controller says of the update's pods. It tells a scale to zero from pods that the gate has not seen.
type Demand struct {
	Wanted, Available int
	// AllPods includes those that are terminating.
	AllPods *model.PodSet
}

// sighting is how much the gate has seen of the pods. Their watch may lag behind the workload's, or be forbidden.
type sighting struct{ wanted, examined, up bool }

func (s *sighting) update(demand Demand, examined, sound int) {
	wanted := demand.Wanted > 0
	s.wanted = s.wanted || wanted
	s.examined = s.examined || (wanted && examined > 0)
	s.up = s.up || sound > 0 || (wanted && demand.Available > 0)
}

// doubt returns what speaks against an update that has been scaled to zero, though no living pod showed a fault, or nil.
func (s sighting) doubt(all *model.PodSet) *unhealed {
	if s.up {
		return nil
	}
	for _, pod := range all.All() {
		for _, c := range pod.Containers {
			if CannotBeCreated(c) || c.Waiting == "CrashLoopBackOff" {
				return &unhealed{verdict: *rule.End(result.PodsNotReady, "%s of %s is waiting: %s", containerName(c), pod.Name, c.Waiting)}
			}
		}
	}
	if s.wanted && !s.examined {
		return &unhealed{verdict: *rule.End(result.PodsNotReady, "pods were wanted, and none was seen")}
	}
	return nil
}

// Unhealed returns the entry that a proof gets when no pod is wanted any more, and the pods had a fault. Otherwise it returns nil.
func (r Report) Unhealed(name result.ProofName) rule.Proofs {
	if r.unhealed == nil {
		return nil
	}
	var proofs rule.Proofs
	v := r.unhealed.verdict.Saying("it was scaled to zero before this fault had healed: %s", r.unhealed.verdict.Message)
	if r.unhealed.fatal {
		proofs.Disprove(name, "", v)
	} else {
		proofs.Unknown(name, rule.Warning{Reason: result.NotProven, Subject: string(name), Message: v.Message})
	}
	return proofs
}
