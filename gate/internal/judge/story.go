package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These keep memory flat however long the run.
const (
	maxMoments  = 200
	maxWarnings = 100
)

// A line about movement waits this long for things to settle.
const (
	lineDelay     = time.Second
	flappingDelay = 10 * time.Second
)

// story is what the run will tell of itself.
type story struct {
	// step and weight are the furthest reached: the controller resets its own.
	step, steps, weight     int
	total, paused, analysis time.Duration
	// lastActive is the last state before an abort.
	lastActive result.State
	// line is the present progress line, and printed the last one shown.
	line, printed  result.Line
	printedMoving  bool
	timeline       []result.Moment
	warnings       []result.Warning
	warned         map[warningKey]bool
	actions        []result.Action
	analyses       []result.Analysis
	toldOfDeadline bool
	// logsAsked is set while logs are on their way.
	logsAsked bool
}

type warningKey struct {
	reason  result.Reason
	subject string
}

func (s *story) spend(state result.State, d time.Duration) {
	switch state {
	case result.StatePaused:
		s.paused += d
	case result.StateAnalysis:
		s.analysis += d
	}
}

func (s *story) follow(r *model.Rollout, weight int) {
	s.steps = len(r.Steps())
	s.step = min(max(s.step, r.Status.StepIndex+1), s.steps)
	s.weight = max(s.weight, weight)
}

// reach records that the update got as far as a check, for a gate that came too late to see it.
func (s *story) reach(r *model.Rollout, c check) {
	if c.stepped() {
		s.step, s.weight = max(s.step, c.index+1), max(s.weight, r.WeightAt(c.index))
	}
}

func (j *Judge) say(kind result.LineKind, text string) {
	j.out.Lines = append(j.out.Lines, result.Line{Kind: kind, Text: text})
}

// warn gives one warning for each reason and subject.
func (j *Judge) warn(reason result.Reason, subject, message string) {
	s := &j.story
	if j.warned(reason, subject) {
		return
	}
	if s.warned == nil {
		s.warned = map[warningKey]bool{}
	}
	s.warned[warningKey{reason, subject}] = true
	if len(s.warnings) < maxWarnings {
		s.warnings = append(s.warnings, result.Warning{Reason: reason, Message: message})
		j.say(result.WarningLine, message)
	}
}

func (j *Judge) warned(reason result.Reason, subject string) bool {
	return j.story.warned[warningKey{reason, subject}]
}

// act adds an action, or replaces the one at place, and returns its place, counted from 1.
func (j *Judge) act(place int, a result.Action) int {
	s := &j.story
	if place == 0 {
		s.actions = append(s.actions, result.Action{})
		place = len(s.actions)
	}
	if s.actions[place-1] != a {
		s.actions[place-1] = a
		j.say(result.ActionLine, a.Message)
	}
	return place
}

func (j *Judge) introduce() {
	r := j.r
	strategy := "blue-green"
	if r.Canary != nil {
		strategy = "canary, " + count(len(r.Steps()), "step")
	}
	if r.Routed() && !r.Canary.NoRouter {
		strategy += ", routed by " + r.Canary.Router
	}
	j.story.steps = len(r.Steps())
	j.say(result.NoteLine, strings.Join(slices.Concat([]string{fmt.Sprint("revision ", j.pin.revision)}, j.pin.images, []string{strategy}), ", "))
}

// currentStep counts from 1, and is 0 where there are no steps to speak of.
func (j *Judge) currentStep() int {
	if j.pin == nil || j.r == nil || j.doing.state == result.StateWaiting {
		return 0
	}
	return min(j.r.Status.StepIndex+1, len(j.r.Steps()))
}

func (j *Judge) atStep() string {
	if step := j.currentStep(); step > 0 && j.r.Status.StepIndex < len(j.r.Steps()) {
		return fmt.Sprintf(" at step %d/%d", step, len(j.r.Steps()))
	}
	return ""
}

// narrate tells of the present activity, if that has changed.
func (j *Judge) narrate() {
	s, a := &j.story, j.doing
	line := result.Line{Kind: result.ProgressLine, Step: j.currentStep(), Steps: s.steps, Text: a.text}
	// A step that went by too fast for a line of its own still gets its last one.
	if s.line.Step != line.Step && s.line.Step != s.printed.Step && s.line.Step > 0 {
		j.print(s.line)
	}
	s.line = line
	// Pod counts change in bursts, and for ever if pods flap.
	patience := lineDelay
	if s.printed.Step == line.Step && j.clock.stall > lineDelay && s.printedMoving {
		patience = flappingDelay
	}
	if moving := a.clockRuns && a.state != result.StateStalled; line != s.printed && a.text != "" && (!moving || j.clock.lasted("line", patience)) {
		j.print(line)
		s.printedMoving = moving
	}
	if a.state != result.StateWaiting {
		s.lastActive = a.state
	}
	if n := len(s.timeline); a.state != "" && (n == 0 || s.timeline[n-1].State != a.state || s.timeline[n-1].Step != line.Step) {
		j.moment(j.clock.now, a.state, line.Step, a.text)
	}
}

func (j *Judge) print(line result.Line) {
	j.story.printed = line
	j.out.Lines = append(j.out.Lines, line)
	delete(j.clock.timers, "line")
}

func (j *Judge) moment(at time.Duration, state result.State, step int, message string) {
	s := &j.story
	if len(s.timeline) == maxMoments {
		s.timeline = slices.Delete(s.timeline, maxMoments/2, maxMoments/2+1)
	}
	s.timeline = append(s.timeline, result.Moment{At: j.opts.Start.Add(at).UTC(), State: state, Step: step, Message: message})
}

// Heartbeat describes the present state, for a log that has been quiet.
func (j *Judge) Heartbeat(now time.Duration) result.Line {
	line := j.story.line
	switch {
	case j.verdict != nil:
		return result.Line{Kind: result.ProgressLine, Text: "waiting for " + cmp.Or(j.recovery.waitingFor, "logs")}
	case line.Text == "":
		return result.Line{Kind: result.ProgressLine, Text: "waiting for the cluster"}
	case j.doing.clockRuns && j.r != nil:
		line.Text += fmt.Sprintf("  (no progress for %s of %s)", result.Duration(j.clock.stall+now-j.clock.now), result.Duration(j.deadline()))
	}
	return line
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
