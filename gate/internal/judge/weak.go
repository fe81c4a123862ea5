package judge

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// warnOfWeakChecks notes what a pass rests on that is less than it seems.
func (j *Judge) warnOfWeakChecks() {
	if j.waived() || !j.s.Readable(model.Runs) {
		return
	}
	for _, a := range j.checks.attempts {
		switch {
		case j.excused(a):
		case a.run == nil && a.position == behind:
			j.warn(result.AnalysisNotFound, a.String(), fmt.Sprintf("no run of %s was found; it may have been pruned", a))
		case a.run != nil:
			for _, run := range []*model.Run{a.run, j.newest(a.check, a.run.Name)} {
				if run != nil && run.Phase == model.Inconclusive && !run.Terminated {
					j.warn(result.AnalysisInconclusive, a.String(), fmt.Sprintf("%s was inconclusive, and somebody moved past it", a))
				}
			}
			for _, run := range append(j.children(a.run), a.run) {
				j.warnOfWeakMetrics(run)
			}
		}
	}
}

func (j *Judge) warnOfWeakMetrics(run *model.Run) {
	for _, m := range run.Metrics {
		subject := fmt.Sprintf("metric %q of %s", m.Name, run.Name)
		good := m.Good
		if last := m.Latest(); last.Interrupted && last.Phase == model.Successful {
			good--
		}
		switch {
		case m.DryRun && (m.Phase.Bad() || m.Failed > 0):
			j.warn(result.DryRunFailed, subject, fmt.Sprintf("dry-run %s failed%s", subject, readings(m)))
		case m.DryRun || run.Phase == model.Inconclusive && !run.Terminated:
		case good <= 0:
			j.warn(result.NoGoodMeasurement, subject, subject+" has no good measurement")
		case m.Failed > 0:
			j.warn(result.FailuresTolerated, subject, fmt.Sprintf("%s had %s, within its limit", subject, count(m.Failed, "failed measurement")))
		}
	}
}
