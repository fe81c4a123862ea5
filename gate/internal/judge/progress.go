package judge

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// marks are the high-water marks of one attempt. Only beating one is progress,
// so flapping pods and an autoscaler cannot put off a stall.
type marks struct {
	started           bool
	stage             int
	weight, available int
	// restedStage is one more than the last stage that reached its pause or its run.
	restedStage int
	// old and stale are low-water marks: pods of other revisions, and pods from before restartAt.
	old, stale int
	restartAt  time.Time
	// recoveries stands in for stale when pods cannot be read.
	recoveries    int
	wasFull       bool
	deadlineAbort bool
}

// activity is what the update is doing now.
type activity struct {
	state     result.State
	text      string
	clockRuns bool
	// atTimeout is the verdict if --timeout runs out here, when it is not TimedOut.
	atTimeout *ending
}

// stage numbers the milestones of an update.
func (j *Judge) stage() int {
	r := j.r
	stage := r.Status.StepIndex
	for _, reached := range []bool{
		r.BlueGreen != nil && (r.Status.Current[argo.RolePre].Phase == argo.Successful || r.Status.ActiveHash == j.pin.hash),
		r.BlueGreen != nil && r.Status.ActiveHash == j.pin.hash,
		r.Promoted(),
	} {
		if reached {
			stage++
		}
	}
	return stage
}

func (j *Judge) available() int {
	if rs := j.replicaSet(); rs != nil {
		return rs.Available
	}
	// The status counts old pods as available too, but this rises as new ones come up.
	return j.r.Status.Updated + j.r.Status.Available
}

func (j *Judge) trackProgress() {
	r, m, p := j.r, &j.marks, j.pin
	if r.Status.Abort {
		return
	}
	j.story.follow(r, j.appliedWeight())
	available, old := j.available(), j.oldPods(p.hash)
	moved := false
	if stage := j.stage(); !m.started || stage > m.stage {
		m.started, m.stage, m.available, m.old, moved = true, stage, available, old, true
		j.pods.movedOn(j.clock.seen)
	}
	if _, paused := r.Pause(argo.PauseStep, argo.PauseBlueGreen); (paused || j.blockingRun() != "") && m.restedStage <= m.stage {
		m.restedStage, moved = m.stage+1, true
	}
	stepsDone := r.Status.StepIndex >= len(r.Steps())
	moved = raise(&m.available, available) || moved
	moved = raise(&m.weight, j.appliedWeight()) || moved
	moved = stepsDone && lower(&m.old, old) || moved
	moved = j.trackRestart() || moved
	if moved {
		j.clock.stall = 0
		delete(j.clock.timers, deadlineExceeded)
	}
	if rs := j.replicaSet(); rs != nil {
		p.seenFull = !j.restarting() && (p.seenFull || rs.Available >= r.Replicas && r.Replicas > 0)
	}
}

func (j *Judge) trackRestart() bool {
	r, m := j.r, &j.marks
	if !j.restarting() {
		return false
	}
	j.pin.restarted = true
	stale, full := j.stalePods(), r.Status.Available >= r.Replicas
	recovered := full && !m.wasFull && m.recoveries < r.Replicas
	m.wasFull = full
	switch {
	case !m.restartAt.Equal(r.RestartAt):
		m.restartAt, m.stale, m.recoveries = r.RestartAt, -1, 0
		return true
	case j.s.Readable(argo.Pods) && m.stale < 0:
		m.stale = stale
	case j.s.Readable(argo.Pods):
		return lower(&m.stale, stale)
	case recovered:
		m.recoveries++
		return true
	}
	return false
}

func (j *Judge) stalePods() int {
	stale := 0
	for _, pod := range j.pinnedPods() {
		if pod.Created.Before(j.r.RestartAt) {
			stale++
		}
	}
	return stale
}

func raise(mark *int, value int) bool {
	beaten := value > *mark
	*mark = max(*mark, value)
	return beaten
}

func lower(mark *int, value int) bool {
	beaten := value < *mark
	*mark = min(*mark, value)
	return beaten
}

func (j *Judge) activity() activity {
	if j.r.Status.Abort && !j.r.Promoted() {
		return activity{state: result.StateWaiting, text: "aborted"}
	}
	if kind, p := j.pause(); kind != notPaused {
		return j.pauseActivity(kind, p)
	}
	if running := j.blockingRun(); running != "" {
		return activity{state: result.StateAnalysis, text: running + ", stall clock stopped"}
	}
	a := activity{state: result.StateMoving, text: j.describeMove(), clockRuns: true}
	if j.routingError() != nil {
		a.state = result.StateStalled
	}
	return a
}

// blockingRun describes the analysis, experiment or plugin step that the
// update waits for, or returns "".
func (j *Judge) blockingRun() string {
	r := j.r
	for _, a := range j.checks.attempts {
		ref, named := r.Status.Current[a.role]
		switch {
		case a.position != current || a.role == argo.RoleBackground:
		case a.run != nil && !a.run.Phase.Finished():
			return string(a.role) + describeMetrics(a.run)
		case a.run == nil && named && !ref.Phase.Finished():
			return string(a.role) + describeMetrics(&argo.Run{Role: a.role})
		}
	}
	if p, ok := j.plugin(); ok && p.Phase == argo.Running {
		return fmt.Sprintf("plugin %s running", p.Name)
	}
	return ""
}

func describeMetrics(run *argo.Run) string {
	text := " analysis running"
	if run.Role == argo.RoleExperiment {
		text = " running"
	}
	var readings []string
	for _, m := range run.Metrics {
		if list := values(m); len(list) > 0 && m.Wanted > 0 {
			readings = append(readings, fmt.Sprintf("%s %s (%d/%d)", m.Name, list[len(list)-1], m.Taken, m.Wanted))
		} else if len(list) > 0 {
			readings = append(readings, m.Name+" "+list[len(list)-1])
		}
	}
	if len(readings) > 0 {
		text += ": " + strings.Join(readings, ", ")
	}
	return text
}

// plugin returns the state of the current step, if that is a plugin.
func (j *Judge) plugin() (argo.Plugin, bool) {
	for _, p := range j.r.Status.Plugins {
		if p.Index == j.r.Status.StepIndex && j.r.Step().Kind == argo.StepPlugin {
			return p, true
		}
	}
	return argo.Plugin{}, false
}

func (j *Judge) describeMove() string {
	r := j.r
	var parts []string
	switch {
	case j.restarting():
		parts = append(parts, "restarting")
	case r.Promoted():
		parts = append(parts, "promoted")
	case r.BlueGreen != nil && r.Status.ActiveHash == j.pin.hash:
		parts = append(parts, "active Service switched")
	case r.Canary != nil:
		parts = append(parts, j.describeWeight())
	}
	if rs := j.replicaSet(); rs != nil {
		parts = append(parts, fmt.Sprintf("new pods %d/%d available", rs.Available, rs.Desired))
	} else {
		parts = append(parts, fmt.Sprintf("%d/%d pods updated", r.Status.Updated, r.Replicas))
	}
	if j.routingError() != nil {
		parts = append(parts, "traffic router refuses the change")
	} else if waiting := j.outstanding(); r.Promoted() && waiting != "" && !j.restarting() {
		parts = append(parts, waiting)
	}
	return strings.Join(parts, "  ")
}
