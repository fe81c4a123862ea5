package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Proofs is the evidence for a pass or a promotion, most fundamental first.
// Several entries may bear on one proof, which then stands as the worst of them.
type Proofs []Proof

// Proof is one entry.
type Proof struct {
	result.Proof
	// Patient is set on a pending entry if waiting for it is no stall. Wake is
	// then the wait until it changes by itself, or 0.
	Patient bool
	Wake    time.Duration
	// Warning is what a pass must say of an unknown entry.
	Warning Warning
	// Waived is set on an unknown entry that even --strict lets go.
	Waived bool
	// Verdict is how a disproven entry ends the run.
	Verdict *Verdict
}

func (p *Proofs) add(name result.ProofName, state result.ProofState, message string, entry Proof) {
	entry.Proof = result.Proof{Name: name, State: state, Message: message}
	*p = append(*p, entry)
}

// Prove adds what the evidence shows.
func (p *Proofs) Prove(name result.ProofName, format string, args ...any) {
	p.add(name, result.Proven, fmt.Sprintf(format, args...), Proof{})
}

// Await adds a pending entry that says what is missing, unless that is "".
func (p *Proofs) Await(name result.ProofName, missing string) {
	if missing != "" {
		p.add(name, result.Pending, missing, Proof{})
	}
}

// Require adds a pending entry if something is missing, and otherwise a proven one.
func (p *Proofs) Require(name result.ProofName, missing, format string, args ...any) {
	if p.Await(name, missing); missing == "" {
		p.Prove(name, format, args...)
	}
}

// AwaitPatiently adds a pending entry that is not the update's fault, and so does not count towards a stall.
func (p *Proofs) AwaitPatiently(name result.ProofName, missing string, wake time.Duration) {
	p.add(name, result.Pending, missing, Proof{Patient: true, Wake: wake})
}

// Unknown adds evidence that cannot be had.
func (p *Proofs) Unknown(name result.ProofName, w Warning) {
	p.add(name, result.Unknown, w.Message, Proof{Warning: w})
}

// Waive adds evidence that cannot be had, and that this release does not owe.
func (p *Proofs) Waive(name result.ProofName, w Warning) {
	p.add(name, result.Unknown, w.Message, Proof{Warning: w, Waived: true})
}

// Disprove adds evidence against the update. subject tells its warning from others, should the user let it go.
func (p *Proofs) Disprove(name result.ProofName, subject string, v *Verdict) {
	p.add(name, result.Disproven, v.Message, Proof{Verdict: v, Warning: Warning{Reason: v.Reason, Subject: subject, Message: v.Message}})
}

// Outstanding says what the first pending entry waits for, or returns "".
func (p Proofs) Outstanding() string {
	if at := slices.IndexFunc(p, func(e Proof) bool { return e.State == result.Pending }); at >= 0 {
		return p[at].Message
	}
	return ""
}

// Patient reports whether something is pending, and waiting for it is no stall.
func (p Proofs) Patient() bool {
	return p.Outstanding() != "" && !slices.ContainsFunc(p, func(e Proof) bool { return e.State == result.Pending && !e.Patient })
}

var worstFirst = []result.ProofState{result.Disproven, result.Pending, result.Unknown, result.Proven}

// Checklist returns each proof that has an entry, as the first of its worst entries.
func (p Proofs) Checklist() []result.Proof {
	var list []result.Proof
	for _, name := range result.ProofNames() {
		entries := slices.DeleteFunc(slices.Clone(p), func(e Proof) bool { return e.Name != name })
		if len(entries) > 0 {
			list = append(list, slices.MinFunc(entries, func(a, b Proof) int {
				return slices.Index(worstFirst, a.State) - slices.Index(worstFirst, b.State)
			}).Proof)
		}
	}
	return list
}
