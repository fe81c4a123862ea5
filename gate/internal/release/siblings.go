package release

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// updateSiblings works out what the workloads with an expectation say about those
// with none. A release often changes only some of its workloads. The others are
// known to be judged at the right time once any expected update has come.
func (r *Release) updateSiblings() {
	siblings := r.siblingIdentity()
	if siblings == r.siblings {
		return
	}
	r.siblings = siblings
	for _, m := range r.members {
		if !m.Done() && !m.expect.Any() && m.Loaded() {
			m.wake = r.at.Now
		}
	}
}

func (r *Release) siblingIdentity() judge.SiblingIdentity {
	awaited, neverCame := false, r.images.missed()
	for _, m := range r.members {
		completed := m.Done() && m.judge.Reason() == result.Completed // a Job that is gone passes with no pin
		switch {
		case !m.expect.Any():
		case m.Pinned() || completed:
			return judge.SiblingIdentified
		case !m.Done():
			awaited = true
		case !m.judge.Reason().Succeeds(): // a hook that was never seen passes, and shows nothing
			neverCame = true
		}
	}
	switch {
	case awaited:
		return judge.SiblingAwaited
	case neverCame:
		return judge.SiblingNeverCame
	}
	return judge.NoSiblingExpected
}
