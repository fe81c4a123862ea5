package judge

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestGrant(t *testing.T) {
	type add = func(*rule.Proofs)
	pods := func(p *rule.Proofs) { p.Prove(result.ProofPods, "up") }
	unknown := func(name result.ProofName) add {
		return func(p *rule.Proofs) { pods(p); p.Unknown(name, rule.Warning{Reason: result.MissingAccess}) }
	}
	disproven := func(p *rule.Proofs) {
		pods(p)
		p.Disprove(result.ProofChecks, "", rule.End(result.AnalysisSkipped, ""))
	}
	waits, granted := result.Reason("waits"), result.Completed
	for name, c := range map[string]struct {
		proofs       add
		strict, warn bool
		want         result.Reason
	}{
		"all proven":                       {proofs: pods, strict: true, want: granted},
		"a kind says nothing of pods":      {proofs: func(*rule.Proofs) {}, want: waits},
		"pending":                          {proofs: func(p *rule.Proofs) { pods(p); p.Await(result.ProofTraffic, "soon") }, warn: true, want: waits},
		"unknown":                          {proofs: unknown(result.ProofTraffic), want: granted},
		"unknown, strict":                  {proofs: unknown(result.ProofChecks), strict: true, want: result.NotProven},
		"unknown checks, strict and warn":  {proofs: unknown(result.ProofChecks), strict: true, warn: true, want: granted},
		"unknown traffic, strict and warn": {proofs: unknown(result.ProofTraffic), strict: true, warn: true, want: result.NotProven},
		"disproven":                        {proofs: disproven, want: result.AnalysisSkipped},
		"disproven, warn":                  {proofs: disproven, warn: true, want: granted},
	} {
		// A promotion must be ruled on exactly as a pass is.
		for _, goal := range []Goal{{Pass: rule.End(granted, "")}, {Promote: &model.Write{Verb: model.Promote}}} {
			goal.Proofs.Prove(result.ProofPromoted, "stable")
			c.proofs(&goal.Proofs)
			look := Look{Pin: &pin.Pin{}, Options: Options{Strict: c.strict, WarnUnverified: c.warn}}
			look.Expect.Revision = 2
			r, got := grant(facts{look: look, standing: Standing{Goal: &goal}, proofs: allProofs(facts{look: look, standing: Standing{Goal: &goal}})}), waits
			if r.Verdict != nil {
				got = r.Verdict.Reason
			}
			if r.promote != nil {
				got = granted
			}
			if got != c.want {
				t.Errorf("%s, promote %t: got %s, want %s", name, goal.Promote != nil, got, c.want)
			}
		}
	}
}
