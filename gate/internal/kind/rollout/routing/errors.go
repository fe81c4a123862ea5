package routing

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// When the router refuses a change, the controller gives up its pass before it
// writes the status, and tries again within 10 s. The status is then frozen, and
// the deadline and any abort with it. At most an event tells of the error.

// retryInterval is longer than the wait between two tries of a failing pass.
const retryInterval = 15 * time.Second

// lastError returns the router's newest error, unless the status has moved on since.
func (t Traffic) lastError() *model.Event {
	if !t.rollout.Routed() {
		return nil
	}
	e := events.Of(t.snapshot).Last(func(e model.Event) bool { return e.Reason.Routing() })
	if e == nil || e.Last.Before(t.rollout.Progressing().Updated) && !t.neverRouted() {
		return nil
	}
	return e
}

// repeatsFor returns how much longer the error counts as one that keeps coming.
// A few tries within the second of the last status write are only write conflicts.
func (t Traffic) repeatsFor(e *model.Event) time.Duration {
	if ago, known := t.now.Ago(e.Last); known && e.Count > 2 && e.Last.After(t.rollout.Progressing().Updated) {
		return retryInterval - ago
	}
	return 0
}

// Error returns the router's error if it still stands. A repeating event is soon
// rate-limited, so its silence is no recovery. A status that has moved on is,
// and so is one that shows the wanted weight, unless the error keeps coming.
func (t Traffic) Error() *model.Event {
	pending := t.WeightPending()
	if t.hash == "" { // no weight is wanted before an update is pinned, but the router may never have taken any
		pending = t.neverRouted()
	}
	if e := t.lastError(); e != nil && (pending || t.repeatsFor(e) > 0 || !t.rollout.Observed()) {
		return e
	}
	return nil
}

// Wake returns the wait until an error is over by going silent.
func (t Traffic) Wake() time.Duration {
	if e := t.lastError(); e != nil {
		return t.repeatsFor(e)
	}
	return clock.Never
}

// Failure returns the router's standing error as the cause of a stall, or nil.
func (t Traffic) Failure() *rule.Verdict {
	e := t.Error()
	if e == nil {
		return nil
	}
	router := t.rollout.Canary.Router
	return rule.End(result.TrafficRoutingError, "%s: %s", router, e.Message).With("TrafficRouter", router, t.describeError(e))
}

func (t Traffic) describeError(e *model.Event) string {
	// One event object serves every update that meets the same error.
	began := e.First
	if since := t.rollout.Progressing().Updated; began.Before(since) {
		began = since
	}
	lasting := e.Last.Sub(began)
	if ago, known := t.now.Ago(e.Last); known {
		lasting += max(ago, 0)
	}
	detail := fmt.Sprintf("%s for %s", e.Reason, result.Duration(lasting))
	if t.hash == "" {
		return detail
	}
	return t.DescribeWeight() + "; " + detail
}

// Stuck returns traffic that has not moved as the cause of a stall, or nil.
func (t Traffic) Stuck() *rule.Verdict {
	r := t.rollout
	if stale := t.staleService(); stale != "" {
		return rule.End(result.TrafficNotShifted, "%s", stale).With("Service", r.UnreportedService(), "its selector lacks the pod hash "+t.hash)
	}
	if !t.WeightPending() && !t.elsewhere() {
		return nil
	}
	why := ", and no event says why"
	if e := events.Of(t.snapshot).RecentWarning(); e != nil {
		why = ": " + e.Message
	}
	return rule.End(result.TrafficNotShifted, "%s: %s%s", r.Canary.Router, t.DescribeWeight(), why)
}

// Evidence returns the router's error or, with no event, what a frozen status
// suggests. stalledFor is the time for which the update has made no progress.
func (t Traffic) Evidence(stalledFor time.Duration) []rule.Evidence {
	r, rs := t.rollout, t.snapshot.ReplicaSet(t.hash)
	if e := t.Error(); e != nil {
		return []rule.Evidence{rule.Finding("TrafficRouter", r.Canary.Router, t.describeError(e)+": "+e.Message)}
	}
	if !r.Routed() || rs == nil || r.Promoted() || events.Of(t.snapshot).RecentWarning() != nil {
		return nil
	}
	var sign string
	switch unready := rs.Available < rs.Desired; {
	case r.Status.Updated != rs.Pods:
		sign = fmt.Sprintf("the status counts %d new pods and the ReplicaSet has %d", r.Status.Updated, rs.Pods)
	case !r.Observed():
		sign = fmt.Sprintf("the controller has not observed generation %d", r.Generation)
	case !unready && t.WeightPending():
		sign = "the new pods are available and the weight has not followed"
	case unready && stalledFor >= r.Deadline()+clock.ControllerLag && r.Progressing().Reason != model.ReasonDeadlineExceeded:
		sign = "the controller has not noticed its own deadline"
	default:
		return nil
	}
	guess := "a routing error that the controller only logs"
	if stable := t.snapshot.ReplicaSet(r.Status.StableHash); rs.Available < rs.Desired {
		guess = "the router holding back until the new pods are available"
	} else if stable != nil && stable.Available < stable.Desired {
		guess = "the router holding back until the stable pods are available"
	}
	return []rule.Evidence{rule.Finding("TrafficRouter", r.Canary.Router,
		fmt.Sprintf("%s; no event says why, but %s, so the status looks frozen, probably by %s", t.DescribeWeight(), sign, guess))}
}
