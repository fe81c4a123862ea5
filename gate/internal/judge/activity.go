package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// activity is what the update is doing now.
type activity struct {
	state     result.State
	text      string
	clockRuns bool
	// atTimeout is the verdict if --timeout runs out here, when it is not TimedOut.
	atTimeout *ending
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
		case a.position != current || a.role == model.RoleBackground || j.experimentOverdue(a.run):
		case a.run != nil && !a.run.Phase.Finished():
			return string(a.role) + describeMetrics(a.run)
		case a.run == nil && named && !ref.Phase.Finished():
			return string(a.role) + describeMetrics(&model.Run{Role: a.role})
		}
	}
	if p, ok := j.plugin(); ok && p.Phase == model.Running {
		return fmt.Sprintf("plugin %s running", p.Name)
	}
	return ""
}

// experimentOverdue reports an experiment that should have ended, since its required
// runs have passed. The controller leaves it running for good if another run had not finished.
func (j *Judge) experimentOverdue(run *model.Run) bool {
	if run == nil || len(run.Required) == 0 || run.Phase.Finished() {
		return false
	}
	passed := slices.DeleteFunc(j.children(run), func(child *model.Run) bool {
		return !slices.Contains(run.Required, child.Name) || child.Phase != model.Successful
	})
	return len(passed) == len(run.Required)
}

func describeMetrics(run *model.Run) string {
	text := " analysis running"
	if run.Role == model.RoleExperiment {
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
func (j *Judge) plugin() (model.Plugin, bool) {
	for _, p := range j.r.Status.Plugins {
		if p.Index == j.r.Status.StepIndex && j.r.Step().Kind == model.StepPlugin {
			return p, true
		}
	}
	return model.Plugin{}, false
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
