// Package untried warns of configuration that a release changed, and that no pod has started with.
package untried

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Warnings returns one for each ConfigMap or Secret whose data changed, unless the release
// replaced the pods of a workload that reads it. Most programs read their configuration
// only as they start, so a fault in it would show at the next restart, long after the verdict.
func Warnings(objects []model.ReleaseObject, replaced func(model.Ref) bool) []result.Warning {
	var warnings []result.Warning
	for _, o := range objects {
		if !o.DataChanged || slices.ContainsFunc(o.Readers, replaced) {
			continue
		}
		why := "no workload of this release reads it"
		if len(o.Readers) > 0 {
			why = "the pods that read it were not replaced (" + names(o.Readers) + ")"
		}
		message := fmt.Sprintf("%s changed, and the change is untried: %s", o.ObjectRef, why)
		warnings = append(warnings, result.Warning{Reason: result.ConfigUntried, Message: message})
	}
	return warnings
}

func names(workloads []model.Ref) string {
	var all []string
	for _, w := range workloads {
		all = append(all, w.KindAndName())
	}
	return strings.Join(all, ", ")
}
