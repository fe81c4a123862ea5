package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// conclude fixes the verdict. Nothing that happens afterwards can change it.
func (j *Judge) conclude(e *ending) {
	j.verdict = e
	s := &j.story
	s.total = j.clock.now
	if e.reason.Verdict() == result.Passed || e.reason == result.PauseReached {
		j.warnOfPass(e)
	}
	if verdict := e.reason.Verdict(); len(e.evidence) == 0 && (verdict == result.Superseded || verdict == result.Timeout || recoverable(e.reason)) {
		e.with("Rollout", j.key.Name, j.lastStatus())
	}
	if j.pin != nil && j.r != nil {
		s.analyses = j.analyses(e.deciding)
		kind, _ := j.pause()
		j.recovery = recovery{aborted: j.r.Status.Abort, stepIndex: j.r.Status.StepIndex, paused: kind == manual || kind == inconclusive}
	}
	if n := len(s.timeline); e.reason.Verdict() == result.Stalled && n > 0 && s.timeline[n-1].State == result.StateMoving {
		began := max(j.clock.now-j.clock.stall, s.timeline[n-1].At.Sub(j.opts.Start))
		j.moment(began, result.StateStalled, s.timeline[n-1].Step, "no progress from here on")
	}
	j.moment(j.clock.now, result.State(e.reason.Verdict()), s.step, e.message)
}

// lastStatus is the evidence when there is nothing more specific.
func (j *Judge) lastStatus() string {
	if j.r == nil {
		return "it does not exist"
	}
	return strings.TrimSuffix(fmt.Sprintf("revision %d is %s: %s", j.r.Revision, cmp.Or(j.r.Status.Phase, "without a status"), j.r.Status.Message), ": ")
}

// logsCollected asks for the logs that the evidence refers to, and reports
// whether they have come. They are read before an abort removes the pods.
func (j *Judge) logsCollected() bool {
	var refs []argo.LogRef
	for _, e := range j.verdict.evidence {
		if e.log != nil && j.opts.Logs {
			refs = append(refs, *e.log)
		}
	}
	switch {
	case len(refs) == 0:
		return true
	case j.in.Change.Op == argo.OpLogs:
		j.attachLogs(j.in.Change.Logs)
		return true
	case !j.story.logsAsked:
		j.story.logsAsked, j.out.Logs = true, refs
	}
	return false
}

func (j *Judge) attachLogs(logs []argo.Log) {
	for i := range j.verdict.evidence {
		e := &j.verdict.evidence[i]
		if e.log == nil || len(logs) == 0 {
			continue
		}
		e.log, e.Log = nil, logs[0].Lines
		if logs[0].Missing != "" {
			e.Message += result.NoLog + logs[0].Missing + ")"
		}
		logs = logs[1:]
	}
}

func (j *Judge) abandonLogs(why string) {
	if j.story.logsAsked {
		j.attachLogs(slices.Repeat([]argo.Log{{Missing: why}}, len(j.verdict.evidence)))
	}
}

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
		for _, each := range append([]*argo.Run{run}, j.children(run)...) {
			list = append(list, j.analysis(a, each))
		}
	}
	if at := slices.IndexFunc(list, func(a result.Analysis) bool { return a.Name == deciding }); at > 0 {
		first := list[at]
		list = slices.Insert(slices.Delete(list, at, at+1), 0, first)
	}
	return list
}

func (j *Judge) analysis(a attempt, run *argo.Run) result.Analysis {
	report := result.Analysis{Name: run.Name, Role: string(a.role), Outcome: j.outcome(a, run)}
	for _, m := range run.Metrics {
		outcome := phaseOutcome(m.Phase)
		ended := run.Terminated || run.Phase.Finished() || report.Outcome == result.OutcomeCutShort
		if interrupted := m.Latest().Interrupted; ended && !m.Complete() && !m.Phase.Bad() && (m.Phase != argo.Inconclusive || interrupted) {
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

func (j *Judge) outcome(a attempt, run *argo.Run) result.Outcome {
	finding := j.audit(a)
	switch {
	case finding != nil && finding.reason == result.AnalysisCutShort && finding.deciding == run.Name:
		return result.OutcomeCutShort
	case !run.CutShort():
		return phaseOutcome(run.Phase)
	case finding == nil && a.position == behind && (a.role == argo.RoleBackground || run != a.run):
		return result.OutcomeStopped
	}
	return result.OutcomeCutShort
}

func phaseOutcome(p argo.Phase) result.Outcome {
	return cmp.Or(map[argo.Phase]result.Outcome{
		argo.Successful: result.OutcomePassed, argo.Failed: result.OutcomeFailed,
		argo.Errored: result.OutcomeError, argo.Inconclusive: result.OutcomeInconclusive,
	}[p], result.OutcomeRunning)
}

// Result returns the outcome. Call it once a Decision is Done.
func (j *Judge) Result() result.Rollout {
	e, s := j.verdict, &j.story
	seconds := func(d time.Duration) int { return int(d.Round(time.Second) / time.Second) }
	r := result.Rollout{
		Namespace: j.key.Namespace, Name: j.key.Name,
		Verdict: e.reason.Verdict(), Reason: e.reason, Message: e.message, Next: j.next(),
		Step: s.step, Steps: s.steps, Weight: s.weight,
		Seconds:  result.Seconds{Total: seconds(s.total), Paused: seconds(s.paused), Analysis: seconds(s.analysis)},
		Analysis: s.analyses, Actions: s.actions, Warnings: s.warnings, Timeline: s.timeline,
	}
	if p := j.pin; p != nil {
		r.Revision, r.PodHash, r.Images = p.revision, p.hash, p.images
	}
	for _, found := range e.evidence {
		r.Evidence = append(r.Evidence, found.Evidence)
	}
	return r
}

func (j *Judge) next() string {
	next := j.verdict.reason.Next()
	if j.recovery.action > 0 {
		next = strings.TrimSuffix(next, ", or run again with --on-failure abort")
	}
	if j.r != nil && j.r.Status.Abort && recoverable(j.verdict.reason) && !strings.Contains(next, result.RetryAdvice) {
		next += "; then " + result.RetryAdvice
	}
	return strings.ReplaceAll(next, "NAME", j.key.Name+" -n "+j.key.Namespace)
}
