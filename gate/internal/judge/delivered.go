package judge

import (
	"cmp"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Delivered is what the delivery has done to one workload. It is zero in a run that has none.
type Delivered struct {
	// ByCommand is set if the gate runs the command that delivers the release.
	ByCommand bool
	// Running is set until that command has ended. Until then the judge collects evidence, and gives no verdict.
	Running bool
	Failed  bool
	// Rewrites counts how often the command replaced what it had written, or the workload itself.
	// The update is what it leaves behind, so each time the judge starts over.
	Rewrites int
	// Synced is set once a GitOps tool has applied the manifest, and finds the workload in sync with it.
	Synced bool
	// LeftAlone says how the release is known to have passed the workload by, or is "".
	LeftAlone string
	// Before is what was stable when the command began; nil if that was not seen.
	Before *pin.Stable
	// Ailment is how the workload was broken then, or nil.
	Ailment *Ailment
	// Changed is set if the command created the workload, or changed its pod template.
	// Left is then the template that it left behind.
	Changed bool
	Left    model.Template
	// NewImages are those of Left that the workload did not have before the command.
	NewImages []string
	// OnlyStamped is set if that change is no more than a restart, which need not be the command's own.
	OnlyStamped bool
	// FieldManager is set once a tool that is known to apply the manifest has succeeded.
	FieldManager string
	// ChangedOthers is set if it changed a workload of the run that keeps running, and so no Job.
	ChangedOthers bool
}

// Applied returns what is known of the write that put the manifest into the cluster.
func (d Delivered) Applied() expect.Applied {
	return expect.Applied{Seen: d.Changed && !d.OnlyStamped, By: d.FieldManager, CommandSucceeded: d.succeeded(), Synced: d.Synced}
}

// Wrote reports whether the command has succeeded, and changed the workload.
func (d Delivered) Wrote() bool { return d.succeeded() && d.Changed && !d.OnlyStamped }

func (d Delivered) succeeded() bool { return d.ByCommand && !d.Running && !d.Failed }

// explainUnmet ends the wait for an update that can no longer come, and adds the likely cause.
func explainUnmet(look Look, sighting *pin.Input) {
	if len(sighting.Unmet) == 0 {
		return
	}
	if hint := look.Expect.AdmissionHint(look.Snapshot); hint != "" && !look.Options.NoKubeconfig {
		// This is no warning, because a manifest that has yet to be applied looks the same.
		sighting.Notes = append(slices.Clone(sighting.Notes), rule.Finding(string(look.Ref.Kind), look.Ref.Name, hint))
	}
	toolHasEnded := look.Delivered.FieldManager != ""
	nearMiss := slices.ContainsFunc(sighting.Hints, func(w rule.Warning) bool { return w.Reason == result.NearMiss })
	mistyped := nearMiss && look.Delivered.Wrote()
	if (toolHasEnded || mistyped) && len(look.Awaited) == 0 {
		sighting.ExpectedBy = look.Now.Run
		sighting.Advice = "the deploy command has finished, so compare what you expect with what it deployed"
	}
	sighting.Advice = cmp.Or(look.AwaitedAdvice, sighting.Advice)
	for _, image := range look.Expect.Images {
		if full := image.FullName(sighting.Subject.Template); full != "" {
			sighting.Advice = expect.FullNameAdvice(full)
		}
	}
}

// unmet returns the differences that keep the update from being pinned, given those from the user's expectation.
func (d Delivered) unmet(s *Subject, expected []string) []string {
	switch {
	case d.Running && !d.Changed:
		return []string{"the deploy command has not changed the pod template yet"}
	case d.Running || !d.Changed:
		return expected
	case s.TemplateKnown && !s.Template.Same(d.Left) && !s.Template.Restamps(d.Left):
		return []string{"the pod template is no longer the one that the deploy command left"}
	}
	return expected
}

// whileDeploying turns a ruling into a remark. A command that itself waits for the
// release would otherwise hang at a pause that only the gate was to promote.
func whileDeploying(f facts, r ruling) ruling {
	const hint = " while the deploy command still runs; the gate acts only once that ends, so it must not wait for the release"
	held := ruling{Outcome: rule.Outcome{Warnings: r.Warnings}}
	switch {
	case f.look.Pin == nil:
		held.Warnings = nil
	case r.Verdict != nil && r.Verdict.Reason == result.JobFailed: // Helm rightly waits for its hooks, and ends by itself
	case r.Verdict != nil && r.Verdict.Reason.Verdict() == result.Failed:
		held.note = "the update has failed (" + string(r.Verdict.Reason) + ")" + hint
	case f.activity.State == result.StatePaused && f.activity.AtTimeout != nil:
		held.note = "the update is paused" + hint
	}
	return held
}

// leaveAsItIs cuts the standing down to what is asked of a workload that the release
// did not change: that it is stable, and has its pods. Its checks were an earlier release's.
func leaveAsItIs(f *facts) {
	if ailment := f.look.Excused; ailment != nil {
		ailment.excuse(f)
		return
	}
	goal := f.standing.Goal
	if goal == nil || goal.Pass == nil || !f.subject.Promoted {
		return
	}
	proofs := slices.DeleteFunc(slices.Clone(goal.Proofs), func(p rule.Proof) bool {
		return p.Name != result.ProofPromoted && p.Name != result.ProofPods
	})
	f.standing.Goal, f.standing.Faults, f.standing.Warnings = &Goal{Pass: unchanged(f.look, goal.LeftOut...), Proofs: proofs, Soak: goal.Soak}, rule.Outcome{}, nil
}

func unchanged(look Look, warnings ...rule.Warning) *rule.Verdict {
	pass := rule.End(result.Unchanged, "%s", look.Delivered.LeftAlone)
	pass.Warnings = append(notRestarted(look), warnings...)
	return pass
}
