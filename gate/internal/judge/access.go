package judge

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var losses = map[model.Collection]string{
	model.ReplicaSets: "the status cannot be cross-checked",
	model.Workloads:   "a change of the workload may go unnoticed",
	model.Services:    "a stable Service that was not switched goes unseen",
	model.Runs:        "analysis is not audited",
	model.Experiments: "experiments are not audited",
	model.Events:      "routing errors and past skips of analysis go unseen",
	model.Pods:        "pods that cannot start are found late, and without a cause",
}

// access rules on what cannot be read. Only what the user or the spec asked to
// be checked is an error.
func (j *Judge) access() *ending {
	leavesPause := j.opts.OnPause == PausePass || j.opts.OnPause == PausePromote
	for _, kind := range model.Needs(j.r) {
		why, loss := j.s.Unreadable(kind), losses[kind]
		if why == "" || loss == "" {
			continue
		}
		switch {
		case (kind == model.Runs || kind == model.Experiments) && !j.opts.WarnUnverified:
			return end(result.Forbidden, "the Rollout declares analysis, and it cannot be audited (--on-unverified warn goes on without): %s", why)
		case kind == model.ReplicaSets && leavesPause && j.r.BlueGreen != nil && j.r.BlueGreen.Manual:
			return end(result.Forbidden, "--on-pause %s needs to see that the preview pods are available, which the status does not say: %s", j.opts.OnPause, why)
		case kind == model.Workloads && (j.opts.Expect.OfTemplate() || len(j.opts.Expect.Annotations) > 0 && len(j.opts.Expect.Unmet(j.s)) > 0):
			return end(result.Forbidden, "the expectation cannot be checked without the workload's template: %s", why)
		}
		j.warn(result.MissingAccess, string(kind), fmt.Sprintf("%s: %s", loss, why))
	}
	return nil
}
