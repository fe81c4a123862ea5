package recovery

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// AfterTool starts a rollback whose template, which has that digest, a tool such as Helm
// has already put back. What is left is to take it past its steps, and to see it serve.
func AfterTool(now clock.Time, reason result.Reason, digest string) *Recovery {
	r := Begin(now, Order{Action: Rollback, Reason: reason})
	r.progress.Restored = digest
	r.Take(Restoring())
	return r
}

// Ended returns a rollback that is over with that step, and for which nothing was written.
func Ended(now clock.Time, step Step) *Recovery {
	r := Begin(now, Order{Action: Rollback})
	r.Take(step)
	return r
}
