// Package rollout is what the gate knows about Argo Rollouts: what to read, how
// to tell a fresh status from a stale one, and how an update stands in its
// steps, pauses, routing and analysis.
//
// Follower owns the state, and only Verify and Track change it.
// The rules are functions of one value, facts, and change nothing.
package rollout

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/audit"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/routing"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Follower follows one Rollout. It implements judge.KindRules.
type Follower struct {
	freshness freshness
	audit     audit.Audit
	history   history
	others    otherPods
	timers    timers
	reminder
}

// New returns a Follower that has seen nothing.
func New() judge.KindRules { return &Follower{} }

// timers measure how long the controller has left something undone.
type timers struct {
	invalidSpec, unacknowledgedAbort clock.Timer
	// unexplainedPromotion runs while the event that says how the update was promoted is missing.
	unexplainedPromotion clock.Timer
	// pause measures a pause when the API server's clock is unknown.
	pause clock.TimerFor[pauseID]
}

// facts is all that a rule may go by.
type facts struct {
	judge.Look
	r *model.Rollout
	// rs is the pinned update's ReplicaSet, or nil if there is no pin or it cannot be seen.
	rs      *model.ReplicaSet
	traffic routing.Traffic
	// checks must not be asked before there is a pin.
	checks  audit.Report
	history history
	others  otherPodsReport
	timers  timers
}

func (w *Follower) facts(look judge.Look) facts {
	f := facts{Look: look, r: look.Snapshot.Rollout(), history: w.history, others: w.others.otherPodsReport, timers: w.timers, traffic: routing.Of(look.Snapshot, look.Now, "")}
	if p := look.Pin; p != nil {
		f.rs, f.traffic, f.checks = look.Snapshot.ReplicaSet(p.Hash), routing.Of(look.Snapshot, look.Now, p.Hash), w.audit.Report(auditInput(look))
	}
	return f
}

func auditInput(look judge.Look) audit.Input {
	return audit.Input{
		Now: look.Now, Snapshot: look.Snapshot, Pin: *look.Pin, Confirmed: look.Confirmed, Tolerant: look.Options.WarnUnverified,
		Rerun:     look.Delivered.ByCommand && !look.Delivered.Changed && look.Pin.StableAtStart,
		Shortfall: routing.Of(look.Snapshot, look.Now, look.Pin.Hash).Shortfall(),
	}
}

// Describe says which update the Rollout holds now.
func (*Follower) Describe(s *model.Snapshot) *judge.Subject { return describe(s) }

// Access rules on what the gate may not read.
func (*Follower) Access(look judge.Look) rule.Outcome { return missingAccess(look) }

// Verify says whether the status describes the present template.
func (w *Follower) Verify(look judge.Look, needed bool) judge.Freshness {
	r := look.Snapshot.Rollout()
	if look.Pin == nil && w.audit.Attempt() > 0 {
		// A stamp has replaced the update that was pinned, and its revision goes through every step again.
		w.audit, w.history, w.others, w.timers = audit.Audit{}, history{}, otherPods{}, timers{}
	}
	if look.Pin == nil {
		w.audit.NoteFullPromotion(r)
	}
	w.timers.invalidSpec.Update(look.Now, !look.Unmet && r.Status.Conditions.Get(model.InvalidSpec).True)
	return w.freshness.update(look, needed)
}

// Track takes in a look at the pinned update.
func (w *Follower) Track(look judge.Look) judge.Progress {
	r := look.Snapshot.Rollout()
	if checkTarget(look, r).Decisive() {
		return judge.Progress{}
	}
	w.audit.Update(auditInput(look))
	restartMoved := w.history.update(w.facts(look), w.audit.Attempt())

	f := w.facts(look)
	w.others.update(f)
	pause := currentPause(r)
	w.timers.pause.Update(look.Now, pause.kind == timed, pause.id)
	w.timers.unacknowledgedAbort.Update(look.Now, r.Status.Abort && !r.Promoted() && r.Status.AbortedAt.IsZero())
	w.timers.unexplainedPromotion.Update(look.Now, f.checks.Unexplained(!look.Options.OldRecording))
	return progress(f, restartMoved)
}

// Assess says how the update stands.
func (w *Follower) Assess(look judge.Look) judge.Standing {
	if look.Pin == nil {
		return unpinnedStanding(w.facts(look))
	}
	return standing(w.facts(look))
}

// Analyses lists the checks of the pinned update for the report.
func (w *Follower) Analyses(look judge.Look, first string) []result.Analysis {
	return w.facts(look).checks.Analyses(first)
}

// History lists the revisions that a rollback could restore.
func (*Follower) History(s *model.Snapshot) []recovery.Revision { return revisions(s) }

// Undo chooses the next step of --on-failure.
func (w *Follower) Undo(look judge.Look, done recovery.Progress) recovery.Step {
	return undo(w.facts(look), done)
}
