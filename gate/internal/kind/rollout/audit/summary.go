package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Summary continues the message of a pass with what became of the checks.
func (rep Report) Summary() string {
	checks, ran := rep.audit.checks, 0
	for _, c := range checks {
		if rep.tolerates(c.check, result.AnalysisSkipped, result.AnalysisCutShort) {
			return ", with analysis that did not finish"
		}
		if c.run != nil && runOutcome(rep, c, c.run) != result.OutcomeInconclusive {
			ran++
		}
	}
	switch {
	case len(checks) == 0:
		return ""
	case rep.in.Pin.First:
		return "; a first deploy runs no analysis"
	case rep.exempt():
		return "; this rollback may skip analysis"
	}
	return fmt.Sprintf(", with %d of %s verified", ran, result.Count(len(checks), "check"))
}

// PassWarnings tells of checks that count as passed, and show less than that suggests.
func (rep Report) PassWarnings() []rule.Warning {
	if !rep.applies() {
		return nil
	}
	var warnings []rule.Warning
	for _, c := range rep.audit.checks {
		warn := func(reason result.Reason, format string) {
			warnings = append(warnings, rule.Warning{Reason: reason, Subject: c.String(), Message: fmt.Sprintf(format, c)})
		}
		switch {
		case rep.tolerates(c.check, result.AnalysisSkipped, result.AnalysisCutShort):
		case c.run == nil && c.at == behind:
			warn(result.AnalysisNotFound, "no run of %s was found; it may have been pruned")
		case c.run != nil:
			if earlier := rep.audit.runs.newest(c.check, c.run.Name); c.run.EndedInconclusive() || earlier != nil && earlier.EndedInconclusive() {
				warn(result.AnalysisInconclusive, "%s was inconclusive, and somebody moved past it")
			}
			for _, run := range append(children(rep.in.Snapshot, c.run), c.run) {
				warnings = append(warnings, metricWarnings(run)...)
			}
		}
	}
	return warnings
}

func metricWarnings(run *model.Run) []rule.Warning {
	var warnings []rule.Warning
	for _, m := range run.Metrics {
		w := rule.Warning{Subject: fmt.Sprintf("metric %q of %s", m.Name, run.Name)}
		switch {
		case m.DryRun && (m.Phase.Bad() || m.Failed > 0):
			w.Reason, w.Message = result.DryRunFailed, fmt.Sprintf("dry-run %s failed%s", w.Subject, readings(m))
		case m.DryRun || run.EndedInconclusive():
			continue
		case goodMeasurements(m) <= 0:
			w.Reason, w.Message = result.NoGoodMeasurement, w.Subject+" has no good measurement"
		case m.Failed > 0:
			w.Reason, w.Message = result.FailuresTolerated, fmt.Sprintf("%s had %s, within its limit", w.Subject, result.Count(m.Failed, "failed measurement"))
		default:
			continue
		}
		warnings = append(warnings, w)
	}
	return warnings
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
