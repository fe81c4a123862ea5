package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// analyses lists the runs of the pinned update, the deciding one first.
func (j *Judge) analyses(deciding string) []result.Analysis {
	var list []result.Analysis
	for _, a := range j.checks.attempts {
		run := a.run
		// An abort resets the step index, so every check then looks as if it lay ahead.
		if newest := j.newest(a.check, ""); run == nil && newest != nil && !j.checks.void[newest.Name] && (j.r.Status.Abort || a.position == current) {
			run = newest
		}
		if other := j.checks.runs[deciding]; other != nil && other != run && other.Role == a.role && other.StepIndex == a.index {
			list = append(list, j.analysis(a, other))
		}
		if run == nil {
			if j.audit(a) != nil {
				list = append(list, result.Analysis{Name: strings.TrimPrefix(a.String(), "the "), Role: string(a.role), Outcome: result.OutcomeSkipped})
			}
			continue
		}
		for _, each := range append([]*model.Run{run}, j.children(run)...) {
			list = append(list, j.analysis(a, each))
		}
	}
	if at := slices.IndexFunc(list, func(a result.Analysis) bool { return a.Name == deciding }); at > 0 {
		first := list[at]
		list = slices.Insert(slices.Delete(list, at, at+1), 0, first)
	}
	return list
}

func (j *Judge) analysis(a attempt, run *model.Run) result.Analysis {
	report := result.Analysis{Name: run.Name, Role: string(a.role), Outcome: j.outcome(a, run)}
	for _, m := range run.Metrics {
		outcome := phaseOutcome(m.Phase)
		ended := run.Terminated || run.Phase.Finished() || report.Outcome == result.OutcomeCutShort
		if interrupted := m.Latest().Interrupted; ended && !m.Complete() && !m.Phase.Bad() && (m.Phase != model.Inconclusive || interrupted) {
			outcome = result.OutcomeCutShort
			if report.Outcome == result.OutcomeStopped {
				outcome = result.OutcomeStopped
			}
		}
		metric := result.Metric{Name: m.Name, Outcome: outcome, Condition: m.Condition, Values: values(m), DryRun: m.DryRun}
		if last := m.Latest(); !last.Interrupted {
			metric.Message = last.Message
		}
		report.Metrics = append(report.Metrics, metric)
	}
	rank := func(m result.Metric) int {
		if m.Outcome == report.Outcome && !m.DryRun {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(report.Metrics, func(a, b result.Metric) int { return rank(a) - rank(b) })
	return report
}

func (j *Judge) outcome(a attempt, run *model.Run) result.Outcome {
	finding := j.audit(a)
	switch {
	case finding != nil && finding.reason == result.AnalysisCutShort && finding.deciding == run.Name:
		return result.OutcomeCutShort
	case !run.CutShort():
		return phaseOutcome(run.Phase)
	case finding == nil && a.position == behind && (a.role == model.RoleBackground || run != a.run):
		return result.OutcomeStopped
	}
	return result.OutcomeCutShort
}

func phaseOutcome(p model.Phase) result.Outcome {
	return cmp.Or(map[model.Phase]result.Outcome{
		model.Successful: result.OutcomePassed, model.Failed: result.OutcomeFailed,
		model.Errored: result.OutcomeError, model.Inconclusive: result.OutcomeInconclusive,
	}[p], result.OutcomeRunning)
}

// readings describes a metric's last measurements, to follow its name.
func readings(m model.Metric) string {
	last := m.Latest()
	switch {
	case last.Phase == model.Errored:
		return fmt.Sprintf(" had %s from its provider: %s", count(m.Errors, "error"), last.Message)
	case last.Job != "":
		return fmt.Sprintf(" ran Job %s, which ended %s", last.Job, last.Phase)
	case m.Condition != "":
		return fmt.Sprintf(" measured %s against %s", strings.Join(values(m), ", "), m.Condition)
	}
	return " measured " + strings.Join(values(m), ", ")
}

func values(m model.Metric) []string {
	var list []string
	for _, taken := range m.Last {
		switch {
		case taken.Interrupted:
			list = append(list, "interrupted")
		case taken.Phase.Finished():
			list = append(list, cmp.Or(taken.Value, strings.ToLower(string(taken.Phase))))
		}
	}
	return list
}

func kindOf(run *model.Run) string {
	if run.Role == model.RoleExperiment {
		return "Experiment"
	}
	return "AnalysisRun"
}

func measured(m model.Metric) string {
	taken := m.Taken
	if m.Latest().Interrupted {
		taken--
	}
	if m.Wanted > 0 {
		return fmt.Sprintf("finished %d of %s", max(taken, 0), count(m.Wanted, "measurement"))
	}
	return "finished " + count(max(taken, 0), "measurement")
}
