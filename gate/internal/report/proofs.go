package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// proofMarks gives the box that a log shows for each state, and the icon that Markdown shows.
var proofMarks = map[result.ProofState]struct{ box, icon string }{
	result.Proven: {"[x]", "✅"}, result.Disproven: {"[!]", "❌"}, result.Pending: {"[ ]", "⏳"}, result.Unknown: {"[?]", "⚠️"},
}

// describeProof spells the state out unless it is proven, so that no reader has to know the marks.
func describeProof(p result.Proof) string {
	if p.State == result.Proven {
		return p.Message
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", p.State, p.Message), ": ")
}

// checklist returns the proofs that tell a person something beyond the cause. After most bad endings that
// is only what could not be seen: the other proofs date from before the fault, or were never reached.
func checklist(r result.Rollout) []result.Proof {
	standsAsProven := wentWell(r.Verdict) || r.Verdict == result.Paused || r.Verdict == result.Unverified
	return slices.DeleteFunc(slices.Clone(r.Proofs), func(p result.Proof) bool {
		repeatsCause := !r.Reason.Succeeds() && p.State != result.Proven && strings.HasSuffix(r.Message, p.Message)
		isBlindSpot := p.State == result.Unknown && p.Name != result.ProofIdentity
		isInformative := standsAsProven || isBlindSpot || p.State == result.Disproven
		return repeatsCause || p.Message == result.NotCheckedYet || !isInformative
	})
}

// warningsBesideProofs returns the warnings to show that the checklist does not show already.
func warningsBesideProofs(r result.Rollout) []result.Warning {
	return slices.DeleteFunc(warningsToShow(r), func(w result.Warning) bool {
		failedTheSoak := r.Reason == result.SoakFailed && w.Reason.Disproves() == result.ProofPods
		return failedTheSoak || slices.ContainsFunc(r.Proofs, func(p result.Proof) bool { return p.Message == w.Message })
	})
}

func textChecklist(b *bytes.Buffer, proofs []result.Proof) {
	label := "proofs"
	for _, p := range proofs {
		field(b, label, strings.TrimSpace(fmt.Sprintf("%s %-8s  %s", proofMarks[p.State].box, p.Name, describeProof(p))))
		label = ""
	}
}

func markdownChecklist(proofs []result.Proof) string {
	if len(proofs) == 0 {
		return ""
	}
	var list strings.Builder
	for _, p := range proofs {
		fmt.Fprintf(&list, "- %s **%s** %s\n", proofMarks[p.State].icon, p.Name, md(describeProof(p)))
	}
	return list.String() + "\n"
}

// assumed returns the unknown proofs of a workload that exits 0 in spite of them.
func assumed(r result.Rollout) []result.Proof {
	if !r.Reason.Succeeds() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Proofs), func(p result.Proof) bool { return p.State != result.Unknown })
}

// caveat is what a headline adds when these workloads passed with unknown proofs, or "".
func caveat(rollouts ...result.Rollout) string {
	var names []string
	for _, r := range rollouts {
		for _, p := range assumed(r) {
			if !slices.Contains(names, string(p.Name)) {
				names = append(names, string(p.Name))
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (not proven: " + strings.Join(names, ", ") + ")"
}

// runCaveat is the caveat for the headline of a whole run, which needs one only if it exits 0.
func runCaveat(run result.Run) string {
	if run.ExitCode != 0 {
		return ""
	}
	return caveat(run.Rollouts...)
}
