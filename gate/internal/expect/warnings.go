package expect

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Differences says how a workload that meets the expectation still differs from
// its manifest. t is its pod template.
func (u Update) Differences(s *model.Snapshot, t model.Template, stableAtStart bool) []result.Warning {
	u.Applied = u.Applied.to(s)
	warnings := templateWarnings(t, stableAtStart)
	if drift := u.Drift(s); drift != "" {
		warnings = append(warnings, result.Warning{Reason: result.ManifestDiffers, Message: drift})
	}
	if r := s.Rollout(); r != nil {
		warnings = append(warnings, u.strategyWarnings(r)...)
	}
	_, admitted := u.Applied.sort(alterations(s))
	if u.Applied.known() && len(admitted) > 0 {
		cause := "admission or a feature gate changed what was applied"
		if u.Applied.Synced {
			cause = "it is in sync, apart from fields that are ignored"
		}
		warnings = append(warnings, result.Warning{
			Reason:  result.ManifestDiffers,
			Message: cause + ": the cluster differs from the manifest in " + strings.Join(admitted, ", "),
		})
	}
	return warnings
}

// templateWarnings mentions extras only for an update that was already stable. On
// one that is under way, they are more likely to be a webhook's.
func templateWarnings(t model.Template, stableAtStart bool) []result.Warning {
	warnings := prunedWarnings("the manifest's pod template", t.Pruned)
	if stableAtStart && len(t.Extras) > 0 {
		warnings = append(warnings, result.Warning{Reason: result.ManifestDiffers, Message: fmt.Sprintf(
			"the pod template in the cluster has %s, which the manifest lacks; if your release only removes that, it has not been applied", strings.Join(t.Extras, ", "))})
	}
	return warnings
}

func (u Update) strategyWarnings(r *model.Rollout) []result.Warning {
	warnings := prunedWarnings("the manifest", r.StrategyPruned)
	if len(r.StrategyUnmet) > 0 && !u.Applied.excuses(r.StrategyAltered) {
		warnings = append(warnings, result.Warning{Reason: result.ManifestDiffers, Message: fmt.Sprintf(
			"the strategy in the cluster differs from the manifest's in %s; --strict waits for that too", strings.Join(r.StrategyUnmet, ", "))})
	}
	return warnings
}

func prunedWarnings(where string, paths []string) []result.Warning {
	if len(paths) == 0 {
		return nil
	}
	return []result.Warning{{Reason: result.FieldPruned, Message: fmt.Sprintf(
		"%s sets %s, which the API server does not know and drops, so the gate did not wait for it", where, strings.Join(paths, ", "))}}
}
