package clock

import (
	"testing"
	"time"
)

func TestTimerLeavesOutBlindTimeAndStartsOverAfterABreak(t *testing.T) {
	var (
		now   Time
		timer Timer
	)
	for i, step := range []struct {
		at           time.Duration
		blind, holds bool
		age          time.Duration
	}{{1, false, true, 0}, {4, false, true, 3}, {60, true, true, 3}, {62, false, true, 5}, {63, false, false, 0}, {70, false, true, 0}} {
		now = now.Next(step.at, time.Time{}, step.blind)
		if timer.Update(now, step.holds); timer.Age() != step.age || timer.Lasted(5) != (step.age == 5) {
			t.Errorf("step %d: the age is %d, want %d", i, timer.Age(), step.age)
		}
	}
}

func TestOnlyANewHighWaterMarkIsProgress(t *testing.T) {
	var stall Stall
	for i, step := range []struct {
		marks Marks
		moved bool
	}{
		{Marks{Available: 1, Old: 4}, true},
		{Marks{Available: 0, Old: 4}, false},
		{Marks{Available: 1, Old: 3}, false},
		{Marks{Available: 2, Old: 3}, true},
		{Marks{Available: 2, Old: 3, Resting: true}, true},
		{Marks{Available: 2, Old: 3, Resting: true}, false},
		{Marks{Stage: 1, Old: 3, Draining: true}, true},
		{Marks{Stage: 1, Old: 2, Draining: true}, true},
		{Marks{Stage: 0, Old: 2}, false},
		{Marks{Attempt: 1}, true},
	} {
		stall.Add(time.Second)
		if moved, _ := stall.Update(step.marks); moved != step.moved || (stall.Lasted() == 0) != step.moved {
			t.Errorf("step %d: moved %t with %s on the clock", i, moved, stall.Lasted())
		}
	}
}
