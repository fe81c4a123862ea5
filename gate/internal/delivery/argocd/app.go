// Package argocd judges an Argo CD app: whether the expected commit was synced in
// full, and whether its hooks passed. It leaves the health of workloads to their
// own judges, and ignores Argo CD's.
//
// As in package judge, a look updates the state, hears rules that change
// nothing, and then acts.
package argocd

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/journal"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Input is the state of the world.
type Input struct {
	Now    time.Duration
	Blind  bool
	Change model.Change
	// ExpectedBy is when the wait for the sync to begin ends.
	ExpectedBy time.Duration
	// EndsAtPause is set if the run is not to wait for a person.
	EndsAtPause bool
	// NamesImage is set if --image says which update is meant.
	NamesImage bool
	// RunUntouched is set until the commit is seen to change something in some app of the run.
	RunUntouched bool
	Workloads
}

// Workloads is how the app's workloads stand.
type Workloads struct {
	// Busy is set while one is being followed. The app's own deadlines then do not run.
	Busy bool
	// Unmet is set while one lacks the update that a flag such as --image names.
	Unmet bool
	// Unfinished names one that has its verdict and is not complete, or is "".
	Unfinished string
}

// Judge follows one app.
type Judge struct {
	target  model.Target
	opts    judge.Options
	journal *journal.Journal

	now     clock.Time
	blind   bool
	app     *model.App
	commits commitOrder
	owners  []model.AppOwner
	parent  *pendingParent
	// awaitsOwner is set while an owner that cannot be followed is given time to change the app.
	awaitsOwner bool
	timers      timers
	proofs      rule.Proofs
	// confirming is the verdict that the read under way is for.
	confirming result.Reason

	verdict  *rule.Verdict
	evidence []rule.Evidence
	done     bool
}

// New returns a Judge that has seen nothing.
func New(target model.Target, opts judge.Options) *Judge {
	return &Judge{target: target, opts: opts, journal: journal.New(opts.Start)}
}

// successor returns a Judge for the app's next rendering.
func (j *Judge) successor() *Judge {
	next := New(j.target, j.opts)
	next.commits.reached = j.commits.reached
	if j.verdict == nil {
		next.journal, next.now, next.blind = j.journal, j.now, j.blind
	}
	return next
}

// Observe takes in a change to the app, to its workloads or to the time.
func (j *Judge) Observe(in Input) judge.Decision {
	d := judge.Decision{Wake: judge.Never}
	j.now, j.blind = j.now.Next(in.Now, time.Time{}, j.blind), in.Blind
	if in.Change.App != nil {
		j.app = j.commits.relate(in.Change.App)
		j.owners, j.parent = in.Change.Owners, nextPendingParent(j.parent, in.Change.Owners)
	}
	var confirmed result.Reason
	if in.Change.Op == model.OpRead {
		confirmed, j.confirming = j.confirming, ""
	}
	switch {
	case j.verdict != nil && in.Change.Op == model.OpLogs:
		rule.AttachLogs(j.evidence, in.Change.Logs)
		j.done = true
	case j.verdict == nil && j.app != nil && !in.Blind:
		j.act(&d, j.look(in), confirmed)
	}
	d.Lines, d.Done = j.journal.TakeLines(), j.done
	return d
}

func (j *Judge) look(in Input) standing {
	f := facts{
		App: j.app, Workloads: in.Workloads, owners: j.owners, commit: model.Commit{ID: j.target.Commit}, name: j.target.Name,
		headIsLater: j.commits.isKnownLater(j.app.Revision), opts: j.opts, now: in.Now,
		expectedBy: in.ExpectedBy, endsAtPause: in.EndsAtPause, namesImage: in.NamesImage, runUntouched: in.RunUntouched,
	}
	if j.parent != nil {
		f = j.parent.factsFor(f)
		j.parent.timers.update(j.now, f)
		f.timers = j.parent.timers
		return decideWhilePending(j.parent.AppOwner, f)
	}
	j.timers.update(j.now, f)
	f.timers, j.awaitsOwner = j.timers, f.awaitsOwner()
	return decide(f)
}

func (j *Judge) act(d *judge.Decision, s standing, confirmed result.Reason) {
	j.proofs = s.proofs
	j.journal.Warn(s.warnings...)
	wait := clock.Soonest(s.wake, j.opts.Timeout-j.now.Run)
	if s.activity.Text != "" {
		wait = clock.Soonest(wait, j.journal.Narrate(j.now, s.activity, 0))
	}
	// Once --timeout has run out, only a pass is worth the wait for a fresh read.
	switch late := j.opts.Timeout > 0 && j.now.Run >= j.opts.Timeout; {
	case s.verdict != nil && (s.verdict.Reason == confirmed || late && !s.verdict.Reason.Succeeds()):
		j.conclude(s.verdict)
		for _, e := range j.evidence {
			if e.LogRef != nil && j.opts.Logs {
				d.Logs = append(d.Logs, *e.LogRef)
			}
		}
		j.done = d.Logs == nil
		return
	case s.verdict != nil && j.confirming == "":
		// The app was read before its workloads, and so may be older than they are.
		j.confirming, d.Read = s.verdict.Reason, true
	}
	if wait != clock.Never {
		d.Wake = j.now.Run + wait
	}
}

func (j *Judge) conclude(v *rule.Verdict) {
	j.verdict, j.evidence = v, slices.Clone(v.Evidence)
	j.journal.Warn(v.Warnings...)
	j.journal.Close(j.now.Run, 0, v)
}

// Stop ends the run from outside. A verdict that was already reached stands.
func (j *Judge) Stop(now time.Duration, problem result.Problem) judge.Decision {
	if j.now.Run = now; j.verdict == nil {
		j.conclude(rule.End(problem.Reason, "%s", problem.Message))
	}
	j.done = true
	return judge.Decision{Lines: j.journal.TakeLines(), Done: true, Wake: judge.Never}
}

// Verdict returns the verdict, or nil if there is none yet. Its logs may still be on their way.
func (j *Judge) Verdict() *rule.Verdict { return j.verdict }

// Loaded reports whether the app has been read.
func (j *Judge) Loaded() bool { return j.app != nil }

// Committed returns when the expected commit was made, or the zero time.
func (j *Judge) Committed() time.Time { return cmp.Or(j.app, &model.App{}).Committed }

// CallsSynced reports whether Argo CD is done with the object, and finds it to be as the commit says.
func (j *Judge) CallsSynced(object model.Ref) bool {
	return j.app != nil && j.parent == nil && isSynced(j.app, object) && (wasWritten(j.app, object) || isAtRest(j.app))
}

// Awaited says why a workload of the app cannot be judged yet, or returns "".
func (j *Judge) Awaited(workload model.Ref) string {
	switch {
	case j.verdict != nil && j.verdict.Reason.Succeeds():
		return ""
	case j.parent != nil:
		return j.parent.String() + " has not applied the commit to its app yet"
	case j.awaitsOwner:
		return "the owner of its app may yet change it"
	case j.app != nil && applied(j.app, workload):
		return ""
	case j.target.Commit == "":
		return "Argo CD has not synced it yet"
	}
	return "Argo CD has not applied commit " + model.Commit{ID: j.target.Commit}.String() + " to it yet"
}

// Heartbeat describes the present state, for a log that has been quiet.
func (j *Judge) Heartbeat() result.Line {
	line := j.journal.ProgressLine()
	line.Text = cmp.Or(line.Text, "waiting for Argo CD")
	return line
}

// Result returns the outcome. Call it once a Decision is Done.
func (j *Judge) Result() result.Rollout {
	v, ref := j.verdict, j.target.Ref
	var proofs rule.Proofs
	if name := disproves[v.Reason]; name != "" {
		proofs.Disprove(name, "", v)
	}
	r := result.Rollout{
		Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Verdict: v.Reason.Verdict(), Reason: v.Reason, Message: v.Message,
		Next: cmp.Or(v.Next, v.Reason.Next()), Proofs: append(proofs, j.proofs...).Checklist(),
		Seconds: result.Seconds{Total: int(j.now.Run.Round(time.Second) / time.Second)},
	}
	j.journal.Fill(&r)
	for _, found := range j.evidence {
		r.Evidence = append(r.Evidence, found.Evidence)
	}
	return r
}

var disproves = map[result.Reason]result.ProofName{
	result.NewerCommit: result.ProofIdentity, result.UpdateNotSynced: result.ProofIdentity, result.HookFailed: result.ProofChecks,
	result.ManifestError: result.ProofPromoted, result.SyncFailed: result.ProofPromoted, result.StillOutOfSync: result.ProofPromoted,
}
