package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// clusterOf returns the name of the cluster that the run is about, or "".
func clusterOf(run result.Run) string {
	if len(run.Rollouts) == 0 {
		return ""
	}
	return run.Rollouts[0].Cluster
}

// apartFromSteps are the reasons of which the canary step says nothing.
var apartFromSteps = []result.Reason{result.Completed, result.DeployFailed, result.SoakFailed, result.Restored}

func headline(r result.Rollout) string {
	line := r.ID()
	if r.Revision > 0 {
		line += fmt.Sprint(" revision ", r.Revision)
	}
	if r.Step > 0 && !r.Reason.Bystander() && !slices.Contains(apartFromSteps, r.Reason) {
		line += fmt.Sprintf(" at step %d/%d", r.Step, r.Steps)
	}
	return line
}

// warningsToShow leaves out the warnings about a fault that went on to decide the
// verdict, since the cause says the same.
func warningsToShow(r result.Rollout) []result.Warning {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(w result.Warning) bool {
		return w.Reason == r.Reason && r.Verdict != result.Passed
	})
}

// evidenceToShow says a cause only once, even if it is its own evidence.
func evidenceToShow(r result.Rollout) []result.Evidence {
	var shown []result.Evidence
	for _, e := range r.Evidence {
		repeatsCause := e.Name != "" && strings.HasSuffix(r.Message, strings.TrimSuffix(e.Message, e.Remark))
		if repeatsCause {
			e.Message = "the same fault" + e.Remark
		}
		namesOnlyTheWorkload := e.Kind == string(r.Kind) && e.Name == r.Name && len(e.Log) == 0
		if !repeatsCause || !namesOnlyTheWorkload {
			shown = append(shown, e)
		}
	}
	return shown
}

// actionsToShow leaves aborts and rollbacks to the end of the report.
func actionsToShow(r result.Rollout) []result.Action {
	return slices.DeleteFunc(slices.Clone(r.Actions), result.Action.IsUndo)
}

func describeAlike(c cause) string {
	if len(c.alike) == 0 {
		return ""
	}
	return "the same for " + result.List(c.alike, mostNames)
}

func metricRole(a result.Analysis, m result.Metric) string {
	if m.DryRun {
		return a.Role + ", dry run"
	}
	return a.Role
}

func describeMetric(m result.Metric) string {
	text := string(m.Outcome)
	if len(m.Values) > 0 {
		text += ": " + strings.Join(m.Values, ", ")
	}
	if m.Condition != "" {
		text += "; wanted: " + m.Condition
	}
	if m.Message != "" {
		text += "; " + m.Message
	}
	return text
}

func describeEvidence(e result.Evidence) string {
	subject := strings.TrimSpace(e.Kind + " " + e.Name)
	if e.Count > 1 {
		subject += fmt.Sprintf(" and %d more", e.Count-1)
	}
	return subject + ": " + e.Message
}

func describeAction(a result.Action) string {
	if a.Confirmed {
		return fmt.Sprintf("%s, confirmed: %s", a.Action, a.Message)
	}
	return fmt.Sprintf("%s, not confirmed: %s", a.Action, a.Message)
}

func tableHeader(rollouts []result.Rollout) []string {
	noun := result.Noun(rollouts)
	return []string{"Verdict", strings.ToUpper(noun[:1]) + noun[1:], "Revision", "Step", "Weight", "Time", "Reason"}
}

func tableRow(r result.Rollout) []string {
	revision, step, weight := "-", "-", "-"
	if r.Kind == model.KindRollout {
		weight = strconv.Itoa(r.Weight)
	}
	if r.Revision > 0 {
		revision = strconv.Itoa(r.Revision)
	}
	if r.Step > 0 {
		step = fmt.Sprintf("%d/%d", r.Step, r.Steps)
	}
	return []string{string(r.Verdict), r.ID(), revision, step, weight, seconds(r.Seconds.Total), string(r.Reason)}
}

func seconds(n int) string { return result.Duration(time.Duration(n) * time.Second) }
