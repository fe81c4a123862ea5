package judge

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// conclude fixes the verdict. Nothing that happens afterwards can change it.
func (j *Judge) conclude(e *ending) {
	j.verdict = e
	s := &j.story
	s.total = j.clock.now
	if e.reason.Succeeds() {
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
	abortable := j.r != nil && (j.pin == nil || !j.r.Promoted())
	if j.recovery.action > 0 || !abortable {
		next = strings.TrimSuffix(next, ", or run again with --on-failure abort")
	}
	if abortable && j.r.Status.Abort && recoverable(j.verdict.reason) && !strings.Contains(next, result.RetryAdvice) {
		next += "; then " + result.RetryAdvice
	}
	return strings.ReplaceAll(next, "NAME", j.key.Name+" -n "+j.key.Namespace)
}
