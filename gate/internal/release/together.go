package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// together makes one release of the workloads, under --together.
type together struct {
	calledOff bool
}

// coordinate ends the release if one workload has ended badly, and otherwise lets the next round of promotions go.
func (t *together) coordinate(r *Release) {
	if !r.options.Together || t.calledOff || r.deployment.phase != deployed || r.deployment.problem != nil {
		return
	}
	if at := slices.IndexFunc(r.members, func(m *member) bool { return endsTheRelease(m.judge.Reason(), r.options) }); at >= 0 {
		t.callOff(r, r.members[at])
		return
	}
	clearPauses(r)
}

// endsTheRelease reports whether the others need not go on after that verdict. After
// one at a pause they do, to their own pauses, unless they would then wait to be promoted.
func endsTheRelease(reason result.Reason, options judge.Options) bool {
	return reason != "" && !reason.Succeeds() && (reason.Verdict() != result.Paused || options.OnPause == judge.PausePromote)
}

func (t *together) callOff(r *Release, cause *member) {
	t.calledOff, r.images.unplaced = true, nil
	reason := cause.judge.Reason()
	v := rule.End(result.CalledOff, "the release was called off, since %s ended as %s (%s)", cause.ref, reason.Verdict(), reason)
	for _, m := range r.members {
		if m == cause {
			continue
		}
		if !recovery.Applies(reason) {
			m.judge.Disarm()
		}
		if m.done && m.judge.Reopen() {
			m.done = false
			r.open++
		}
		if m.ending = (judge.Ending{Verdict: v, Since: r.at.Now}); !m.done {
			m.wake = r.at.Now
		}
	}
}

// clearPauses lets each workload past its pause, once all have reached one or their end.
// They go in rounds: one that is quick to its next pause waits there for the others.
func clearPauses(r *Release) {
	allReady, inRound, lapsed := true, false, false
	for _, m := range r.members {
		if a := m.judge.Arrival(); !m.done {
			cleared := a.Pause != "" && a.Pause == m.cleared
			allReady, inRound, lapsed = allReady && a.Ready, inRound || cleared, lapsed || cleared && !a.Ready
		}
	}
	for _, m := range r.members {
		switch pause := m.judge.Arrival().Pause; {
		case lapsed:
			m.cleared = ""
		case allReady && !inRound && pause != "" && !m.done:
			m.cleared, m.wake = pause, r.at.Now
		}
	}
}
