package kube

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// audience maps the name by which objects are recognised to the Rollouts that
// get them. That is a Rollout's own name, or that of an object it refers to.
type audience map[string][]string

// referenced reports whether a Rollout names such objects, and does not own them.
func referenced(kind model.Collection) bool { return kind == model.Workloads || kind == model.Services }

func audienceOf(kind model.Collection, r *model.Rollout) string {
	switch kind {
	case model.Workloads:
		return r.WorkloadRef.Name
	case model.Services:
		return r.UnreportedService()
	}
	return r.Name
}

// route returns the Rollouts that an object may belong to. Names are enough
// here: the judge goes on to match UIDs.
func (a audience) route(kind model.Collection, head decode.Head) []string {
	switch {
	case head.Noise:
		return nil
	case kind == model.Rollouts || referenced(kind):
		return a[head.Name]
	case head.OwnerKind == "Rollout":
		return a[head.OwnerName]
	case kind == model.Runs && head.OwnerKind == "Experiment": // ROLLOUT-HASH-REVISION-STEP, then -ATTEMPT
		return append(append([]string(nil), a[trim(head.OwnerName, 3)]...), a[trim(head.OwnerName, 4)]...)
	case kind == model.Pods && head.OwnerKind == "ReplicaSet": // ROLLOUT-HASH
		return a[trim(head.OwnerName, 1)]
	case kind == model.PodEvents:
		return a.routePod(head.OwnerName)
	}
	return nil
}

// routePod goes by ROLLOUT-HASH-RANDOM, whose start is cut when it is too long.
func (a audience) routePod(pod string) []string {
	const longest, kept = 63, 58
	if len(pod) < longest {
		return a[trim(pod, 2)]
	}
	var rollouts []string
	for name, targets := range a {
		if strings.HasPrefix(pod, name[:min(len(name), kept)]) {
			rollouts = append(rollouts, targets...)
		}
	}
	return rollouts
}

// trim drops the last n dash-separated parts of a name.
func trim(name string, n int) string {
	for range n {
		name = name[:max(strings.LastIndexByte(name, '-'), 0)]
	}
	return name
}
