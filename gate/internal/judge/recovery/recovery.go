// Package recovery takes an update back, for --on-failure and for the commands abort
// and rollback. It holds what is the same for every kind of workload: when nothing may
// be written, how writes are paced, and when to give up. The kind chooses each step.
package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// usualTime is how long an abort may take, and a rollback at the least.
	usualTime = time.Minute
	// leastTime is what a recovery gets even when --timeout has run out.
	leastTime = 10 * time.Second
	// retryDelay is the wait after a write that failed.
	retryDelay = 2 * time.Second
)

// Action is a way back to safety, spelt as in the result.
type Action string

// The actions.
const (
	Abort    Action = "abort"
	Rollback Action = "rollback"
)

// Applies reports whether --on-failure acts after a verdict with that reason.
// Evidence that cannot be had says nothing against an update, so NotProven is no ground to undo it.
func Applies(reason result.Reason) bool {
	return reason != result.NotProven && slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, reason.Verdict())
}

// Order is what is to be undone, and why.
type Order struct {
	Action Action
	Reason result.Reason
	// Revision is the one to take back, and To the one to restore if the user gave that.
	Revision, To int
	// Commanded is set for the commands abort and rollback. The user then knows what
	// they are undoing, even if it is the work of another person.
	Commanded bool
	// Named is set if the update may be undone even though it was stable before the gate came.
	Named bool
	// ByPerson is set if somebody's promote caused the verdict, and Aborted if the update was aborted by then.
	ByPerson, Aborted bool
}

// Progress is what has been done so far.
type Progress struct {
	// Asked is the action that the user allowed, and Reason that of the verdict.
	Asked  Action
	Reason result.Reason
	// Commanded is set for the commands abort and rollback, and not for --on-failure.
	Commanded bool
	// Verb is the write last sent. No resourceVersion up to VersionBefore shows that write.
	Verb          model.Verb
	VersionBefore uint64
	// Aborted is set once an abort, the gate's or another's, has been in place.
	Aborted bool
	// Restored is the digest of the template that the gate has put back, or "".
	Restored string
}

// Input is one look at the workload.
type Input struct {
	Kind model.Kind
	// Subject is nil if the workload is gone, or is another of the same name.
	Subject *pin.Subject
	// TemplateVersion is the resourceVersion of the object that holds the pod template.
	TemplateVersion uint64
	// Pin is nil if no update was pinned.
	Pin *pin.Pin
}

// Recovery is the state of --on-failure for one workload.
type Recovery struct {
	progress Progress
	order    Order
	began    clock.Time
	// restoredFrom is the generation on which the restore was sent.
	restoredFrom int64
	// unanswered is the digest of the template in a restore that got no answer, and so may have landed.
	unanswered string
	// restored is the template that the restore left, once it has been seen.
	restored model.Template
	// stamp is the digest of the failed update's template, if that was stamped after the verdict.
	stamp string
	// adopted is set if another run of the gate made the restore, and pushed once its full promotion is accepted.
	adopted, pushed bool
	refusal         string
	retryAt         time.Duration
	// settled is nil until the restored fields have been handed back.
	settled *model.Settlement
	// last is the latest step, with the fields that it left empty carried over.
	last Step
}

// Begin starts a recovery.
func Begin(now clock.Time, o Order) *Recovery {
	return &Recovery{
		progress: Progress{Asked: o.Action, Reason: o.Reason, Commanded: o.Commanded, Aborted: o.Aborted}, order: o, began: now,
		last: Step{Action: o.Action, WaitingFor: "the cluster to answer"},
	}
}

// Progress returns what has been done so far.
func (r *Recovery) Progress() Progress { return r.progress }

// SawAbort notes that the update is aborted, so that a retry by somebody else is not aborted again.
func (r *Recovery) SawAbort() { r.progress.Aborted = true }

// Adopt takes over a restore that this run has had no answer to. It knows its own by the template that
// it sent. It knows that of a run which was killed, or runs beside this one, by the gate's mark.
func (r *Recovery) Adopt(in Input) {
	s := in.Subject
	switch {
	case s == nil:
	case r.progress.Restored != "":
		r.followRestored(s)
	case r.stampedSinceVerdict(in):
		if r.stamp != s.Template.Digest {
			r.stamp, r.progress.Aborted = s.Template.Digest, false // a new revision clears an abort
		}
	case r.unanswered != "" && s.Template.Digest == r.unanswered && s.TemplateGeneration > r.restoredFrom:
		r.progress.Restored = r.unanswered
	case r.markedAsRestored(s) && s.Restores():
		r.progress.Restored, r.adopted = s.Template.Digest, true
	}
}

// followRestored keeps up with a reloader, which stamps the restored template if the configuration has gone back too.
func (r *Recovery) followRestored(s *pin.Subject) {
	switch t := s.Template; {
	case t.Digest == r.progress.Restored:
		r.restored = t
	case t.Unstamped == r.progress.Restored, t.Restamps(r.restored):
		r.restored, r.progress.Restored, r.adopted = t, t.Digest, false
	}
}

// stampedSinceVerdict reports whether the failed update has been restarted. It is still the release that must be taken back.
func (r *Recovery) stampedSinceVerdict(in Input) bool {
	return in.Pin != nil && !r.order.Commanded && !r.order.Named && in.Pin.StampedIn(in.Subject)
}

func (r *Recovery) markedAsRestored(s *pin.Subject) bool {
	return s != nil && r.order.Action == Rollback && r.progress.Restored == "" && s.Restoration.Of > 0 && s.Restoration.Of == r.order.Revision
}

// Guard returns the step to take if the kind must not be asked for one: the
// workload no longer holds the pinned update, or there is nothing to go back to.
func (r *Recovery) Guard(in Input) (Step, bool) {
	s, p := in.Subject, in.Pin
	switch {
	case r.refusal != "":
		return GiveUp("the write was refused: %s", r.refusal), true
	case s == nil:
		return GiveUp("nothing was changed: the %s is gone", in.Kind), true
	case p == nil:
		return GiveUp("nothing was changed: the controller never started on this update"), true
	case r.progress.Restored != "":
		return r.guardRestored(in)
	case !p.HeldBy(s) && !r.stampedSinceVerdict(in):
		if r.markedAsRestored(s) && r.restoreNotTakenUp(s, p) {
			return Restoring(), true
		}
		if r.progress.Verb == model.Restore {
			return overtaken("the template has changed, and it is not certain that this gate changed it"), true
		}
		return overtaken("a newer update has taken over, and was left untouched"), true
	case p.StableAtStart && !r.order.Named:
		return GiveUp("nothing was changed: revision %d was already stable when the gate started", p.Revision), true
	case r.order.ByPerson:
		return Overruled(), true
	case p.First && r.order.To == 0:
		return GiveUp("nothing was changed: a first deploy has no stable revision to go back to"), true
	}
	return Step{}, false
}

// restoreNotTakenUp reports whether the controller has yet to make a revision of the restored template.
// A Rollout's controller raises the revision in one write, and changes the pod hash in a later one.
func (r *Recovery) restoreNotTakenUp(s *pin.Subject, p *pin.Pin) bool {
	halfway := s.Revision == r.order.Revision+1 && s.Hash == p.Hash
	return s.Revision == r.order.Revision || halfway
}

// guardRestored waits until the watch shows the restored template, under a revision of its own.
func (r *Recovery) guardRestored(in Input) (Step, bool) {
	s := in.Subject
	shown := s.TemplateGeneration > r.restoredFrom
	replaced := shown && s.Template.Digest != r.progress.Restored
	markOutdated := r.adopted && !s.Restores()
	if replaced || markOutdated {
		return overtaken("the earlier template was restored, and then replaced by somebody else%s", s.Running()), true
	}
	return Restoring(), !shown || s.Revision <= r.order.Revision
}

// Take notes the step, but not its write: see Sent.
func (r *Recovery) Take(step Step) {
	step.Action, step.WaitingFor = cmp.Or(step.Action, r.last.Action), cmp.Or(step.WaitingFor, r.last.WaitingFor)
	r.last = step
}

// Wait returns how long it is until the next write may be made; 0 or less if it may now.
func (r *Recovery) Wait(now clock.Time) time.Duration { return r.retryAt - now.Run }

// Sent notes a write.
func (r *Recovery) Sent(w model.Write) {
	if w.Verb == model.Settle {
		return // it moves no pod and no traffic
	}
	r.progress.Verb, r.progress.VersionBefore = w.Verb, w.Version
	if w.Verb == model.Restore {
		r.restoredFrom = w.Guard.Generation
	}
}

// Answered takes in the API server's answer, and returns a line for the log, or "".
func (r *Recovery) Answered(now clock.Time, w model.Wrote) string {
	revision := r.order.Revision
	r.settled = cmp.Or(w.Settled, r.settled)
	switch {
	case w.Conflict:
	case w.Refused:
		r.refusal = w.Error
	case w.Error != "":
		r.retryAt, r.unanswered = now.Run+retryDelay, cmp.Or(w.Digest, r.unanswered)
	case w.Verb == model.Abort:
		r.SawAbort()
		if w.Version > 0 {
			r.progress.VersionBefore = w.Version - 1 // the status may have changed between the gate's read and its write
		}
		return fmt.Sprintf("aborting revision %d", revision)
	case w.Verb == model.PromoteFull:
		r.pushed = true
	case w.Verb == model.Restore:
		r.progress.Restored = cmp.Or(w.Digest, "unknown")
		return fmt.Sprintf("restoring the template that was stable before revision %d", revision)
	}
	return ""
}

// TimeLeft returns how long the recovery may still take. Restored pods get the
// workload's progress deadline to start. Time in which the cluster is out of
// reach does not count: --max-outage bounds that. timeout is that of the run, or 0.
func (r *Recovery) TimeLeft(now clock.Time, deadline, timeout time.Duration) time.Duration {
	allowed := usualTime
	if r.progress.Restored != "" || r.order.Commanded {
		allowed = max(usualTime, deadline)
	}
	left := allowed - (now.Sighted - r.began.Sighted)
	if timeout > 0 {
		left = min(left, max(timeout, r.began.Run+leastTime)-now.Run)
	}
	return left
}

// Expire ends a recovery whose time has run out.
func (r *Recovery) Expire(now clock.Time) {
	r.Abandon("gave up after " + result.Duration(now.Run-r.began.Run))
}

// Abandon ends a recovery that could not be confirmed.
func (r *Recovery) Abandon(why string) {
	r.Take(Step{Report: fmt.Sprintf("%s while waiting for %s", why, r.last.WaitingFor), Abandoned: true})
}

// BetweenWrites reports whether a restore has been sent, and no full promotion has followed it.
func (r *Recovery) BetweenWrites() bool {
	return (r.progress.Verb == model.Restore || r.progress.Restored != "") && !r.pushed && !r.Over()
}

// Last returns the latest step.
func (r *Recovery) Last() Step { return r.last }

// Over reports whether the recovery has ended.
func (r *Recovery) Over() bool { return r.last.Report != "" }

// WaitingFor says what the recovery waits for.
func (r *Recovery) WaitingFor() string { return r.last.WaitingFor }

// Action returns the recovery as the report shows it.
func (r *Recovery) Action() result.Action {
	return result.Action{Action: string(r.last.Action), Confirmed: r.last.Confirmed, Message: r.last.Report, Unfinished: r.last.Abandoned}
}
