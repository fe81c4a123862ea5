package recording

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// The functions here fill in what an older format left unsaid. They never make up
// evidence: a proof whose evidence a format could not hold is unknown in a replay.

func migrateHeader(h *Header) {
	if h.Version == 1 {
		for i := range h.Targets {
			h.Targets[i].Kind = model.KindRollout // format 1 knew no other kind
		}
	}
}

func migrateChange(version int, c *model.Change) {
	if version == 1 && c.Target != (model.Ref{}) {
		c.Target.Kind = model.KindRollout
	}
	if version == 2 && c.Deployed != nil {
		for i, t := range c.Deployed.Targets {
			c.Deployed.Targets[i].Selected = t.Kind == model.KindJob // only a selector chose again after the command
		}
	}
}

// migrateEntries marks as unreadable what the recorded run ended without. In format 1
// the pass of a healthy Rollout needed no pods, and events only if it had analysis.
func migrateEntries(r *Recording) {
	if r.Version == 1 {
		markIfMissing(r, model.Pods)
		markIfMissing(r, model.Events)
	}
}

// markIfMissing looks at each workload's last fresh read or, if it had none, at its first lists.
func markIfMissing(r *Recording, collection model.Collection) {
	holds := func(e *Entry) bool {
		return slices.ContainsFunc(e.Batches, func(b model.Batch) bool { return b.Collection == collection })
	}
	last, held := map[model.Ref]*Entry{}, map[model.Ref]bool{}
	for i := range r.Entries {
		switch e := &r.Entries[i]; {
		case e.Op == model.OpRead:
			last[e.Target], held[e.Target] = e, holds(e)
		case e.Op == model.OpList && (last[e.Target] == nil || last[e.Target].Op == model.OpList):
			last[e.Target], held[e.Target] = e, held[e.Target] || holds(e)
		}
	}
	for target, e := range last {
		if !held[target] {
			e.Batches = append(e.Batches, model.Batch{Collection: collection, Unreadable: "this recording does not hold them"})
		}
	}
}
