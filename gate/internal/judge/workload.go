package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/promotion"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// KindRules is what a kind knows about one of its workloads. At each look the judge
// calls Describe, Access, Verify, Track and Assess in that order, Track only once an
// update is pinned. Only Verify and Track may change its state.
type KindRules interface {
	// Describe says which update the object holds now. It returns nil if the object does not exist.
	Describe(*model.Snapshot) *Subject
	// Access rules on what the gate may not read.
	Access(Look) rule.Outcome
	// Verify says whether the status describes the present template. It is
	// called at every look; needed is false if its answer will not be used.
	Verify(look Look, needed bool) Freshness
	// Track takes in a look at the pinned update.
	Track(Look) Progress
	// Assess says how the update stands. It is also called with no Pin, while
	// the expected template is there and the status is still stale.
	Assess(Look) Standing
	// Analyses lists the checks of the pinned update for the report, the named run first.
	Analyses(look Look, first string) []result.Analysis
	// History lists the revisions that a rollback could restore.
	History(*model.Snapshot) []recovery.Revision
	// Undo chooses the next step of --on-failure. The workload holds the pinned
	// update, or a later revision with the template that the gate restored.
	Undo(Look, recovery.Progress) recovery.Step
}

// Reminder is the KindRules of a workload whose controller can overlook a write.
type Reminder interface {
	// Wrote takes in the answer to one of the gate's writes.
	Wrote(model.Wrote)
	// Remind returns a write that makes the controller look again if one is due and mayWrite
	// is set, and otherwise the wait until one is. The subject is nil if the workload is gone.
	Remind(now clock.Time, s *Subject, mayWrite bool) (*model.Write, time.Duration)
}

// Server is the KindRules of a workload that keeps running.
type Server interface {
	// Serving says which revisions have pods that get traffic. The workload exists.
	Serving(*model.Snapshot) string
}

// Look is all that a kind gets to see at one moment. It must not change any of it.
type Look struct {
	Ref     model.Ref
	Options Options
	Instruction
	Now      clock.Time
	Snapshot *model.Snapshot
	// First is set for the first look of the run.
	First bool
	// Confirmed is the claim that this snapshot was freshly read for, if any.
	Confirmed rule.Claim
	// Unmet is set while the user's expectation does not hold.
	Unmet bool
	// Stale is the answer of Verify.
	Stale string
	// Pin is nil until an update is pinned.
	Pin *pin.Pin

	// The rest is for Assess.

	Pods pods.Report
	// StalledFor is the time on the stall clock.
	StalledFor time.Duration
	// PromotionFailure is the error of the gate's last promote at this pause, or "".
	PromotionFailure string
	// BeforeAbort is how the update last stood while it was not aborted.
	BeforeAbort StateBeforeAbort
}

// StateBeforeAbort is kept because an abort scales the new pods, and with them the evidence, away.
type StateBeforeAbort struct {
	State result.State
	Cause *rule.Verdict
}

// Subject is the update that a workload holds now.
type Subject struct {
	pin.Subject
	// TemplateVersion is the resourceVersion of the object that holds the pod template.
	TemplateVersion uint64
	// Status is the controller's own summary: the evidence when there is none better.
	Status string
	// Notes are findings that may explain why an expected update does not come.
	Notes []rule.Evidence
	// Strategy says how it is rolled out, such as "canary, 4 steps".
	Strategy string
	Steps    int
	// TimedPauses is the length of the timed pauses that lie ahead.
	TimedPauses time.Duration
	// GitOps names the tool that manages the template, if any.
	GitOps   string
	Deadline Deadline
	// CompletedAt is when the update that it holds was complete, or zero if it is not or the kind does not say.
	CompletedAt time.Time
	// Abortable is set for a kind whose updates can be aborted, and Aborted once this one is.
	Abortable, Aborted bool
	// Irreversible says why --on-failure can do nothing for this kind, and what a person should do.
	Irreversible string
	// FinishedAt is when a Job ended, well or badly; zero if it has not.
	FinishedAt time.Time
	// Health is zero for a kind that runs to an end.
	Health Health
	// RestartAt is when the pods were last asked to restart without a new template, or zero.
	RestartAt time.Time
}

// Deadline is the workload's own progress deadline.
type Deadline struct {
	Limit time.Duration
	// AbortSetting names the field that makes the controller abort the update when it passes; "" if the controller will not.
	AbortSetting string
	// Exceeded is set once the controller says that it has passed.
	Exceeded bool
}

// Freshness is the answer of Verify.
type Freshness struct {
	// Stale says why the status cannot be trusted to describe the template, or is "".
	Stale string
	// Wake is the wait until that changes by itself; 0 if it does not.
	Wake time.Duration
}

// Progress is what the judge's own parts need to know of the pinned update.
type Progress struct {
	// Marks is nil while the numbers mean nothing, as after an abort.
	Marks *clock.Marks
	// Pods are the update's own. PodsUnreadable says why they cannot be seen, or is "".
	Pods           *model.PodSet
	PodsUnreadable string
	Demand         pods.Demand
	Place          promotion.Place
}

// Standing is how the update stands. The judge hears its rules in this order:
// Faults, pods that cannot start, Goal, Pause, and the stall clock.
type Standing struct {
	Activity rule.Activity
	Position rule.Position
	// Warnings tell of faults that may yet heal.
	Warnings []rule.Warning
	// Faults rules on what is wrong with the update itself: an abort, a failed check, an invalid spec.
	Faults rule.Outcome
	// Goal is set when the update has come to where the gate would pass or promote it.
	Goal *Goal
	// Pause rules on a pause at which the run is to end.
	Pause rule.Outcome
	// StallCause is the verdict if the stall clock runs out. It must be set while Activity.ClockRuns is.
	StallCause *rule.Verdict
	// LikelyCause is a fault that the cluster itself reports, if there is one.
	LikelyCause *rule.Verdict
	// Troubles is all the evidence that there is against the update.
	Troubles []rule.Evidence
	// Wake is the wait until any of this changes by itself; 0 if it does not.
	Wake time.Duration
}

// Goal is a pass or a promotion that a kind proposes. Only the judge grants it.
type Goal struct {
	// One of Pass and Promote is set.
	Pass    *rule.Verdict
	Promote *model.Write
	// Proofs must have an entry for promoted and for pods. The judge adds identity.
	Proofs rule.Proofs
	// Soak is what --soak watches. Every Pass must have it, unless the workload is Transient.
	Soak *soak.Subject
	// LeftOut tells of pods that the proofs do not cover. It is among the warnings of any pass.
	LeftOut []rule.Warning
	// Settle is set if the proofs rest on the status alone, and so must hold for a while.
	Settle bool
}

// Completion returns the pass for an update that is stable. restarted says that
// its pods were replaced during the run, and detail continues the message.
func Completion(look Look, restarted bool, detail string) *rule.Verdict {
	p := look.Pin
	restarted = restarted || p.Restamps > 0
	pass := rule.End(result.AlreadyStable, "revision %d was already stable when the gate started%s", p.Revision, detail)
	if !p.StableAtStart || restarted || look.Expect.Any() {
		pass = rule.End(result.Completed, "revision %d is stable and available%s", p.Revision, detail)
	}
	if !restarted {
		pass.Warnings = notRestarted(look)
	}
	return pass
}
