package journal

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Pod counts change in bursts, and for ever if pods flap. So a line about
// movement is held back this long, and replaced by any that follows meanwhile.
const (
	lineDelay     = time.Second
	flappingDelay = 10 * time.Second
)

type progress struct {
	// line is the present progress line, and printed the last one shown.
	line, printed result.Line
	printedMoving bool
	heldBack      clock.Timer
}

// Narrate tells of the present activity, if that has changed. stalledFor is the
// time on the stall clock. It returns the wait until a line that it holds back is due.
func (j *Journal) Narrate(now clock.Time, a rule.Activity, stalledFor time.Duration) time.Duration {
	p := &j.progress
	line := result.Line{Kind: result.ProgressLine, Step: a.Step, Steps: j.furthest.Steps, Text: a.Text}
	// A step that went by too fast for a line of its own still gets its last one.
	if p.line.Step != line.Step && p.line.Step != p.printed.Step && p.line.Step > 0 {
		j.print(now, p.line)
	}
	p.line = line
	delay := lineDelay
	mayFlap := a.ClockRuns && stalledFor > lineDelay && p.printedMoving
	if mayFlap && p.printed.Step == line.Step {
		delay = flappingDelay
	}
	news, moving := line != p.printed && a.Text != "", a.State == result.StateMoving || a.ClockRuns && a.State != result.StateStalled
	p.heldBack.Update(now, news && moving)
	if news && (!moving || p.heldBack.Lasted(delay)) {
		j.print(now, line)
		p.printedMoving = moving
	}
	if n := len(j.timeline); a.State != "" && (n == 0 || j.timeline[n-1].State != a.State || j.timeline[n-1].Step != line.Step) {
		j.addMoment(now.Run, a.State, line.Step, a.Text)
	}
	return p.heldBack.Left(delay)
}

func (j *Journal) print(now clock.Time, line result.Line) {
	j.progress.printed = line
	j.progress.heldBack.Update(now, false)
	j.unread = append(j.unread, line)
}

// ProgressLine returns the present line of progress, shown or not. Its text is empty if there is none yet.
func (j *Journal) ProgressLine() result.Line { return j.progress.line }
