package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// arrival is what the last look has shown of a workload that others may be waiting for, and that may be waiting for others.
type arrival struct {
	// comingUp is set while a Job runs, or pods are coming up without a fault. until is the API server's time when that was last so.
	comingUp bool
	until    time.Time
	// troubled is set while some pod has a fault or is not ready.
	troubled bool
}

func (a *arrival) update(f facts, runsOnce bool) {
	activity := f.standing.Activity
	// A Job's stall clock stands still while it works. That of any other kind does so in a pause, an analysis or the soak.
	atWork := activity.State == result.StateMoving && (activity.ClockRuns || runsOnce)
	comingUp := f.look.Pin != nil && atWork && f.look.Pods.ComingUp()
	if comingUp || a.comingUp {
		a.until = f.look.Now.Server
	}
	a.comingUp, a.troubled = comingUp, f.look.Pods.Troubled()
}

// AsPrerequisite says how the workload stands for the others of its release, which may need it.
func (j *Judge) AsPrerequisite() pods.Prerequisite {
	if j.arrival.comingUp && !j.Decided() {
		return pods.Prerequisite{Ref: j.ref, Pending: true}
	}
	return pods.Prerequisite{Ref: j.ref, ArrivedAt: j.arrival.until}
}

// MayNeedAnother reports whether a change of Instruction.Prerequisite could change how the workload stands.
func (j *Judge) MayNeedAnother() bool { return j.arrival.troubled && !j.Decided() }

// excused stops the stall clock of an update whose pods may only be waiting for another workload.
func excused(a rule.Activity, health pods.Report) rule.Activity {
	if excuse := health.Excuse(); excuse != "" && a.ClockRuns {
		a.ClockRuns, a.Text = false, a.Text+"  "+excuse
	}
	return a
}
