package judge

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// followStamp moves on to the revision that a config reloader or kubectl rollout restart
// has made of the pinned update. It has pods of its own, so every proof starts again.
func (j *Judge) followStamp() {
	if j.subject == nil || !j.driver.followsStamps() || !j.pin.Present(&j.subject.Subject) {
		return
	}
	p, _ := j.pin.Pin()
	if !j.pin.FollowStamp(&j.subject.Subject) {
		return
	}
	j.pods, j.soak, j.stall.clock = pods.Health{}, soak.Soak{}, clock.Stall{}
	j.proofs, j.troubles, j.beforeAbort = nil, nil, StateBeforeAbort{}
	j.journal.Say(result.NoteLine,
		fmt.Sprintf("somebody has restarted revision %d by stamping its pod template; following the restart", p.Revision))
}
