package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// routerRetry is longer than the wait between two tries of a failing pass.
const routerRetry = 15 * time.Second

func (j *Judge) wantedWeight() int { return j.r.WeightAt(j.r.Status.StepIndex) }

// appliedWeight is the share of traffic that the pinned update gets.
func (j *Judge) appliedWeight() int {
	r := j.r
	switch w := r.Status.Weights; {
	case r.BlueGreen != nil && r.Status.ActiveHash == j.pin.hash:
		return 100
	case r.Canary == nil:
		return 0
	case r.Promoted() && !j.trafficElsewhere():
		return r.Canary.MaxWeight
	case r.Routed() && w != nil && (w.CanaryHash == j.pin.hash || w.CanaryHash == ""):
		return w.Canary
	case r.Routed():
		return 0
	case r.Step().Kind == model.StepWeight || r.Status.StepIndex >= len(r.Steps()):
		// Without a router a weight is a pod count, reached when its step ends.
		return r.WeightAt(r.Status.StepIndex - 1)
	}
	return j.wantedWeight()
}

// trafficElsewhere reports whether the router gives traffic to any template but the current.
func (j *Judge) trafficElsewhere() bool {
	w, hash := j.r.Status.Weights, j.r.Status.Hash
	other := func(weight int, of string) bool { return weight > 0 && of != "" && of != hash }
	return j.r.Routed() && w != nil && (other(w.Canary, w.CanaryHash) || other(w.Stable, w.StableHash))
}

// staleService says that the stable Service has not followed the promotion, or "".
// The controller does not switch it to a ReplicaSet with no pods.
func (j *Judge) staleService() string {
	r := j.r
	for _, s := range j.s.Services {
		if s.Name == r.UnreportedService() && r.Promoted() && r.Replicas > 0 && s.Hash != "" && s.Hash != r.Status.Hash {
			return fmt.Sprintf("the stable Service %q still selects the old pods", s.Name)
		}
	}
	return ""
}

// weightPending reports whether the router is not known to be at the wanted weight.
// The controller gives none to a Rollout that is scaled to zero.
func (j *Judge) weightPending() bool {
	r, w := j.r, j.r.Status.Weights
	return r.Routed() && !r.Canary.NoRouter && (r.Replicas > 0 && j.appliedWeight() != j.wantedWeight() || w != nil && w.Unverified)
}

func (j *Judge) describeWeight() string {
	wanted, applied := j.percent(j.wantedWeight()), j.percent(j.appliedWeight())
	switch {
	case !j.weightPending():
		return "weight " + wanted
	case wanted == applied:
		return fmt.Sprintf("weight %s, not verified", wanted)
	}
	return fmt.Sprintf("weight %s wanted, %s applied", wanted, applied)
}

func (j *Judge) percent(weight int) string {
	if full := j.r.Canary.MaxWeight; full != 100 {
		return fmt.Sprintf("%d/%d", weight, full)
	}
	return fmt.Sprintf("%d%%", weight)
}

// routingError returns the router's error if it still stands. A repeating event
// is soon rate limited, so its silence is no recovery; a status that has moved
// on since, or that shows the wanted weight, is.
func (j *Judge) routingError() *model.Event {
	r := j.r
	if !r.Routed() {
		return nil
	}
	e := j.lastEvent(func(e model.Event) bool { return e.Reason.Routing() })
	if e == nil || e.Last.Before(r.Progressing().Updated) {
		return nil
	}
	// Past its first second, an error that keeps coming counts even at the right weight.
	ago, known := j.ago(e.Last)
	repeating := e.Count > 2 && e.Last.After(r.Progressing().Updated) && known && !j.clock.due(routerRetry-ago)
	if j.pin != nil && j.weightPending() || repeating || !r.Observed() {
		return e
	}
	return nil
}

func (j *Judge) routingFailure() *ending {
	e := j.routingError()
	if e == nil {
		return nil
	}
	router := j.r.Canary.Router
	lasting := e.Last.Sub(e.First)
	// One event object serves every update that meets the same error.
	if since := j.r.Progressing().Updated; e.First.Before(since) {
		lasting = e.Last.Sub(since)
	}
	if ago, known := j.ago(e.Last); known {
		lasting += max(ago, 0)
	}
	detail := fmt.Sprintf("%s for %s", e.Reason, result.Duration(lasting))
	if j.pin != nil {
		detail = j.describeWeight() + "; " + detail
	}
	return end(result.TrafficRoutingError, "%s: %s", router, e.Message).with("TrafficRouter", router, detail)
}

// routingEvidence is the router's error or, failing an event, what a frozen status suggests.
func (j *Judge) routingEvidence() []evidence {
	if e := j.routingFailure(); e != nil {
		e.evidence[0].Message += ": " + j.routingError().Message
		return e.evidence
	}
	r, rs := j.r, j.replicaSet()
	if !r.Routed() || rs == nil || r.Promoted() {
		return nil
	}
	var sign string
	switch {
	case r.Status.Updated != rs.Pods:
		sign = fmt.Sprintf("the status counts %d new pods and the ReplicaSet has %d", r.Status.Updated, rs.Pods)
	case !r.Observed():
		sign = j.unobserved()
	case rs.Available >= rs.Desired && j.weightPending():
		sign = "the new pods are available and the weight has not followed"
	case rs.Available < rs.Desired && j.deadlineOverdue() && r.Progressing().Reason != model.ReasonDeadlineExceeded:
		sign = "the controller has not noticed its own deadline"
	default:
		return nil
	}
	guess := "a routing error that the controller only logs"
	if rs.Available < rs.Desired {
		guess = "the router holding back until the new pods are available"
	}
	return new(ending).with("TrafficRouter", r.Canary.Router,
		fmt.Sprintf("%s; no event says why, but %s, so the status looks frozen, probably by %s", j.describeWeight(), sign, guess)).evidence
}
