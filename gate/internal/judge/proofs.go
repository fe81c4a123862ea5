package judge

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// identityProofs shows that the pinned update is the one that the user means.
func identityProofs(look Look) rule.Proofs {
	var proofs rule.Proofs
	switch drift := look.Expect.Drift(look.Snapshot); {
	case look.Unchanged:
	case drift != "":
		proofs.Unknown(result.ProofIdentity, rule.Warning{Reason: result.ManifestDiffers, Subject: drift, Message: drift})
	case look.Expect.Admitted(look.Snapshot):
		proofs.Prove(result.ProofIdentity, "it has %s, as admission changed it", look.Expect)
	case look.Expect.Any():
		proofs.Prove(result.ProofIdentity, "it has %s", look.Expect.AsFound(look.Pin.Template))
	case look.Siblings == SiblingAwaited:
		proofs.AwaitPatiently(result.ProofIdentity, "waiting for the expected update of another workload", 0)
	case look.Delivered.Changed:
		proofs.Prove(result.ProofIdentity, "the deploy command made it")
	case look.Siblings == SiblingIdentified, look.Delivered.ChangedOthers:
	case look.Delivered.ByCommand:
		proofs.Unknown(result.ProofIdentity, rule.Warning{
			Reason: result.NotProven, Subject: string(result.ProofIdentity),
			Message: "the deploy command changed no pod template, so nothing says that this is your update; name it with --image, --annotation or -f",
		})
	case look.Pin.StableAtStart:
		proofs.Unknown(result.ProofIdentity, rule.Warning{
			Reason: result.AlreadyStable, Message: "nothing says that this is your update, which may not have been applied yet; give --image to wait for it",
		})
	default:
		proofs.Unknown(result.ProofIdentity, rule.Warning{
			Reason: result.NotProven, Subject: string(result.ProofIdentity), Message: "nothing says that this is your update; name it with --image, --annotation, --revision or -f",
		})
	}
	return proofs
}

// allProofs adds the judge's own proof to those of a goal. It also adds as
// pending any that no kind may leave out, so that silence is never a pass.
func allProofs(f facts) rule.Proofs {
	proofs := identityProofs(f.look)
	if goal := f.standing.Goal; goal != nil {
		proofs = slices.Concat(goal.Proofs, proofs)
	}
	for _, name := range []result.ProofName{result.ProofPromoted, result.ProofPods} {
		if !slices.ContainsFunc(proofs, func(p rule.Proof) bool { return p.Name == name }) {
			proofs.Await(name, result.NotCheckedYet)
		}
	}
	return proofs
}

// grant is the only source of a pass or a promotion, for every kind and on every path.
func grant(f facts) ruling {
	goal := f.standing.Goal
	switch {
	case goal == nil || f.proofs.Outstanding() != "":
		return ruling{}
	case goal.Settle && !f.settling.Lasted(clock.SettleTime):
		return ruling{Outcome: rule.Outcome{Hold: true}}
	}
	refusal, warnings := weigh(f)
	switch {
	case refusal != nil:
		return ruling{Outcome: rule.Outcome{Verdict: refusal}}
	case goal.Pass == nil:
		return ruling{Outcome: rule.Outcome{Warnings: warnings}, promote: goal.Promote}
	}
	pass := *goal.Pass
	pass.Warnings = append(warnings, pass.Warnings...)
	return ruling{Outcome: rule.Outcome{Verdict: &pass}}
}

// weigh returns the verdict with which the proofs refuse a goal, or else the warnings that it must carry.
func weigh(f facts) (refusal *rule.Verdict, warnings []rule.Warning) {
	goal, opts := f.standing.Goal, f.look.Options
	for _, p := range f.proofs {
		switch {
		case p.State == result.Proven:
		case p.State == result.Disproven && (!opts.WarnUnverified || p.Verdict.Reason.Verdict() != result.Unverified):
			return p.Verdict, nil
		case p.State == result.Unknown && !p.Waived && refusal == nil && mustKnow(f, p.Name):
			refusal = rule.End(result.NotProven, "the gate cannot show that %s, which --strict requires: %s", p.Name.Claim(), p.Message)
		case goal.Pass != nil || p.Name != result.ProofChecks: // a check may yet measure something before the end
			warnings = append(warnings, p.Warning)
		}
	}
	return refusal, warnings
}

// mustKnow reports whether the flags refuse that proof when it is unknown.
func mustKnow(f facts, name result.ProofName) bool {
	opts := f.look.Options
	switch name {
	case result.ProofChecks:
		return opts.Strict && !opts.WarnUnverified
	case result.ProofIdentity:
		return opts.Strict && f.look.Siblings != SiblingNeverCame // NotProven would hide the run's real cause
	}
	return opts.Strict
}

// waitingPatiently is the activity of an update that has done its part, while evidence is on its way.
func waitingPatiently(a rule.Activity, proofs rule.Proofs) rule.Activity {
	return rule.Activity{State: result.StateMoving, Step: a.Step, Where: a.Where, Text: proofs.Outstanding()}
}

// proofsWake returns the wait until a pending proof changes by itself.
func proofsWake(proofs rule.Proofs) time.Duration {
	wake := clock.Never
	for _, p := range proofs {
		wake = clock.Soonest(wake, p.Wake)
	}
	return wake
}

// checklist returns the proofs as they stood at a verdict, with the one that the verdict disproves.
func checklist(proofs rule.Proofs, v *rule.Verdict) []result.Proof {
	var against rule.Proofs
	if name := v.Reason.Disproves(); name != "" {
		against.Disprove(name, "", v)
	}
	return append(against, proofs...).Checklist()
}
