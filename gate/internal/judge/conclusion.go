package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// conclusion is the verdict, and what was true at its moment.
type conclusion struct {
	verdict  *rule.Verdict
	seconds  result.Seconds
	analyses []result.Analysis
	proofs   []result.Proof
	aborted  bool
	// evidence is the verdict's, and gains the logs when they come.
	evidence  []rule.Evidence
	logsAsked bool
}

// missingLogs lists the logs that the evidence refers to and does not hold yet.
// They are in the given namespace unless they name another.
func (c *conclusion) missingLogs(namespace string) []model.LogRef {
	var refs []model.LogRef
	for _, e := range c.evidence {
		if e.LogRef != nil {
			ref := *e.LogRef
			ref.Namespace = cmp.Or(ref.Namespace, namespace)
			refs = append(refs, ref)
		}
	}
	return refs
}

// attachLogs takes one log for each of missingLogs.
func (c *conclusion) attachLogs(logs []model.Log) {
	for i := range c.evidence {
		e := &c.evidence[i]
		if e.LogRef != nil && len(logs) > 0 {
			if e.Log = logs[0].Lines; logs[0].Missing != "" {
				e.Message += result.NoLog + logs[0].Missing + ")"
			}
			logs = logs[1:]
		}
		e.LogRef = nil
	}
}

// conclude fixes the verdict. Nothing that happens afterwards can change it.
func (j *Judge) conclude(in Input, v *rule.Verdict) {
	seconds := func(d time.Duration) int { return int(d.Round(time.Second) / time.Second) }
	c := &conclusion{
		verdict: v, proofs: checklist(j.proofs, v), evidence: slices.Clone(v.Evidence), aborted: j.subject != nil && j.subject.Aborted,
		seconds: result.Seconds{Total: seconds(j.now.Run), Paused: seconds(j.stall.paused), Analysis: seconds(j.stall.analysis)},
	}
	if kind := v.Reason.Verdict(); len(c.evidence) == 0 && (kind == result.Superseded || kind == result.Timeout || kind == result.Unverified || recovery.Applies(v.Reason)) {
		status := "it does not exist"
		if j.subject != nil {
			status = j.subject.Status
		}
		c.evidence = []rule.Evidence{rule.Finding(string(j.ref.Kind), j.ref.Name, status)}
	}
	if look := j.look(in); look.Pin != nil && j.subject != nil {
		c.analyses = j.workload.Analyses(look, v.Run)
	}
	if v.Reached != (rule.Position{}) {
		j.journal.Reach(v.Reached)
	}
	j.journal.Warn(v.Warnings...)
	j.journal.Close(j.now.Run, j.stall.clock.Lasted(), v)
	j.conclusion = c
}

// Result returns the outcome. Call it once a Decision is Done.
func (j *Judge) Result() result.Rollout {
	c, s := j.conclusion, j.subject
	p, pinned := j.pin.Pin()
	unfinished := s != nil && s.Abortable && !(pinned && s.Promoted)
	r := result.Rollout{
		Kind: j.ref.Kind, Namespace: j.ref.Namespace, Name: j.ref.Name, Verdict: c.verdict.Reason.Verdict(), Reason: c.verdict.Reason, Message: c.verdict.Message,
		Revision: p.Revision, PodHash: p.Hash, Images: p.Images, Seconds: c.seconds, Analysis: c.analyses, Proofs: c.proofs,
		Next: cmp.Or(c.verdict.Next, c.verdict.Reason.Advise(result.Situation{
			Name: j.ref.Name, Namespace: j.ref.Namespace,
			CanAbort: unfinished && j.recovery == nil, Aborted: unfinished && s.Aborted && recovery.Applies(c.verdict.Reason),
		})),
	}
	if p.Previous.Hash != p.Hash {
		r.PreviousRevision = p.Previous.Revision
	}
	j.journal.Fill(&r)
	for _, found := range c.evidence {
		r.Evidence = append(r.Evidence, found.Evidence)
	}
	return r
}
