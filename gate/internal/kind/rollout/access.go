package rollout

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/audit"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// losses says what the gate cannot do without each collection.
var losses = map[model.Collection]string{
	model.ReplicaSets: "the status cannot be cross-checked",
	model.Workloads:   "a change of the workload may go unnoticed",
	model.Services:    "a stable Service that was not switched goes unseen",
	model.Runs:        audit.AccessLosses[model.Runs],
	model.Experiments: audit.AccessLosses[model.Experiments],
	model.Events:      "routing errors and past skips of analysis go unseen",
	model.Pods:        pods.AccessLoss,
}

// missingAccess rules on what cannot be read. That is an error only if the user
// or the spec asked for a check that needs it, and otherwise a warning.
func missingAccess(look judge.Look) rule.Outcome {
	var o rule.Outcome
	for _, collection := range Needs(look.Snapshot.Rollout()) {
		why, loss := look.Snapshot.Unreadable(collection), losses[collection]
		if why == "" || loss == "" || look.Snapshot.Awaited(collection) {
			continue
		}
		if need := indispensable(look, collection); need != "" {
			o.Verdict = rule.End(result.Forbidden, "%s: %s", need, why)
			break
		}
		o.Warnings = append(o.Warnings, rule.NoAccess(look.Snapshot, collection, loss))
	}
	return o
}

// unreadableProofs returns the proofs that are unknown for want of a right. Those
// of pods and checks that cannot be read come from where they are proven.
func unreadableProofs(f facts) rule.Proofs {
	var proofs rule.Proofs
	unknown := func(collection model.Collection, names ...result.ProofName) {
		for _, name := range names {
			if slices.Contains(Needs(f.r), collection) && !f.Snapshot.Readable(collection) {
				proofs.Unknown(name, rule.NoAccess(f.Snapshot, collection, losses[collection]))
			}
		}
	}
	unknown(model.ReplicaSets, result.ProofPromoted, result.ProofPods)
	unknown(model.Workloads, result.ProofPromoted)
	if f.r.Promoted() {
		unknown(model.Services, result.ProofTraffic)
	}
	if f.r.HasRouter() && !f.Pin.First && f.r.HasStep(model.StepWeight) {
		unknown(model.Events, result.ProofTraffic)
	}
	return proofs
}

// indispensable says why the run cannot go on without a collection, or returns "".
func indispensable(look judge.Look, collection model.Collection) string {
	r, opts := look.Snapshot.Rollout(), look.Options
	leavesPause := look.OnPause == judge.PausePass || look.OnPause == judge.PausePromote
	switch {
	case (collection == model.Runs || collection == model.Experiments) && !opts.WarnUnverified:
		return "the Rollout declares analysis, and it cannot be audited (--on-unverified warn goes on without)"
	case collection == model.ReplicaSets && leavesPause && r.BlueGreen != nil && r.BlueGreen.Manual:
		return "--on-pause " + string(look.OnPause) + " needs to see that the preview pods are available, which the status does not say"
	case collection == model.Workloads && (look.Expect.OfTemplate() || len(look.Expect.Annotations) > 0 && len(look.Expect.Unmet(look.Snapshot)) > 0):
		return "the expectation cannot be checked without the workload's template"
	}
	return ""
}
