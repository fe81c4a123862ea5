package rollout

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// overdueSlack is how late a timed pause may end before the stall clock runs.
const overdueSlack = 5 * time.Second

type pauseKind int

const (
	notPaused    pauseKind = iota
	onHold                 // somebody set spec.paused
	inconclusive           // an analysis or experiment gave no clear answer
	timed                  // it ends by itself
	manual                 // it waits to be promoted
)

// pause is what holds an update.
type pause struct {
	model.Pause
	kind pauseKind
	id   pauseID
}

// pauseID tells one pause from the next.
type pauseID struct {
	stepIndex int
	since     int64
}

// currentPause returns the pause that holds the update. Several can stand at once; the hardest to leave counts.
func currentPause(r *model.Rollout) pause {
	condition, atPause := r.Pause(model.PauseStep, model.PauseBlueGreen)
	p := pause{Pause: condition, id: pauseID{r.Status.StepIndex, condition.Since.Unix()}}
	switch _, unsure := r.Pause(model.PauseInconclusiveAnalysis, model.PauseInconclusiveExperiment); {
	case unsure:
		p.kind = inconclusive
	case r.Held:
		p.kind = onHold
	case !atPause || r.Promoted():
	case r.Step().Kind == model.StepManual, r.BlueGreen != nil && r.BlueGreen.Manual:
		p.kind = manual
	case r.Step().Kind == model.StepTimed, r.BlueGreen != nil:
		p.kind = timed
	}
	return p
}

// pauseActivity describes a pause. The stall clock runs only in a timed pause
// that is overdue, and in a manual one that the gate wants to leave and cannot.
func pauseActivity(f facts, p pause, goal *judge.Goal) rule.Activity {
	r := f.r
	switch length := result.Duration(pauseLength(r)); {
	case p.kind == onHold:
		return onHoldActivity(r, atStep(r))
	case p.kind == inconclusive:
		return paused("paused on an inconclusive result", inconclusiveVerdict(f))
	case p.kind == timed && pauseOverdueIn(f) <= 0:
		return rule.Activity{State: result.StateStalled, Text: fmt.Sprintf("the pause of %s is overdue", length), ClockRuns: true}
	case p.kind == timed:
		return paused("paused for "+length, nil)
	}
	if blocker := pauseBlocker(f, goal); blocker != "" {
		return rule.Activity{State: result.StateMoving, Text: "paused, and not ready to go on: " + blocker, ClockRuns: true}
	}
	return paused("paused until promoted",
		rule.End(result.AwaitingPromotion, "the update is waiting to be promoted%s", atStep(r)).With("Rollout", r.Name, "paused: "+string(p.Reason)))
}

func paused(text string, atTimeout *rule.Verdict) rule.Activity {
	return rule.Activity{State: result.StatePaused, Text: text, AtTimeout: atTimeout}
}

func onHoldActivity(r *model.Rollout, where string) rule.Activity {
	return paused("on hold by spec.paused", rule.End(result.OnHold, "somebody has set spec.paused%s", where).With("Rollout", r.Name, "spec.paused is true"))
}

func inconclusiveVerdict(f facts) *rule.Verdict {
	v := f.checks.Inconclusive()
	if v == nil {
		v = rule.End(result.AnalysisInconclusive, "the update is paused on an inconclusive result%s", atStep(f.r)).With("Rollout", f.r.Name, f.r.Status.Message)
	}
	if f.Options.WarnUnverified {
		v.Reason, v.Next = result.AwaitingPromotion, result.AnalysisInconclusive.Next() // the gate never promotes past it
	}
	return v
}

// pauseOutcome ends the run at a pause that needs a person, if --on-pause says so.
func pauseOutcome(f facts, a rule.Activity) rule.Outcome {
	kind, mode := currentPause(f.r).kind, f.OnPause
	switch {
	case a.State != result.StatePaused:
	case kind == inconclusive && mode != judge.PauseWait && !f.Options.WarnUnverified,
		mode.Ends() && (kind == inconclusive || kind == onHold || kind == manual && !wantsToLeave(f)):
		return rule.Outcome{Verdict: a.AtTimeout}
	case kind == inconclusive:
		return rule.Outcome{Warnings: []rule.Warning{{Reason: result.AnalysisInconclusive, Subject: "paused", Message: a.AtTimeout.Message}}}
	}
	return rule.Outcome{}
}

func pauseLength(r *model.Rollout) time.Duration {
	if b := r.BlueGreen; b != nil {
		return time.Duration(b.PauseSeconds) * time.Second
	}
	return time.Duration(r.Step().Seconds) * time.Second
}

func pausedFor(f facts) time.Duration {
	if ago, known := f.Now.Ago(currentPause(f.r).Since); known {
		return ago
	}
	return f.timers.pause.Age()
}

// pauseOverdueIn returns the wait until a timed pause is overdue; Never in any other state.
func pauseOverdueIn(f facts) time.Duration {
	if currentPause(f.r).kind != timed {
		return clock.Never
	}
	return pauseLength(f.r) + overdueSlack - pausedFor(f)
}
