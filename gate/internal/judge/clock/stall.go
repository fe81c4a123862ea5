package clock

import "time"

// Marks is how far an update has come, in the numbers that count as progress.
type Marks struct {
	// Attempt changes when the update starts over, as after a retry.
	Attempt int
	// Stage numbers the update's milestones, such as canary steps.
	Stage int
	// Resting is set once the stage has reached its pause or its analysis.
	Resting bool
	// Available counts the new pods that are available, and Weight is their share of the traffic.
	Available, Weight int
	// Old counts the pods of other revisions. Fewer is progress only while Draining is set.
	Old      int
	Draining bool
	// Moved reports progress of a sort that only this kind of workload has.
	Moved bool
}

// Stall is the stall clock: how long an update should have been moving and has
// not. Only beating a high-water mark resets it. A controller's own deadline
// starts again at any change, so flapping pods or an autoscaler can put it off for ever.
type Stall struct {
	lasted  time.Duration
	started bool
	best    Marks
}

// Lasted returns the time on the clock.
func (s Stall) Lasted() time.Duration { return s.lasted }

// Add puts time on the clock, or takes it off again if d is negative.
func (s *Stall) Add(d time.Duration) { s.lasted = max(s.lasted+d, 0) }

// Reset sets the clock to zero.
func (s *Stall) Reset() { s.lasted = 0 }

// Update resets the clock if the marks show progress. It reports whether they
// do, and whether the update has entered a new stage.
func (s *Stall) Update(now Marks) (moved, newStage bool) {
	best := &s.best
	if now.Attempt != best.Attempt {
		s.started, *best = false, Marks{Attempt: now.Attempt}
	}
	if newStage = !s.started || now.Stage > best.Stage; newStage {
		s.started, best.Stage, best.Available, best.Old, best.Resting = true, now.Stage, now.Available, now.Old, false
	}
	moved = newStage || now.Moved || now.Resting && !best.Resting ||
		now.Available > best.Available || now.Weight > best.Weight || now.Draining && now.Old < best.Old
	best.Resting = best.Resting || now.Resting
	best.Available, best.Weight = max(best.Available, now.Available), max(best.Weight, now.Weight)
	if now.Draining {
		best.Old = min(best.Old, now.Old)
	}
	if moved {
		s.Reset()
	}
	return moved, newStage
}
