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
	moment
	verdict  *rule.Verdict
	analyses []result.Analysis
	proofs   []result.Proof
	// evidence is the verdict's, and gains the logs when they come.
	evidence  []rule.Evidence
	logsAsked bool
	// calledOff is set if the verdict is the release's Ending.
	calledOff bool
}

// moment is what was true when the judge stopped judging.
type moment struct {
	seconds result.Seconds
	aborted bool
	// soaked is set if the soak had begun, and undoes is the revision that a recovery would take back.
	soaked bool
	undoes int
}

func (j *Judge) moment() moment {
	seconds := func(d time.Duration) int { return int(d.Round(time.Second) / time.Second) }
	p, _ := j.pin.Pin()
	return moment{
		seconds: result.Seconds{Total: seconds(j.now.Run), Paused: seconds(j.stall.paused), Analysis: seconds(j.stall.analysis)},
		aborted: j.subject != nil && j.subject.Aborted, soaked: j.soak.Running(), undoes: p.Revision,
	}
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

// conclude fixes the verdict. Nothing that happens afterwards can change it.
func (j *Judge) conclude(in Input, v *rule.Verdict) {
	proofs := slices.Clone(j.proofs)
	if shown := j.instruction.CheckProof; shown != "" && !j.instruction.Unchanged {
		proofs.Prove(result.ProofCommand, "%s", shown)
	}
	c := &conclusion{moment: j.moment(), verdict: v, proofs: checklist(proofs, v), evidence: slices.Clone(v.Evidence)}
	j.conclusion = c
	ending := j.instruction.Ending.Verdict
	c.calledOff = ending != nil && ending.Reason == v.Reason
	if len(c.evidence) == 0 && needsEvidence(v.Reason) {
		c.evidence = []rule.Evidence{statusOf(j.ref, j.subject)}
	}
	if look := j.look(in); look.Pin != nil && j.subject != nil && !j.instruction.Unchanged {
		c.analyses = j.workload.Analyses(look, v.Run)
	}
	if v.Reached != (rule.Position{}) {
		j.journal.Reach(v.Reached)
	}
	j.journal.Warn(v.Warnings...)
	j.journal.Close(j.now.Run, j.stall.clock.Lasted(), v)
}

func needsEvidence(reason result.Reason) bool {
	return recovery.Applies(reason) || slices.Contains([]result.Verdict{result.Superseded, result.Timeout, result.Unverified}, reason.Verdict())
}

// statusOf is the evidence when there is none better.
func statusOf(ref model.Ref, s *Subject) rule.Evidence {
	if s == nil {
		return rule.Finding(string(ref.Kind), ref.Name, "it does not exist")
	}
	return rule.Finding(string(ref.Kind), ref.Name, s.Status)
}

// situation returns what the advice depends on. r is nil if nothing was to be undone.
func situation(look Look, s *Subject, c *conclusion, r *recovery.Recovery) result.Situation {
	advice := result.Situation{Ref: look.Ref, Revision: c.undoes, ThroughArgoCD: look.Options.NoKubeconfig, Own: c.verdict.Next}
	p := look.Pin
	if p == nil || s == nil {
		return advice
	}
	if p.Previous.Hash != p.Hash {
		advice.Previous = p.Previous.Revision
	}
	unfinished, undoable := s.Abortable && !s.Promoted, !p.First && s.Irreversible == "" && s.Revision == p.Revision
	advice.CanAbort, advice.CanRollBack = undoable && unfinished && r == nil, undoable && !unfinished
	advice.Aborted = unfinished && s.Aborted && recovery.Applies(c.verdict.Reason) && !look.Options.Command.Undoes()
	if r != nil {
		progress, last := r.Progress(), r.Last()
		advice.CanRollBack = advice.CanRollBack && progress.Asked == recovery.Abort
		advice.RolledBack = last.Confirmed && last.Action == recovery.Rollback
		advice.HalfRolledBack, advice.NeedsTarget = last.Abandoned && (progress.Verb == model.Restore || progress.Restored != ""), last.NeedsTarget
	}
	return advice
}

// Result returns the outcome. Call it once a Decision is Done.
func (j *Judge) Result() result.Rollout {
	c, s := j.conclusion, j.subject
	p, pinned := j.pin.Pin()
	look := Look{Ref: j.ref, Options: j.opts}
	if pinned {
		look.Pin = &p
	}
	r := result.Rollout{
		Kind: j.ref.Kind, Namespace: j.ref.Namespace, Name: j.ref.Name, Verdict: c.verdict.Reason.Verdict(), Reason: c.verdict.Reason, Message: c.verdict.Message,
		Revision: c.undoes, PodHash: p.Hash, Images: p.Images, Seconds: c.seconds, Analysis: c.analyses, Proofs: c.proofs,
		Situation: situation(look, s, c, j.recovery), CalledOff: c.calledOff,
	}
	r.Next = r.Reason.Advise(r.Situation)
	r.Bystander = r.Reason.Bystander() || p.StableAtStart && (j.instruction.Delivered.ByCommand || !j.instruction.Expect.Named())
	delivered := j.instruction.Delivered
	passedBy := delivered.ByCommand && !delivered.Running && !delivered.Changed
	r.Untouched = r.Reason == result.Unchanged || r.Reason == result.LeftAlone || (c.calledOff && (passedBy || j.instruction.Unchanged))
	if p.Revision != c.undoes { // what was pinned is the gate's own restore
		r.PodHash, r.Images = "", nil
	} else if p.Previous.Hash != p.Hash {
		r.PreviousRevision = p.Previous.Revision
	}
	if j.opts.Command.Undoes() {
		r.Proofs = nil // these commands do not judge the update
	}
	j.journal.Fill(&r)
	for _, found := range c.evidence {
		r.Evidence = append(r.Evidence, found.Evidence)
	}
	return r
}

// Serving says what the workload is serving in that snapshot. It is "" for a Job, and for a workload that was never read.
func (j *Judge) Serving(s *model.Snapshot) string {
	server, keepsRunning := j.workload.(Server)
	switch {
	case !keepsRunning || j.looks == 0 && j.subject == nil:
		return ""
	case j.workload.Describe(s) == nil:
		return "nothing, since it does not exist now"
	}
	return server.Serving(s)
}
