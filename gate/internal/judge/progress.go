package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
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

// stage numbers the milestones of an update.
func (j *Judge) stage() int {
	r := j.r
	stage := r.Status.StepIndex
	for _, reached := range []bool{
		r.BlueGreen != nil && (r.Status.Current[model.RolePre].Phase == model.Successful || r.Status.ActiveHash == j.pin.hash),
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
	if _, paused := r.Pause(model.PauseStep, model.PauseBlueGreen); (paused || j.blockingRun() != "") && m.restedStage <= m.stage {
		m.restedStage, moved = m.stage+1, true
	}
	stepsDone := r.Status.StepIndex >= len(r.Steps())
	moved = raise(&m.available, available) || moved
	moved = raise(&m.weight, j.appliedWeight()) || moved
	moved = stepsDone && lower(&m.old, old) || moved
	moved = j.trackRestart() || moved
	if moved {
		j.clock.stall = 0
		delete(j.clock.timers, model.ReasonDeadlineExceeded)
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
	case j.s.Readable(model.Pods) && m.stale < 0:
		m.stale = stale
	case j.s.Readable(model.Pods):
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
