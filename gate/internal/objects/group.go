package objects

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// group is the objects of one kind and namespace, which the source reads together.
type group struct {
	model.ObjectGroup
	objects  []*object
	served   *model.Served
	snapshot model.Snapshot
	// listedAt is when the last whole list came, and reading is set while a fresh one is on its way.
	listedAt time.Duration
	reading  bool
	// wake is when the passing of time changes how an object stands.
	wake time.Duration
}

func (g *group) apply(change model.Change, now time.Duration) {
	g.snapshot.Apply(change, now)
	switch change.Op {
	case model.OpServed:
		g.served = change.Served
	case model.OpList:
		g.listedAt = now
	case model.OpRead:
		g.listedAt, g.reading = now, false
	}
}

// assess says how one of its objects stands. status is nil if the last list lacked it.
func (g *group) assess(ref model.ObjectRef, status *model.ObjectStatus) standing {
	switch {
	case g.served == nil:
		return is(unread, "has not been read yet")
	case !g.WantStatus || (g.served.Unreadable == "" && !g.served.HasStatus):
		return is(unjudgeable, "is of a kind that has no status to judge")
	case g.served.Unreadable != "":
		return is(unreadable, "cannot be read: %s", g.served.Unreadable)
	case !g.snapshot.Answered(model.Statuses):
		return is(unread, "has not been read yet")
	case !g.snapshot.Readable(model.Statuses):
		return is(unreadable, "cannot be read: %s", g.snapshot.Unreadable(model.Statuses))
	}
	return assess(ref, status)
}
