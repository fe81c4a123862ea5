package rollout

import (
	"maps"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/access"
)

func roleRules(use access.Use) []access.Rule {
	var inline []string
	holders := map[string][]string{}
	for _, w := range use.Workloads {
		if w.WorkloadRef == nil {
			inline = append(inline, w.Name)
		} else if _, known := templateHolders[w.WorkloadRef.Kind]; known {
			holders[w.WorkloadRef.Kind] = append(holders[w.WorkloadRef.Kind], w.WorkloadRef.Name)
		}
	}
	rules := append([]access.Rule{
		access.Follow(rolloutResource, use.Names()),
		access.Read("Cross-check the status.", access.ReplicaSets),
		access.Read("See that the stable Service of a canary with no router is switched.", access.Services),
		access.Read("Audit analysis.", runResource),
		access.Read("Audit experiments.", experimentResource),
		access.Read("See routing errors, skipped analysis and failing probes.", access.Events),
	}, use.PodRules()...)
	if !use.FromManifests {
		rules = append(rules, access.Read("Read a workloadRef's template. With -f, this rule fits the manifests.", access.Deployments))
	}
	holderKinds := slices.Sorted(maps.Keys(holders))
	for _, kind := range holderKinds {
		if len(use.Workloads) == 1 {
			rules = append(rules, access.Read("Read the workloadRef's template.", templateHolders[kind], holders[kind]...))
		} else {
			rules = append(rules, access.Read("Read the workloadRefs' templates, in one watch.", templateHolders[kind]))
		}
	}
	if use.Writes {
		rules = append(rules, access.Patch("Promote, abort and retry.", rolloutResource, "status", use.Names()...))
	}
	if !use.Rollback {
		return rules
	}
	if !use.FromManifests || len(inline) > 0 {
		rules = append(rules, access.Patch("Roll back, which allows any change to the Rollout. For a workloadRef, give -f.", rolloutResource, "", inline...))
	}
	for _, kind := range holderKinds {
		rules = append(rules, access.Patch("Roll back, which allows any change to the workload.", templateHolders[kind], "", holders[kind]...))
	}
	return rules
}
