package clock

import "time"

// Timer measures how long a condition has held without a break. Update it at
// every look; asking it changes nothing.
type Timer struct {
	running    bool
	since, age time.Duration
}

// Update starts the timer if the condition has come to hold, and resets it if it no longer does.
func (t *Timer) Update(now Time, holds bool) {
	if !holds || !t.running {
		t.since = now.Sighted
	}
	t.running, t.age = holds, now.Sighted-t.since
}

// Age returns how long the condition had held at the last update.
func (t Timer) Age() time.Duration { return t.age }

// Lasted reports whether the condition holds, and has for d.
func (t Timer) Lasted(d time.Duration) bool { return t.running && t.age >= d }

// Waiting reports whether the condition holds, and has for less than d.
func (t Timer) Waiting(d time.Duration) bool { return t.running && t.age < d }

// Left returns the wait until it has lasted for d; Never if the condition does not hold.
func (t Timer) Left(d time.Duration) time.Duration {
	if !t.running {
		return Never
	}
	return d - t.age
}

// TimerFor is a Timer that also starts again when its subject changes.
type TimerFor[Subject comparable] struct {
	Timer
	subject Subject
}

// Update is Timer.Update for a condition of that subject.
func (t *TimerFor[Subject]) Update(now Time, holds bool, subject Subject) {
	if subject != t.subject {
		*t = TimerFor[Subject]{subject: subject}
	}
	t.Timer.Update(now, holds)
}
