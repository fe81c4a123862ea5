package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// together makes the workloads stand or fall as one, under --together.
type together struct {
	// cause is the member whose verdict called the release off, for that reason. The others then get the ending, CalledOff.
	cause  *member
	reason result.Reason
	ending judge.Ending
	// cleared holds the pause that each member may be promoted past.
	cleared map[*member]string
}

// isCalledOff reports whether the member's update is to end because another's did.
func (t *together) isCalledOff(m *member) bool { return t.cause != nil && t.cause != m }

// coordinate ends the release if one workload has ended badly, and otherwise lets the next round of promotions go.
func (r *Release) coordinate() {
	tool := r.delivery.Status()
	if !r.options.Together || r.together.cause != nil || tool.Running || tool.Problem != nil {
		return
	}
	if at := slices.IndexFunc(r.members, r.endsTheRelease); at >= 0 {
		r.callOff(r.members[at])
		return
	}
	r.clearPauses()
}

// endsTheRelease reports whether the others need not go on after that member's verdict. After
// one at a pause they do, to their own pauses, unless they would then wait to be promoted.
func (r *Release) endsTheRelease(m *member) bool {
	reason := m.judge.Reason()
	if reason == "" || reason.Succeeds() {
		return false
	}
	return reason.Verdict() != result.Paused || r.options.OnPause == judge.PausePromote
}

func (r *Release) callOff(cause *member) {
	reason := cause.judge.Reason()
	v := rule.End(result.CalledOff, "the release was called off, since %s ended as %s (%s)", cause.target.Ref, reason.Verdict(), reason)
	r.together.cause, r.together.reason, r.together.ending = cause, reason, judge.Ending{Verdict: v, Since: r.at.Now}
	r.images.giveUp()
	for _, m := range r.members {
		if m != cause {
			r.lookAgain(m)
		}
	}
}

// clearPauses lets each workload past its pause, once all have reached one or their end.
// They go in rounds: one that is quick to its next pause waits there for the others.
func (r *Release) clearPauses() {
	allReady, inRound, lapsed := true, false, false
	for _, m := range r.members {
		if m.Done() {
			continue
		}
		at := m.judge.Standpoint()
		cleared := at.Pause != "" && at.Pause == r.together.cleared[m]
		allReady, inRound, lapsed = allReady && at.Ready, inRound || cleared, lapsed || (cleared && !at.Ready)
	}
	if lapsed {
		clear(r.together.cleared)
		return
	}
	if !allReady || inRound {
		return
	}
	for _, m := range r.members {
		pause := m.judge.Standpoint().Pause
		if pause != "" && !m.Done() {
			r.together.cleared[m], m.wake = pause, r.at.Now
		}
	}
}
