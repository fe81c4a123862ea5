package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// overdueSlack is how late a timed pause may end before the stall clock runs.
const overdueSlack = 5 * time.Second

type pauseKind int

const (
	notPaused pauseKind = iota
	onHold
	inconclusive
	timed
	manual
)

// pause returns the kind of pause that holds the update, strongest first.
func (j *Judge) pause() (pauseKind, model.Pause) {
	r := j.r
	p, atPause := r.Pause(model.PauseStep, model.PauseBlueGreen)
	if unsure, ok := r.Pause(model.PauseInconclusiveAnalysis, model.PauseInconclusiveExperiment); ok {
		return inconclusive, unsure
	}
	switch {
	case r.Held:
		return onHold, p
	case !atPause || r.Promoted():
		return notPaused, p
	case r.Step().Kind == model.StepManual, r.BlueGreen != nil && r.BlueGreen.Manual:
		return manual, p
	case r.Step().Kind == model.StepTimed, r.BlueGreen != nil:
		return timed, p
	}
	return notPaused, p
}

// pauseActivity describes a pause, and says whether the stall clock runs in it.
func (j *Judge) pauseActivity(kind pauseKind, p model.Pause) activity {
	a := activity{state: result.StatePaused}
	switch kind {
	case onHold:
		a.text = "on hold by spec.paused, stall clock stopped"
		a.atTimeout = end(result.OnHold, "somebody has set spec.paused%s", j.atStep()).with("Rollout", j.key.Name, "spec.paused is true")
	case inconclusive:
		a.text = "paused on an inconclusive result, stall clock stopped"
		a.atTimeout = j.inconclusive()
		if j.opts.WarnUnverified {
			a.atTimeout.reason = result.AwaitingPromotion
		}
	case timed:
		length := j.pauseLength()
		a.text = fmt.Sprintf("paused for %s, stall clock stopped", result.Duration(length))
		if j.clock.due(length + overdueSlack - j.pausedFor(p)) {
			a = activity{state: result.StateStalled, text: fmt.Sprintf("the pause of %s is overdue", result.Duration(length)), clockRuns: true}
		}
	case manual:
		a.text = "paused until promoted, stall clock stopped"
		a.atTimeout = end(result.AwaitingPromotion, "the update is waiting to be promoted%s", j.atStep()).with("Rollout", j.key.Name, "paused: "+string(p.Reason))
		if blocker := j.blocker(); blocker != "" && j.wantsToLeave() {
			a = activity{state: result.StateMoving, text: "paused, and not ready to go on: " + blocker, clockRuns: true}
		}
	}
	return a
}

func (j *Judge) pauseLength() time.Duration {
	if b := j.r.BlueGreen; b != nil {
		return time.Duration(b.PauseSeconds) * time.Second
	}
	return time.Duration(j.r.Step().Seconds) * time.Second
}

func (j *Judge) pausedFor(p model.Pause) time.Duration {
	watched := j.clock.age(fmt.Sprint("pause ", j.r.Status.StepIndex, p.Since))
	if ago, known := j.ago(p.Since); known {
		return ago
	}
	return watched
}

func (j *Judge) inconclusive() *ending {
	for _, a := range j.checks.attempts {
		run := j.newest(a.check, "")
		if run != nil && a.role == model.RoleExperiment && !run.Phase.Finished() {
			run = j.newest(a.check, run.Name) // the controller has started it again
		}
		if a.position != current || run == nil || run.Phase != model.Inconclusive {
			continue
		}
		for _, child := range j.children(run) {
			if child.Phase == model.Inconclusive && !child.Terminated {
				run = child
			}
		}
		return j.runEnding(result.AnalysisInconclusive, run, "%s is inconclusive", a)
	}
	return end(result.AnalysisInconclusive, "the update is paused on an inconclusive result%s", j.atStep()).with("Rollout", j.key.Name, j.r.Status.Message)
}

// paused rules on a pause that needs a person.
func (j *Judge) paused() *ending {
	kind, p := j.pause()
	mode := j.opts.OnPause
	leaves := mode.ends()
	switch {
	case kind == inconclusive && mode != PauseWait && !j.opts.WarnUnverified, (kind == inconclusive || kind == onHold) && leaves:
		return j.doing.atTimeout
	case kind == inconclusive:
		j.warn(result.AnalysisInconclusive, "paused", j.doing.atTimeout.message)
		return nil
	case kind != manual:
		return nil
	case !j.wantsToLeave() && leaves:
		return j.doing.atTimeout
	case !j.wantsToLeave():
		return nil
	case j.promotion.refusal != "" && !j.targetReached():
		j.promote(p)
		return nil
	case j.blocker() != "":
		return nil
	case j.targetReached():
		return end(result.TargetReached, "the target %s is reached: revision %d is paused%s with weight %d", j.opts.Until, j.pin.revision, j.atStep(), j.wantedWeight())
	case mode == PausePass:
		return end(result.PauseReached, "revision %d is paused%s, with its pods available and its checks clean so far", j.pin.revision, j.atStep())
	}
	j.promote(p)
	return nil
}

// wantsToLeave reports whether the gate would pass or promote at this manual pause.
func (j *Judge) wantsToLeave() bool {
	mode := j.opts.OnPause
	return j.targetReached() || mode == PausePromote || mode == PausePass && !j.opts.Until.set()
}

func (j *Judge) targetReached() bool {
	u := j.opts.Until
	return u.set() && j.r.Status.StepIndex+1 >= u.Step && j.wantedWeight() >= u.Weight
}

func (j *Judge) targetOutOfRange() *ending {
	u, c := j.opts.Until, j.r.Canary
	switch {
	case !u.set():
		return nil
	case c == nil:
		return end(result.TargetOutOfRange, "--until %s needs a canary, and this Rollout is blue-green", u)
	case u.Step > len(c.Steps):
		return end(result.TargetOutOfRange, "--until %s is out of range: the canary has %s", u, count(len(c.Steps), "step"))
	case u.Weight > c.MaxWeight:
		return end(result.TargetOutOfRange, "--until %s is out of range: the full weight is %d", u, c.MaxWeight)
	}
	return nil
}

// blocker says why a manual pause may be neither passed nor promoted, or "".
func (j *Judge) blocker() string {
	if blocker := j.unready(); blocker != "" {
		return blocker
	}
	if j.promotion.refusal != "" {
		return "the promotion failed: " + j.promotion.refusal
	}
	return ""
}

func (j *Judge) unready() string {
	r, rs := j.r, j.replicaSet()
	switch {
	case j.specProblem() != nil:
		return j.specProblem().message
	case j.routingError() != nil:
		return "the traffic router reports an error"
	case j.unobserved() != "":
		return j.unobserved()
	case rs != nil && rs.Available < rs.Desired:
		return fmt.Sprintf("new pods %d/%d available", rs.Available, rs.Desired)
	case rs == nil && (j.s.Readable(model.ReplicaSets) || r.Status.Available < max(r.Replicas, r.Status.Pods)):
		return "not all pods are available"
	case j.pods.allCrashing():
		return "the new pods have been crashing"
	case j.weightPending():
		return j.describeWeight()
	}
	// Background analysis runs until the end, so it blocks only by its result.
	for _, a := range j.checks.attempts {
		ref := r.Status.Current[a.role]
		if a.run != nil {
			ref.Phase = a.run.Phase
		}
		if a.position == current && (ref.Phase.Bad() || ref.Phase == model.Inconclusive || a.role == model.RolePre && ref.Phase != model.Successful) {
			return fmt.Sprintf("%s has not passed", a)
		}
	}
	return j.auditPending()
}
