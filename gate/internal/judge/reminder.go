package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// reminderDelay is how long a controller gets to react to a write. It doubles with each reminder.
	reminderDelay = 2 * time.Second
	maxReminders  = 4
)

// reminder makes the gate's writes take effect.
//
// Argo Rollouts controllers up to 1.9 put the result of their own write into
// their cache, sometimes over a newer copy. They then miss that newer write until
// something changes the object again. So if the gate's write is still the last
// one after a while, the gate touches the object, guarded by that same version.
type reminder struct {
	// version is the resourceVersion that the gate's last write made.
	version uint64
	sent    int
	ignored clock.TimerFor[uint64]
}

// answered takes in the answer to one of the gate's writes.
func (r *reminder) answered(w model.Wrote) {
	if w.Verb != model.Touch {
		*r = reminder{}
	}
	if w.Version != 0 {
		r.version = w.Version
	}
}

// update takes in the workload as it is now, and returns the wait until a touch is due.
func (r *reminder) update(now clock.Time, s *Subject) time.Duration {
	r.ignored.Update(now, s != nil && s.MissesWrites && s.Version == r.version && r.sent < maxReminders, r.version)
	return r.ignored.Left(reminderDelay << r.sent)
}

// touch returns the write that is due.
func (r *reminder) touch() model.Write {
	r.sent++
	return model.Write{Verb: model.Touch, Version: r.version}
}
