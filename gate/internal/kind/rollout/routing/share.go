package routing

import (
	"cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Share reports whether the pods with this hash get traffic, and words how much if a router splits it.
func (t Traffic) Share() (words string, getsTraffic bool) {
	r := t.rollout
	switch {
	case r.BlueGreen != nil:
		return "", r.Status.ActiveHash == t.hash || r.Status.ActiveHash == ""
	case r.Canary == nil || !r.HasRouter():
		return "", true // a Service spreads the requests over all ready pods
	}
	weight := t.routedWeight(r.Status.Weights)
	if weight == r.Canary.MaxWeight {
		return "", true
	}
	return "with " + t.percent(weight) + " of the traffic", weight > 0
}

// routedWeight goes by the weights that the controller last gave the router.
func (t Traffic) routedWeight(w *model.Weights) int {
	r := t.rollout
	if w == nil {
		w = &model.Weights{}
	}
	weight := 0
	if t.hash == cmp.Or(w.CanaryHash, r.Status.Hash) {
		weight += w.Canary
	}
	if t.hash == cmp.Or(w.StableHash, r.Status.StableHash) {
		weight += r.Canary.MaxWeight - w.Canary
	}
	return weight
}
