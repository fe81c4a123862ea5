package daemonset

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// eventLag is how long the event about a deleted pod may trail the revision that caused it.
	eventLag = 5 * time.Second
	// eventLife is how long an event is sure to be kept. The API server's default is an hour.
	eventLife = 30 * time.Minute
	// eventRefill is how long after a burst of events the controller may drop the next one.
	eventRefill = 5 * time.Minute
)

// emptiness tells a DaemonSet for an empty node pool from one whose wrong selector
// has just removed every pod. The controller calls both done.
type emptiness struct {
	// newest and before are the last two revisions that were seen. With revisionHistoryLimit: 0,
	// the controller deletes a revision as soon as it has no pods.
	newest, before model.ControllerRevision
	// age is that of the newest revision, if ageKnown is set.
	age      time.Duration
	ageKnown bool
}

// update takes in a look, and returns the wait until the answer may change by itself.
func (e *emptiness) update(v builtin.View, now clock.Time) time.Duration {
	e.newest, e.before = e.lastTwo(v)
	e.age, e.ageKnown = now.Ago(e.newest.Created)
	if v.Desired > 0 || !e.ageKnown {
		return 0
	}
	return max(eventLag-e.age, 0)
}

// lastTwo returns the two highest revisions among those that exist and those that were seen.
func (e emptiness) lastTwo(v builtin.View) (newest, before model.ControllerRevision) {
	newest, before = e.newest, e.before
	for _, r := range v.Snapshot.Revisions {
		switch {
		case r.Owner != v.UID:
		case r.Hash == newest.Hash:
			newest = r
		case r.Revision > newest.Revision:
			newest, before = r, newest
		case r.Revision > before.Revision:
			before = r
		}
	}
	return newest, before
}

// judge rules on a revision that selects no node. It returns a fault, or else why it is too early to say, or neither.
func (e emptiness) judge(v builtin.View, revision builtin.Revision) (fault *rule.Verdict, undecided string) {
	newest, before := e.lastTwo(v)
	fault = rule.End(result.NoNodes,
		"revision %d selects no node, so none of its pods has run, and those of the revision before are removed", revision.Number)
	switch {
	case revision.Number == 1, revision.Hash == v.SeenEmpty:
		return nil, ""
	case before.Name == "":
		return e.judgeByEvents(v, revision, fault)
	case before.Placement == newest.Placement, before.Hash == v.SeenEmpty:
		return nil, ""
	}
	return fault, ""
}

// judgeByEvents is for a gate that came after the revision before was pruned. Only the events then say whether it had pods.
func (e emptiness) judgeByEvents(v builtin.View, revision builtin.Revision, fault *rule.Verdict) (*rule.Verdict, string) {
	aboutPods := model.LastEvent(v.Snapshot.Events, v.UID, func(event model.Event) bool {
		isRecent := event.Last.After(revision.Created.Add(-eventRefill))
		return isRecent && (event.Reason == model.EventDeletedPod || event.Reason == model.EventCreatedPod)
	})
	switch {
	case aboutPods != nil:
		return fault, ""
	case !e.ageKnown || e.age > eventLife:
	case e.age < eventLag || v.Snapshot.Awaited(model.Events):
		return nil, "no node is selected, and the events have yet to show whether pods were removed"
	case v.Snapshot.Readable(model.Events):
		return nil, ""
	}
	return fault.Saying("revision %d selects no node, and nothing shows that the revision before had no pods either", revision.Number).
		Advising("if the node pool is empty, set revisionHistoryLimit to 1 or more, so that the gate can compare the two revisions"), ""
}
