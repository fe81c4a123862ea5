package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// PassWarnings tells of checks that are proven, and show less than that suggests.
func (rep Report) PassWarnings() []rule.Warning {
	var warnings []rule.Warning
	for _, c := range rep.audit.checks {
		if c.run == nil || rep.exempt() || rep.finding(c) != nil {
			continue
		}
		if earlier := rep.audit.runs.newest(c.check, c.run.Name); earlier != nil && earlier.EndedInconclusive() {
			warnings = append(warnings, rule.Warning{
				Reason: result.AnalysisInconclusive, Subject: c.String(), Message: fmt.Sprintf("%s was inconclusive, and somebody moved past it", c),
			})
		}
		for _, run := range append(children(rep.in.Snapshot, c.run), c.run) {
			warnings = append(warnings, metricWarnings(run)...)
		}
	}
	return warnings
}

func metricWarnings(run *model.Run) []rule.Warning {
	var warnings []rule.Warning
	for _, m := range run.Metrics {
		switch subject := metricSubject(run, m); {
		case m.DryRun && (m.Phase.Bad() || m.Failed > 0):
			warnings = append(warnings, rule.Warning{Reason: result.DryRunFailed, Subject: subject, Message: fmt.Sprintf("dry-run %s failed: it%s", subject, readings(m))})
		case !m.DryRun && !run.EndedInconclusive() && goodMeasurements(m) > 0 && m.Failed > 0:
			warnings = append(warnings, rule.Warning{
				Reason: result.FailuresTolerated, Subject: subject, Message: fmt.Sprintf("%s had %s, within its limit", subject, result.Count(m.Failed, "failed measurement")),
			})
		}
	}
	return warnings
}

func metricSubject(run *model.Run, m model.Metric) string {
	return fmt.Sprintf("metric %q of %s", m.Name, run.Name)
}

// goodMeasurements leaves out one that was interrupted, which the controller counts as a success.
func goodMeasurements(m model.Metric) int {
	if last := m.Latest(); last.Interrupted && last.Phase == model.Successful {
		return m.Good - 1
	}
	return m.Good
}

// Analyses lists the runs of the pinned update for the report, the named one first.
func (rep Report) Analyses(first string) []result.Analysis {
	var list []result.Analysis
	runs := rep.audit.runs
	for _, c := range rep.audit.checks {
		run := c.run
		// An abort resets the step index, so every check then looks as if it lay ahead.
		if newest := runs.newest(c.check, ""); run == nil && newest != nil && !runs.discarded[newest.Name] && (rep.r.Status.Abort || c.at == current) {
			run = newest
		}
		if other := runs.byName[first]; other != nil && other != run && checkOf(other) == c.check {
			list = append(list, analysis(rep, c, other))
		}
		if run == nil {
			if rep.finding(c) != nil {
				list = append(list, result.Analysis{Name: c.name(), Role: string(c.role), Outcome: result.OutcomeSkipped})
			}
			continue
		}
		for _, each := range append([]*model.Run{run}, children(rep.in.Snapshot, run)...) {
			list = append(list, analysis(rep, c, each))
		}
	}
	return toFront(list, func(a result.Analysis) bool { return a.Name == first })
}

func analysis(rep Report, c checkRun, run *model.Run) result.Analysis {
	a := result.Analysis{Name: run.Name, Role: string(c.role), Outcome: runOutcome(rep, c, run)}
	ended := run.Terminated || run.Phase.Finished() || a.Outcome == result.OutcomeCutShort
	for _, m := range run.Metrics {
		metric := result.Metric{Name: m.Name, Outcome: phaseOutcome(m.Phase), Condition: m.Condition, Values: values(m), DryRun: m.DryRun}
		last := m.Latest()
		if ended && !m.Complete() && !m.Phase.Bad() && (m.Phase != model.Inconclusive || last.Interrupted) {
			if metric.Outcome = result.OutcomeCutShort; a.Outcome == result.OutcomeStopped {
				metric.Outcome = result.OutcomeStopped
			}
		}
		if !last.Interrupted {
			metric.Message = last.Message
		}
		a.Metrics = append(a.Metrics, metric)
	}
	a.Metrics = toFront(a.Metrics, func(m result.Metric) bool { return m.Outcome == a.Outcome && !m.DryRun })
	return a
}

// toFront moves the entries that fit to the front, and keeps the order otherwise.
func toFront[T any](list []T, fits func(T) bool) []T {
	rest := slices.DeleteFunc(slices.Clone(list), fits)
	return append(slices.DeleteFunc(list, func(entry T) bool { return !fits(entry) }), rest...)
}

func runOutcome(rep Report, c checkRun, run *model.Run) result.Outcome {
	switch finding := rep.finding(c); {
	case finding != nil && finding.Reason == result.AnalysisCutShort && finding.Run == run.Name:
		return result.OutcomeCutShort
	case !run.CutShort():
		return phaseOutcome(run.Phase)
	case finding == nil && c.at == behind && (c.role == model.RoleBackground || run != c.run):
		return result.OutcomeStopped
	}
	return result.OutcomeCutShort
}

var phaseOutcomes = map[model.Phase]result.Outcome{
	model.Successful: result.OutcomePassed, model.Failed: result.OutcomeFailed,
	model.Errored: result.OutcomeError, model.Inconclusive: result.OutcomeInconclusive,
}

func phaseOutcome(p model.Phase) result.Outcome {
	return cmp.Or(phaseOutcomes[p], result.OutcomeRunning)
}
