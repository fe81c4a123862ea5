package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/promotion"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// facts is the outcome of the first phase of a look: all that the rules go by.
type facts struct {
	look    Look
	subject *Subject
	access  rule.Outcome
	pin     pin.Status
	// newlyPinned is set at the look that pinned the update.
	newlyPinned bool
	// standing and place are zero if access or pin is decisive.
	standing Standing
	place    promotion.Place
	// proofs are those of the standing's goal, with the judge's own.
	proofs rule.Proofs
	// soaking is set once the soak has begun, and awaitsSoak while only the release keeps it from that.
	soaking, awaitsSoak bool
	// activity and troubles are the latest known, if need be from an earlier look.
	activity rule.Activity
	troubles []rule.Evidence
	stall    stallWatch
	settling clock.Timer
	wake     time.Duration
}

// present reports whether the workload exists, and is not being deleted.
func (f facts) present() bool { return f.subject != nil && !f.subject.Deleting }

// update lets each part take in the look, in the order in which they depend on each other.
func (j *Judge) update(in Input) facts {
	j.looks++
	j.followStamp()
	f := j.identify(in)
	if f.pin.Activity.State != "" {
		j.activity = f.pin.Activity
	}
	if !j.explainAbsence(&f) && !f.access.Decisive() && !f.pin.Decisive() {
		j.follow(&f)
	}
	j.arrival.update(f, j.RunsOnce())
	j.stall.watchController(j.now, f.look.Pin != nil && f.standing.Activity.ClockRuns && j.subject.Deadline.Exceeded)
	goal := f.standing.Goal
	j.settling.Update(j.now, goal != nil && goal.Settle && f.proofs.Outstanding() == "")
	f.activity, f.troubles, f.stall, f.settling = j.activity, j.troubles, j.stall, j.settling
	f.wake = clock.Soonest(f.wake, f.pin.Wake, f.look.Pods.Wake, f.standing.Wake, proofsWake(f.proofs))
	return f
}

// identify finds out which update the workload holds, and pins it if it is the expected one.
func (j *Judge) identify(in Input) facts {
	f := facts{look: j.look(in), subject: j.subject}
	sighting := pin.Input{
		Now: j.now, Nearby: in.Snapshot.Nearby, NoNamespace: in.Snapshot.NoNamespace,
		ExpectedBy: j.instruction.ExpectedBy, Before: j.instruction.Delivered.Before,
	}
	if j.subject != nil {
		sighting.Subject, sighting.Notes = &j.subject.Subject, j.subject.Notes
	}
	j.pin.Sight(j.now, sighting.Subject)
	if j.pin.Present(sighting.Subject) {
		if f.access = j.workload.Access(f.look); f.access.Decisive() {
			return f
		}
		if f.look.Pin == nil {
			sighting.Unmet, sighting.Hints = j.driver.unmet(j, f)
			f.look.Unmet = len(sighting.Unmet) > 0
			explainUnmet(f.look, &sighting)
		}
		freshness := j.workload.Verify(f.look, j.pin.NeedsFreshStatus(sighting))
		if f.look.Pin == nil && !f.look.Unmet && freshness.Stale == "" {
			freshness.Stale = j.driver.holdPin(f)
		}
		sighting.Stale, f.look.Stale, f.wake = freshness.Stale, freshness.Stale, freshness.Wake
		j.pin.Update(sighting)
	}
	if p, pinned := j.pin.Pin(); pinned {
		f.newlyPinned, f.look.Pin = f.look.Pin == nil, &p
	}
	if f.newlyPinned {
		j.stall.restart()
	}
	f.pin = j.pin.Status(sighting)
	return f
}

// follow tracks the update, if one is pinned, and asks the kind how it stands.
func (j *Judge) follow(f *facts) {
	if f.look.Pin != nil {
		progress := j.workload.Track(f.look)
		if f.look.Excused != nil {
			progress.Pods = progress.Pods.Where(f.look.Excused)
		}
		newStage := progress.Marks != nil && j.stall.progress(j.now, *progress.Marks)
		f.look.Pods = j.pods.Update(podsInput(*f, progress, newStage))
		f.place = progress.Place
		if !j.requests.writing {
			j.promoter.Update(j.now, f.place, j.instruction.Writes.Withheld == InReplay)
		}
	}
	f.look.StalledFor, f.look.PromotionFailure = j.stall.clock.Lasted(), j.promoter.Failure()
	f.standing = j.workload.Assess(f.look)
	if f.look.Pin != nil {
		if j.instruction.Unchanged {
			leaveAsItIs(f)
		}
		f.proofs = allProofs(*f)
		if !j.RunsOnce() {
			updateSoak(&j.soak, f)
		}
		j.proofs = f.proofs
	}
	if f.proofs.Patient() {
		f.standing.Activity = waitingPatiently(f.standing.Activity, f.proofs)
	}
	f.standing.Activity = excused(f.standing.Activity, f.look.Pods)
	j.troubles = f.standing.Troubles
	if f.standing.Activity.State != "" {
		j.activity = f.standing.Activity
	}
	if !j.subject.Aborted {
		j.beforeAbort.Cause = f.standing.LikelyCause
	}
	if j.activity.State != result.StateWaiting {
		j.beforeAbort.State = j.activity.State
	}
}

func podsInput(f facts, progress Progress, newStage bool) pods.Input {
	look := f.look
	return pods.Input{
		Now: look.Now, Grace: look.Options.Grace, SkipRetry: look.Options.OldRecording, NewStage: newStage,
		Pods: progress.Pods, Unreadable: progress.PodsUnreadable, Events: look.Snapshot.PodEvents, ClaimEvents: look.Snapshot.ClaimEvents,
		Demand: progress.Demand, Prerequisite: look.Prerequisite, Deadline: progressDeadline(look.Options, f.subject),
	}
}
