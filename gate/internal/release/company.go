package release

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// updateCompany works out what the workloads with an expectation say about those
// with none. A release often changes only some of its workloads. The others are
// known to be judged at the right time once any expected update has come.
func (r *Release) updateCompany() {
	company := judge.Alone
	if r.images.missed() {
		company = judge.OtherMissed
	}
	for _, m := range r.members {
		switch {
		case !m.options.Expect.Any() || company == judge.OtherIdentified:
		case m.judge.Pinned(), m.done && m.judge.Result().Reason == result.Completed: // a Job that is gone passes with no pin
			company = judge.OtherIdentified
		case !m.done:
			company = judge.OtherAwaited
		case company == judge.Alone && !m.judge.Reason().Succeeds(): // a hook that was never seen passes, and shows nothing
			company = judge.OtherMissed
		}
	}
	if company == r.company {
		return
	}
	r.company = company
	for _, m := range r.members {
		if !m.done && !m.options.Expect.Any() && m.loaded() {
			m.wake = r.at.Now
		}
	}
}
