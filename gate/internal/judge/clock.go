package judge

import (
	"maps"
	"math"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Never is the wake-up time of a judge that only a change can move.
const Never = time.Duration(math.MaxInt64)

// stampSlack allows for timestamps that hold whole seconds.
const stampSlack = 2 * time.Second

// clock keeps the judge's times. All but now stand still while the cluster
// cannot be seen.
type clock struct {
	now, seen time.Duration
	// stall is how long the update should have been moving and has not.
	stall  time.Duration
	blind  bool
	timers map[string]timer
	wake   time.Duration
}

type timer struct {
	since time.Duration
	asked bool
}

// advance moves to the time of the input, and returns the time that passed.
func (c *clock) advance(in Input, stalling bool) time.Duration {
	elapsed := in.Now - c.now
	if !c.blind {
		c.seen += elapsed
		if stalling {
			c.stall += elapsed
		}
		if in.Change.Op == model.OpBlind {
			// A silent connection is noticed late, and that time was blind too.
			c.stall = max(c.stall-in.Change.Stale, 0)
		}
	}
	c.now, c.blind, c.wake = in.Now, in.Blind, Never
	return elapsed
}

// due reports whether no time is left, and otherwise asks to be woken when none is.
func (c *clock) due(left time.Duration) bool {
	if left > 0 {
		c.wake = min(c.wake, c.now+left)
	}
	return left <= 0
}

// reached reports whether the run has lasted this long.
func (c *clock) reached(at time.Duration) bool { return c.due(at - c.now) }

// age returns for how long the named state has held. A state that goes
// unmentioned for one judgement starts again from zero.
func (c *clock) age(state string) time.Duration {
	t, known := c.timers[state]
	if !known {
		t.since = c.seen
	}
	if c.timers == nil {
		c.timers = map[string]timer{}
	}
	c.timers[state] = timer{since: t.since, asked: true}
	return c.seen - t.since
}

// lasted reports whether the named state has held for d.
func (c *clock) lasted(state string, d time.Duration) bool { return c.due(d - c.age(state)) }

func (c *clock) forgetIdleTimers() {
	maps.DeleteFunc(c.timers, func(_ string, t timer) bool { return !t.asked })
	for state, t := range c.timers {
		c.timers[state] = timer{since: t.since}
	}
}

// ago returns how long ago a time in the cluster was, by the cluster's clock.
func (j *Judge) ago(t time.Time) (time.Duration, bool) {
	now, known := j.s.ServerTime(j.clock.now)
	return now.Sub(t), known && !t.IsZero()
}
