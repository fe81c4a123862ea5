package rollout

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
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

// Wrote implements judge.Reminder.
func (r *reminder) Wrote(w model.Wrote) {
	if w.Verb != model.Touch {
		*r = reminder{}
	}
	if w.Version != 0 {
		r.version = w.Version
	}
}

// Remind implements judge.Reminder.
func (r *reminder) Remind(now clock.Time, s *judge.Subject, mayWrite bool) (*model.Write, time.Duration) {
	r.ignored.Update(now, s != nil && s.Version == r.version && r.sent < maxReminders, r.version)
	wait := r.ignored.Left(reminderDelay << r.sent)
	if wait > 0 || !mayWrite {
		return nil, wait
	}
	r.sent++
	return &model.Write{Verb: model.Touch, Version: r.version}, 0
}
