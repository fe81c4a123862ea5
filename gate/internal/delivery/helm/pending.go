package helm

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Helm's client gives no sign of life. So a pending revision is stuck only once it is old, and nothing that Helm could be waiting for moves.

const (
	// pendingLimit is twice Helm's own default timeout.
	pendingLimit = 10 * time.Minute
	// leastWatch keeps a gate that starts between two hooks from taking the gap for the end.
	leastWatch = 10 * time.Second
)

// notePulse notes when a workload of the release last changed, or a pod of one of its hooks.
func (e *entry) notePulse(m delivery.Member, now time.Duration) {
	ref, version := m.Target().Ref, m.Snapshot().WorkloadVersion()
	known, seen := e.versions[ref]
	if seen && !m.Snapshot().FirstLists() && (known != version || m.Target().Hook) {
		e.movedAt = now
	}
	if m.Loaded() {
		e.versions[ref] = version
	}
}

func (d *Releases) isStuck(e *entry) bool {
	now, limit := d.now(), d.pendingLimit(e)
	stoodStill := now-e.movedAt >= limit || e.movedAt == 0 && now >= leastWatch
	return stoodStill && !d.hookAtWork(e) && e.age(e.history.Latest(), now) >= limit
}

// pendingLimit is short for a rollback that the user asks for again: unless it has hooks, it takes seconds, and it does no harm twice.
func (d *Releases) pendingLimit(e *entry) time.Duration {
	latest := e.history.Latest()
	if d.options.Command == judge.Rollback && latest.RollbackTo > 0 && !e.contents[latest.Number].RollbackHooks {
		return d.options.Grace
	}
	return cmp.Or(d.options.ProgressDeadline, pendingLimit)
}

// hookAtWork reports whether one of the release's hooks has a container running.
func (d *Releases) hookAtWork(e *entry) bool {
	runs := func(p model.Pod) bool {
		return slices.ContainsFunc(p.Containers, func(c model.ContainerState) bool { return c.Running })
	}
	return slices.ContainsFunc(d.membersOf(e), func(m delivery.Member) bool {
		if !m.Target().Hook {
			return false
		}
		job, s := m.Snapshot().Builtin(), m.Snapshot()
		isActive := job != nil && job.Job.Active > 0
		return isActive && (!s.Readable(model.Pods) || slices.ContainsFunc(s.Pods, runs))
	})
}
