package soak

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// availability follows whether enough pods are ready.
type availability struct {
	ready int
	// wasReady holds the UIDs of the pods that have been ready during the soak.
	wasReady map[string]bool
	// enough is how many ready pods keep the soak going. It stays below the number that is needed while
	// pods are added by a scale-up or replaced after a drain, since the others go on soaking meanwhile.
	enough int
	// dipped is set while too few are ready to go on, and fallen if the reason is that ready pods have turned unready.
	dipped, fallen bool
	// tooFew runs while fewer pods are ready than are needed now.
	tooFew clock.Timer
}

func (a *availability) update(in Input, changed []*model.Pod, gone []string) {
	for _, uid := range gone {
		if a.wasReady[uid] && a.enough > 1 {
			a.enough--
		}
		delete(a.wasReady, uid)
	}
	for _, pod := range changed {
		if pod.Evicted != nil {
			delete(a.wasReady, pod.UID) // it counts as a crash, and will never be ready again
		} else if pod.Ready {
			a.wasReady[pod.UID] = true
		}
	}
	a.ready = in.Pods.Where(model.ReadyPods).Len()
	turnedUnready := len(a.wasReady) - a.ready
	if in.Unreadable != "" {
		a.ready = in.Available
	}
	needed := in.needed()
	short := a.ready < needed
	if !short {
		a.enough = needed
	}
	a.fallen = short && in.Wanted-turnedUnready < needed
	a.dipped = a.fallen || a.ready < max(a.enough, min(needed, 1))
	a.tooFew.Update(in.Now, short)
}

// phase is what the time between two looks counts as.
type phase struct{ soaking, down, starting bool }

// ledger adds up the time of the soak, by what the pods were doing.
type ledger struct {
	// elapsed is all the time in which the pods could be seen.
	elapsed time.Duration
	// soaked is the part in which enough of them were up, and unbroken the part of that since they last were not.
	soaked, unbroken time.Duration
	// down is the part in which too many had turned unready, and starting the part spent waiting for one that crashed as it started.
	down, starting time.Duration
}

// add books time, or takes it back if d is negative.
func (l *ledger) add(p phase, d time.Duration) {
	book := func(total *time.Duration, applies bool) {
		if applies {
			*total = max(*total+d, 0)
		}
	}
	book(&l.elapsed, true)
	book(&l.soaked, p.soaking)
	book(&l.unbroken, p.soaking)
	book(&l.down, p.down)
	book(&l.starting, p.starting)
}
