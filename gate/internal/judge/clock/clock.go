// Package clock keeps a judge's times: the time of the run, timers, and the
// stall clock. Nothing here reads the wall clock, so a replay decides as the live run did.
package clock

import (
	"math"
	"time"
)

const (
	// Never is the wait of something that only a change in the cluster can move.
	Never = time.Duration(math.MaxInt64)
	// StampSlack allows for Kubernetes timestamps, which hold whole seconds.
	StampSlack = 2 * time.Second
	// ControllerLag is how long a controller gets to take a step that is due,
	// so that the report says what it did, and not that it has yet to.
	ControllerLag = 3 * time.Second
	// SettleTime is how long a status must stand when nothing else can vouch for it.
	SettleTime = 3 * time.Second
)

// Time is one moment of a run.
type Time struct {
	// Run is the time since the run began.
	Run time.Duration
	// Sighted is the part of it in which the cluster could be seen. Timers go by
	// this, so that an outage cannot use up a grace period.
	Sighted time.Duration
	// Server is the API server's clock, or zero if that is unknown. The runner's may be minutes off.
	Server time.Time
}

// Ago returns the age of a timestamp from the cluster, and whether that is known.
func (t Time) Ago(stamp time.Time) (time.Duration, bool) {
	return t.Server.Sub(stamp), !t.Server.IsZero() && !stamp.IsZero()
}

// Next returns the moment at which the run has lasted that long. blind says
// that the cluster could not be seen since t.
func (t Time) Next(run time.Duration, server time.Time, blind bool) Time {
	next := Time{Run: run, Sighted: t.Sighted, Server: server}
	if !blind {
		next.Sighted += run - t.Run
	}
	return next
}

// Soonest returns the shortest of the waits that still lie ahead, or Never.
func Soonest(waits ...time.Duration) time.Duration {
	soonest := Never
	for _, wait := range waits {
		if wait > 0 {
			soonest = min(soonest, wait)
		}
	}
	return soonest
}
