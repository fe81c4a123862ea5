package release

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
)

// instructionFor computes, from the state of the release, all that a member's judge is told.
func (r *Release) instructionFor(m *member) judge.Instruction {
	o, progress := r.options, r.delivery.Progress(m.target)
	i := judge.Instruction{
		Expect: m.expect, Awaited: r.awaitedFor(m, progress), ExpectedBy: r.expectedBy(), Siblings: r.siblings,
		Delivered: progress.Delivered, Unchanged: isUnchanged(m, progress),
		OnPause: o.OnPause, Until: o.Until, Soak: o.Soak,
		Writes:   r.writesFor(m, progress),
		Together: o.Together, Hold: r.holdFor(), CheckProof: r.checkProof(),
		OthersUnderWay: m.othersUnderWay, Ending: r.endingFor(m, progress),
		Prerequisite: r.prerequisites.of(m),
	}
	i.Expect.Applied = progress.Applied()
	somethingIsToCome := o.AwaitRollout || progress.Promised || r.images.shared() || m.expect.Any()
	i.AwaitWorkload = somethingIsToCome && o.Command == judge.Wait
	if len(i.Awaited) > 0 || progress.Running {
		i.ExpectedBy = judge.Never
	}
	if r.images.fullName != "" && m.imagesOnly() {
		i.ExpectedBy, i.AwaitedAdvice = r.delivery.Status().EndedAt, expect.FullNameAdvice(r.images.fullName)
	}
	switch {
	case i.Unchanged && o.Run: // it is soaked too, since it may read configuration that has changed
		i.Until, i.Excused = judge.Until{}, progress.Ailment
	case i.Unchanged:
		i.Until, i.Soak = judge.Until{}, 0
	}
	if !r.isSureOfUpdate(m, progress) {
		if i.OnPause == judge.PausePromote {
			i.OnPause = judge.PauseExit // nobody else is going to promote it
		}
		if o.Command.Undoes() {
			i.Expect = expect.Update{}
		}
	}
	return i
}

// expectedBy is the one clock of --sync-timeout. It starts with the run, or when the deploy command ends.
// An expected update, workload or image that has not come by then is UpdateNotSynced.
func (r *Release) expectedBy() time.Duration {
	tool := r.delivery.Status()
	if tool.Synchronous {
		return tool.EndedAt
	}
	return tool.EndedAt + r.options.SyncTimeout
}

// awaitedFor lists the reasons, outside the workload, why its expected update cannot have come yet.
func (r *Release) awaitedFor(m *member, progress delivery.Progress) []string {
	var awaited []string
	waitsForSibling := r.siblings == judge.SiblingAwaited && !m.expect.Any() && r.options.Command == judge.Wait && !progress.ByCommand
	switch {
	case r.images.fullName != "" && m.imagesOnly():
		awaited = []string{r.images.absence()}
	case r.images.awaited() && m.imagesOnly():
		awaited = r.images.expectations()
	case waitsForSibling:
		// What it holds now may be the last release's update, which this one is about to replace.
		awaited = []string{"the expected update of another workload has not come"}
	case r.awaitsSorting(m, progress):
		awaited = []string{"it is not known yet whether this Job is older than the update"}
	}
	if progress.Awaited != "" {
		awaited = append(awaited, progress.Awaited)
	}
	return awaited
}

// isUnchanged reports whether the release passed the member by. One that the user names an update of is always judged in full.
func isUnchanged(m *member, progress delivery.Progress) bool {
	return progress.LeftAlone != "" && !m.expect.Named()
}

// endingFor returns the verdict that the whole release has come to, as it applies to a member.
func (r *Release) endingFor(m *member, progress delivery.Progress) judge.Ending {
	if progress.Failure != nil {
		return judge.Ending{Verdict: progress.Failure, Since: r.delivery.Status().EndedAt}
	}
	if r.ending.isCalledOff(m) {
		return r.ending.endingFor(m)
	}
	return judge.Ending{}
}
