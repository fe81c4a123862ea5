// Package journal is what a run tells of itself: lines of progress, warnings,
// actions and the timeline. The judge writes to it, and no rule reads it, so
// nothing here can change a verdict.
package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These keep memory flat however long the run.
const (
	maxMoments  = 200
	maxWarnings = 100
)

// Journal is the record of one workload.
type Journal struct {
	start  time.Time
	unread []result.Line
	// furthest is kept because an abort resets the controller's own step and weight.
	furthest rule.Position
	timeline []result.Moment
	warnings []result.Warning
	// warned gives the place in warnings of each that was given, less its message. standing are those of the last look.
	warned   map[rule.Warning]int
	standing []rule.Warning
	noted    map[string]bool
	// actionAt gives the place in actions of each action's number.
	actions  []result.Action
	actionAt map[int]int
	progress progress
}

// New returns the Journal of a run that began at start.
func New(start time.Time) *Journal {
	return &Journal{start: start, warned: map[rule.Warning]int{}, noted: map[string]bool{}, actionAt: map[int]int{}}
}

// Say adds a line to the log.
func (j *Journal) Say(kind result.LineKind, text string) {
	j.unread = append(j.unread, result.Line{Kind: kind, Text: text})
}

// NoteOnce adds a note to the log, unless it has been given before.
func (j *Journal) NoteOnce(text string) {
	if !j.noted[text] {
		j.noted[text] = true
		j.Say(result.NoteLine, text)
	}
}

// Warn gives one warning for each reason and subject.
func (j *Journal) Warn(warnings ...rule.Warning) {
	for _, w := range warnings {
		if _, given := j.warned[keyOf(w)]; !given && len(j.warnings) < maxWarnings {
			j.warned[keyOf(w)] = len(j.warnings)
			j.warnings = append(j.warnings, result.Warning{Reason: w.Reason, Message: w.Message})
			j.Say(result.WarningLine, w.Message)
		}
	}
}

func keyOf(w rule.Warning) rule.Warning { return rule.Warning{Reason: w.Reason, Subject: w.Subject} }

// Standing records which warnings hold at this look.
func (j *Journal) Standing(warnings []rule.Warning) { j.standing = warnings }

// dateFaults makes each warning of a fault true at the verdict: it gets its latest words, or says that the fault is over.
func (j *Journal) dateFaults(v *rule.Verdict) {
	present := map[rule.Warning]string{}
	for _, w := range slices.Concat(j.standing, v.Warnings) {
		present[keyOf(w)] = w.Message
	}
	for key, at := range j.warned {
		verdict := key.Reason.Verdict()
		if (verdict == result.Failed || verdict == result.Stalled) && key.Reason != v.Reason {
			j.warnings[at].Message = cmp.Or(present[key], "earlier, but no longer: "+j.warnings[at].Message)
		}
	}
}

// Act records how an action stands. The caller numbers its actions, and a later
// call with the same number replaces the earlier one.
func (j *Journal) Act(number int, a result.Action) {
	at, known := j.actionAt[number]
	if !known {
		at = len(j.actions)
		j.actionAt[number], j.actions = at, append(j.actions, result.Action{})
	}
	if a.Message != "" && a.Message != j.actions[at].Message {
		j.Say(result.ActionLine, a.Message)
	}
	j.actions[at] = a
}

// Reach records how far the update has come.
func (j *Journal) Reach(p rule.Position) {
	f := &j.furthest
	f.Step, f.Steps, f.Weight = min(max(f.Step, p.Step), p.Steps), p.Steps, max(f.Weight, p.Weight)
}

// Close ends the timeline with the verdict. stalledFor is the time on the stall clock.
func (j *Journal) Close(at, stalledFor time.Duration, v *rule.Verdict) {
	j.dateFaults(v)
	if n := len(j.timeline); v.Reason.Verdict() == result.Stalled && n > 0 && j.timeline[n-1].State == result.StateMoving {
		last := j.timeline[n-1]
		j.addMoment(max(at-stalledFor, last.At.Sub(j.start)), result.StateStalled, last.Step, "no progress from here on")
	}
	j.addMoment(at, result.State(v.Reason.Verdict()), j.furthest.Step, v.Message)
}

func (j *Journal) addMoment(at time.Duration, state result.State, step int, message string) {
	if len(j.timeline) == maxMoments {
		j.timeline = slices.Delete(j.timeline, maxMoments/2, maxMoments/2+1)
	}
	j.timeline = append(j.timeline, result.Moment{At: j.start.Add(at).UTC(), State: state, Step: step, Message: message})
}

// TakeLines returns the lines that were added since it was last called.
func (j *Journal) TakeLines() []result.Line {
	lines := j.unread
	j.unread = nil
	return lines
}

// Fill copies the record into a result.
func (j *Journal) Fill(r *result.Rollout) {
	r.Step, r.Steps, r.Weight = j.furthest.Step, j.furthest.Steps, j.furthest.Weight
	r.Actions, r.Warnings, r.Timeline = j.actions, j.warnings, j.timeline
}
