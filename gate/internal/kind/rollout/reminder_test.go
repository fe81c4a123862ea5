package rollout

import (
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// touches returns when the gate would touch a workload after a write that made version 10.
// controller gives the version that the workload has at each second, from that of the gate's last write.
func touches(controller func(second int, written uint64) uint64) []int {
	var (
		r       reminder
		seconds []int
	)
	written := uint64(10)
	r.Wrote(model.Wrote{Verb: model.Promote, Version: written})
	for second := range 120 {
		now, subject := time.Duration(second)*time.Second, &judge.Subject{}
		subject.Version = controller(second, written)
		w, _ := r.Remind(clock.Time{Run: now, Sighted: now}, subject, true)
		if w == nil {
			continue
		}
		if w.Verb != model.Touch || w.Version != written {
			return []int{-1}
		}
		written++
		r.Wrote(model.Wrote{Verb: model.Touch, Version: written})
		seconds = append(seconds, second)
	}
	return seconds
}

func TestReminder(t *testing.T) {
	deaf := func(_ int, written uint64) uint64 { return written }
	reactsAt := func(at int) func(int, uint64) uint64 {
		return func(second int, written uint64) uint64 { return written + uint64(min(max(second-at+1, 0), 1))*100 }
	}
	for name, c := range map[string]struct{ got, want []int }{
		"the controller reacts":        {touches(reactsAt(1)), nil},
		"it reacts to the first touch": {touches(reactsAt(3)), []int{2}},
		"it never does":                {touches(deaf), []int{2, 7, 16, 33}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: touched at %v, want %v", name, c.got, c.want)
		}
	}
}
