package events

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// WeightChange is the controller's word that it has moved the router from one weight to another.
type WeightChange struct {
	From, To int
	// At is when it last did so, and Count how often it has, in any update.
	At    time.Time
	Count int
}

// WeightChanges is a list of them, in no order.
type WeightChanges []WeightChange

// WeightChanges returns the changes that were made in or after the second of since.
func (l Log) WeightChanges(since time.Time) WeightChanges {
	var changes WeightChanges
	for _, e := range l.all {
		c := WeightChange{At: e.Last, Count: e.Count}
		if e.Owner != l.uid || e.Reason != model.EventWeightUpdated || e.Last.Before(since) {
			continue
		}
		if _, err := fmt.Sscanf(e.Message, "Traffic weight updated from %d to %d", &c.From, &c.To); err == nil {
			changes = append(changes, c)
		}
	}
	return changes
}

// Reaching returns a change to that weight or away from it, or nil.
func (cs WeightChanges) Reaching(weight int) *WeightChange {
	return cs.first(func(c WeightChange) bool { return c.To == weight || c.From == weight })
}

// Jumping returns a change from below that weight to above it, or nil.
func (cs WeightChanges) Jumping(weight int) *WeightChange {
	return cs.first(func(c WeightChange) bool { return c.From < weight && weight < c.To })
}

// OnlyReachedAfter reports whether the router was raised to that weight once, and that only after the given time.
func (cs WeightChanges) OnlyReachedAfter(weight int, after time.Time) bool {
	late := func(c WeightChange) bool {
		return c.To == weight && c.From < weight && c.Count == 1 && c.At.After(after)
	}
	return cs.first(late) != nil && cs.first(func(c WeightChange) bool { return c.To >= weight && !c.At.After(after) }) == nil
}

func (cs WeightChanges) first(fits func(WeightChange) bool) *WeightChange {
	if at := slices.IndexFunc(cs, fits); at >= 0 {
		return &cs[at]
	}
	return nil
}
