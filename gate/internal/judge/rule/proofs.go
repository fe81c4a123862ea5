package rule

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Proofs is the evidence for a pass or a promotion, most fundamental first.
// Several entries may bear on one proof.
type Proofs []result.Proof

// Await adds a pending entry that says what is missing, unless that is "".
func (p *Proofs) Await(name result.ProofName, missing string) {
	if missing != "" {
		*p = append(*p, result.Proof{Name: name, State: result.Pending, Message: missing})
	}
}

// Outstanding says what the first pending entry waits for, or "".
func (p Proofs) Outstanding() string {
	if at := slices.IndexFunc(p, func(each result.Proof) bool { return each.State == result.Pending }); at >= 0 {
		return p[at].Message
	}
	return ""
}
