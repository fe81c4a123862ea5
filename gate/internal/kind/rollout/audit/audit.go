// Package audit says whether each analysis and experiment that a Rollout
// declares was allowed to give its answer.
//
// The controller's word is not enough. An AnalysisRun that is terminated reads
// Successful even with no measurement at all, and there are many ways to move an
// update past a check. So the audit watches each version of the Rollout (this
// file and history.go), and a Report then looks at each run's metrics (findings.go).
package audit

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Input is one look at a Rollout whose update is pinned.
type Input struct {
	Now      clock.Time
	Snapshot *model.Snapshot
	Pin      pin.Pin
	// Confirmed is the claim that the snapshot was freshly read for, if any.
	Confirmed rule.Claim
	// Shortfall describes a weight that the steps have set and the router does not have, or is "".
	Shortfall string
	// Tolerant lets a check that did not finish go with a warning.
	Tolerant bool
	// Rerun is set if the update was over before the deploy command, which left its template alone.
	Rerun bool
}

func (in Input) rollout() *model.Rollout { return in.Snapshot.Rollout() }

func (in Input) position(c check) position { return c.position(in.rollout(), in.Pin.Hash) }

func (in Input) completion() events.Completion {
	return events.Of(in.Snapshot).Completion(in.Pin.Revision, in.Pin.Hash)
}

func (in Input) lastAbort() time.Time { return events.Of(in.Snapshot).LastAbort(in.Pin.Revision) }

// Audit is the memory of the pinned update's checks. The zero value is ready.
type Audit struct {
	runs runs
	// attempt counts the starts of the update. A retry or an edit of the steps starts it over.
	attempt   int
	stepHash  string
	stepIndex int
	history   map[check]history
	// checks are the declared checks, as they stood at the last Update.
	checks []checkRun

	// fullPromotion is set once promoteFull was seen. The controller clears that flag when it is done.
	fullPromotion bool
	// fullBeforePin is the update that was last seen with the flag before any was pinned.
	fullBeforePin update
	// pausedInconclusive is set once the controller has paused for a person to judge a run.
	pausedInconclusive bool
	// unfinished is set if the update was not promoted at the last look. sawPromotion is set
	// once the gate has seen it being promoted with no gap in the watch, and so could not have missed promoteFull.
	unfinished, sawPromotion bool
	// gap is set once a version of the Rollout, and so perhaps a retry, may have gone unseen.
	gap     bool
	version uint64

	exemption exemption
	// tolerated holds the findings that --on-unverified warn has let go.
	tolerated map[toleration]string
	// unanswered runs while the controller has not acted on the failed run that it names.
	unanswered clock.TimerFor[string]
}

type update struct {
	revision int
	hash     string
}

type toleration struct {
	check
	reason result.Reason
}

// NoteFullPromotion remembers a promote --full that comes before the update is pinned.
func (a *Audit) NoteFullPromotion(r *model.Rollout) {
	// The revision alone will not do: it rises before the controller clears the flag.
	if r.Status.PromoteFull {
		a.fullBeforePin = update{r.Revision, r.Status.Hash}
	}
}

// Attempt numbers the starts of the update, from 1.
func (a *Audit) Attempt() int { return a.attempt }

// Update takes in a look.
func (a *Audit) Update(in Input) {
	r, firstLook := in.rollout(), a.attempt == 0
	a.runs.remember(in)
	retried := !r.Status.Abort && (!r.Status.AbortedAt.IsZero() || r.Status.StepIndex < a.stepIndex)
	if firstLook || !r.Promoted() && (retried || r.Status.StepHash != a.stepHash) {
		a.attempt++
		a.history = map[check]history{}
		a.fullPromotion = a.fullBeforePin == update{in.Pin.Revision, in.Pin.Hash}
		a.runs.discardResults(in, firstLook)
	}
	a.runs.recheckDiscarded(in)
	a.gap = a.gap || !firstLook && r.Version != a.version && !in.Snapshot.Unbroken
	a.sawPromotion, a.unfinished = a.sawPromotion || a.unfinished && r.Promoted() && in.Snapshot.Unbroken, !r.Promoted()
	a.version, a.stepHash, a.stepIndex = r.Version, r.Status.StepHash, r.Status.StepIndex
	a.fullPromotion = a.fullPromotion || r.Status.PromoteFull
	a.exemption.update(in, len(a.runs.byName) > 0 || a.fullPromotion)
	if _, paused := r.Pause(model.PauseInconclusiveAnalysis); paused {
		a.pausedInconclusive = true
	}
	a.checks = nil
	notBefore := in.lastAbort()
	for _, c := range declared(r) {
		each := checkRun{check: c, at: in.position(c)}
		a.history[c] = a.nextHistory(in, each)
		each.run = a.countingRun(each, notBefore)
		if each.run != nil && c.isStep() && each.run.Created.After(notBefore) {
			notBefore = each.run.Created // a later step's run cannot be older than this one
		}
		a.history[c] = withTraffic(in, each, a.history[c])
		a.checks = append(a.checks, each)
	}
	a.tolerate(in)
	failed, found := a.Report(in).failedCheck()
	if found = found && failed.at != behind; !found {
		failed.run = &model.Run{}
	}
	a.unanswered.Update(in.Now, found, failed.run.Name)
}

// tolerate lets go of the finding that a fresh read has just confirmed.
func (a *Audit) tolerate(in Input) {
	if in.Confirmed.Topic != rule.ClaimUnchecked {
		return
	}
	if a.tolerated == nil {
		a.tolerated = map[toleration]string{}
	}
	for _, c := range a.checks {
		if v := a.Report(in).finding(c); v != nil && in.Confirmed.About == c.String() {
			a.tolerated[toleration{c.check, v.Reason}] = v.Message
		}
	}
}

// Report answers questions about the checks as of the last Update. It changes nothing.
type Report struct {
	// audit is a shallow copy: its maps and runs are only to be read.
	audit Audit
	in    Input
	r     *model.Rollout
}

// Report returns the audit's answers for that look.
func (a *Audit) Report(in Input) Report { return Report{*a, in, in.rollout()} }
