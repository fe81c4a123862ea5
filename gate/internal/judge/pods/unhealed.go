package pods

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unhealed is a fault that the pods were not seen to get over. It outlives
// them, since a scale to zero takes the pods away and mends nothing.
type unhealed struct {
	verdict rule.Verdict
	// fatal is set if the pods would have failed had it lasted. Otherwise they might yet have come up.
	fatal bool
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
	return &unhealed{verdict: *r.verdict(f).WithAll(evidence), fatal: fatal}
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
