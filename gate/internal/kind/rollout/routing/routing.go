// Package routing says where a Rollout's traffic goes, and why it is not where
// the steps want it. Traffic answers from one snapshot, and Ledger remembers skipped steps.
package routing

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Traffic is the routing of one Rollout at one moment.
type Traffic struct {
	snapshot *model.Snapshot
	rollout  *model.Rollout
	now      clock.Time
	// hash is that of the update in question; "" before one is pinned.
	hash string
}

// Of returns the routing of the snapshot's Rollout, for the update with that pod hash.
func Of(s *model.Snapshot, now clock.Time, hash string) Traffic {
	return Traffic{s, s.Rollout(), now, hash}
}

// Wanted is the weight that the steps so far call for.
func (t Traffic) Wanted() int { return t.rollout.WeightAt(t.rollout.Status.StepIndex) }

// Applied is the share of the traffic that the update gets.
func (t Traffic) Applied() int {
	r := t.rollout
	switch w := r.Status.Weights; {
	case r.BlueGreen != nil && r.Status.ActiveHash == t.hash:
		return 100
	case r.Canary == nil:
		return 0
	case r.Promoted() && !t.elsewhere() && !t.neverRouted():
		return r.Canary.MaxWeight
	case r.Routed() && w != nil && (w.CanaryHash == t.hash || w.CanaryHash == ""):
		return w.Canary
	case r.Routed():
		return 0
	case r.Step().Kind == model.StepWeight || r.Status.StepIndex >= len(r.Steps()):
		// Without a router a weight is a pod count, which is reached when its step ends.
		return r.WeightAt(r.Status.StepIndex - 1)
	}
	return t.Wanted()
}

// WeightPending reports whether the router is not known to be at the wanted
// weight. The gate does not wait for a weight if the Rollout has no router, or
// no replicas: the controller then applies none.
func (t Traffic) WeightPending() bool {
	r, w := t.rollout, t.rollout.Status.Weights
	return r.HasRouter() && (r.Replicas > 0 && t.Applied() != t.Wanted() || w != nil && w.Unverified)
}

// DescribeWeight words the weight of a canary.
func (t Traffic) DescribeWeight() string {
	wanted, applied := t.percent(t.Wanted()), t.percent(t.Applied())
	switch {
	case !t.WeightPending():
		return "weight " + wanted
	case wanted == applied:
		return fmt.Sprintf("weight %s, not verified", wanted)
	}
	return fmt.Sprintf("weight %s wanted, %s applied", wanted, applied)
}

func (t Traffic) percent(weight int) string {
	if full := t.rollout.Canary.MaxWeight; full != 100 {
		return fmt.Sprintf("%d/%d", weight, full)
	}
	return fmt.Sprintf("%d%%", weight)
}

// NotSwitched says why a promoted update does not have all the traffic, or returns "".
func (t Traffic) NotSwitched() string {
	r := t.rollout
	switch stale := t.staleService(); {
	case r.BlueGreen != nil && r.Status.ActiveHash != r.Status.Hash:
		return "the active Service still selects the old pods"
	case stale != "":
		return stale
	case t.neverRouted():
		return "the router has not been pointed at it"
	case t.Error() != nil:
		return "the traffic router reports an error"
	case t.elsewhere():
		return "the router still sends traffic to other pods"
	case r.Status.Weights != nil && r.Status.Weights.Unverified:
		return "the router has not verified the weight"
	}
	return ""
}

// DescribeSwitched says how a promoted update gets its traffic.
func (t Traffic) DescribeSwitched() string {
	switch r := t.rollout; {
	case r.BlueGreen != nil:
		return "the active Service selects it"
	case r.Replicas == 0:
		return "it has no replicas to send traffic to"
	case r.HasRouter():
		return r.Canary.Router + " sends it all the traffic"
	case r.Canary != nil && r.Canary.StableService != "":
		return "the stable Service selects it"
	case r.Routed():
		return "there is no router or Service to switch"
	}
	return "no old pod is left to take traffic"
}

// LeftOnAborted says how much traffic an aborted update still gets, or returns "".
// With dynamicStableScale the controller takes it away slowly, and with minPodsPerReplicaSet perhaps never.
func (t Traffic) LeftOnAborted() string {
	if w := t.rollout.Status.Weights; t.rollout.HasRouter() && w != nil && w.Canary > 0 && w.CanaryHash == t.hash {
		return t.percent(w.Canary) + " of the traffic still goes to the aborted revision"
	}
	return ""
}

// neverRouted reports a router that has never taken a weight. The controller promotes a first deploy without it.
func (t Traffic) neverRouted() bool {
	r := t.rollout
	return r.HasRouter() && r.Replicas > 0 && r.Status.Weights == nil
}

// BackOnStable reports whether an aborted update has lost its traffic. The
// controller acknowledges an abort before that has happened.
func (t Traffic) BackOnStable() bool {
	r, status := t.rollout, t.rollout.Status
	switch rs := t.snapshot.ReplicaSet(t.hash); {
	case r.BlueGreen != nil:
		return status.ActiveHash == status.StableHash
	case r.Routed():
		return status.Weights == nil || status.Weights.Canary == 0 && !status.Weights.Unverified
	case rs != nil:
		return rs.Desired == 0 && rs.Pods == 0
	}
	return status.Updated == 0
}

// elsewhere reports whether the router gives traffic to any template but the current one.
func (t Traffic) elsewhere() bool {
	w, hash := t.rollout.Status.Weights, t.rollout.Status.Hash
	other := func(weight int, of string) bool { return weight > 0 && of != "" && of != hash }
	return t.rollout.Routed() && w != nil && (other(w.Canary, w.CanaryHash) || other(w.Stable, w.StableHash))
}

// staleService says that the stable Service has not followed the promotion, or returns "".
// The controller does not switch it to a ReplicaSet with no pods.
func (t Traffic) staleService() string {
	r := t.rollout
	for _, s := range t.snapshot.Services {
		if s.Name == r.UnreportedService() && r.Promoted() && r.Replicas > 0 && s.Hash != "" && s.Hash != r.Status.Hash {
			return fmt.Sprintf("the stable Service %q still selects the old pods", s.Name)
		}
	}
	return ""
}
