package objects

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// state is what a rule makes of one status. A rule knows nothing of time, or of what the release changed.
type state int

const (
	unread      state = iota // the cluster has not answered yet
	ready                    // the status is good, and is about the present spec
	undated                  // the status is good, and may be about an earlier spec
	notReady                 // the status is bad or old, and may yet become good
	failed                   // the kind's own final failure
	doubtful                 // something deserves a warning, and waiting would be wrong
	silent                   // there is no status yet
	foreign                  // the status has nothing that the gate understands
	unreadable               // the gate may not read it
	unjudgeable              // there is nothing to judge
)

// standing is a rule's answer. The message completes "the object".
type standing struct {
	state   state
	message string
}

func is(s state, format string, args ...any) standing {
	return standing{s, fmt.Sprintf(format, args...)}
}

// general is the rule of every kind that has none of its own. It goes by the condition Ready, or else Available.
func general(o *model.ObjectStatus) standing {
	stalled := find(o.Conditions, model.ConditionStalled)
	if isTrue(stalled) && isFresh(o, stalled) {
		return is(failed, "has %s", quote(stalled))
	}
	summary := find(o.Conditions, model.ConditionReady, model.ConditionAvailable)
	for _, busy := range []*model.ObjectCondition{stalled, find(o.Conditions, model.ConditionReconciling)} {
		if isTrue(busy) && (summary == nil || isTrue(summary)) {
			return is(notReady, "has %s", quote(busy))
		}
	}
	switch {
	case summary != nil:
		return wantTrue(o, summary)
	case !o.HasStatus:
		return is(silent, "has no status; its operator may not be running")
	case o.Observed > 0 && o.Observed < o.Generation:
		return is(silent, "has no status for generation %d; its operator may not be running", o.Generation)
	}
	return is(foreign, "has no Ready or Available condition")
}

// wantTrue judges one condition that must be true.
func wantTrue(o *model.ObjectStatus, c *model.ObjectCondition) standing {
	observed := observedBy(o, c)
	switch {
	case observed > 0 && observed < o.Generation:
		return is(notReady, "is at generation %d, and its status is about %d: %s", o.Generation, observed, quote(c))
	case !isTrue(c):
		return is(notReady, "has %s", quote(c))
	case observed == 0:
		return is(undated, "has %s=True", c.Type)
	}
	return is(ready, "has %s=True", c.Type)
}

// wantAll judges the conditions of those types. The first must be there, and the others count if they are.
func wantAll(o *model.ObjectStatus, conditions []model.ObjectCondition, types ...string) standing {
	first := find(conditions, types[0])
	if first == nil {
		return is(notReady, "has no %s condition yet", types[0])
	}
	all := wantTrue(o, first)
	for _, other := range types[1:] {
		c := find(conditions, other)
		if c != nil {
			all = worse(all, wantTrue(o, c))
		}
	}
	return all
}

// worse returns the first of two standings, unless the second is further from ready.
func worse(first, second standing) standing {
	if second.state > first.state {
		return second
	}
	return first
}

// observedBy returns the generation that a condition is about, or 0 if nothing says.
func observedBy(o *model.ObjectStatus, c *model.ObjectCondition) int64 {
	if c.Observed > 0 {
		return c.Observed
	}
	return o.Observed
}

func isFresh(o *model.ObjectStatus, c *model.ObjectCondition) bool {
	return c != nil && observedBy(o, c) > 0 && observedBy(o, c) == o.Generation
}

func isTrue(c *model.ObjectCondition) bool  { return c != nil && c.Status == "True" }
func isFalse(c *model.ObjectCondition) bool { return c != nil && c.Status == "False" }

// find returns the condition of the first of those types that is there, or nil.
func find(conditions []model.ObjectCondition, types ...string) *model.ObjectCondition {
	for _, wanted := range types {
		for i := range conditions {
			if conditions[i].Type == wanted {
				return &conditions[i]
			}
		}
	}
	return nil
}

// quote words a condition, as in "Ready=False (SecretSyncedError): no such key".
func quote(c *model.ObjectCondition) string {
	text := c.Type + "=" + c.Status
	if c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	return strings.TrimSuffix(text+": "+c.Message, ": ")
}
