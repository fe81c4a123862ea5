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
}

// migrateEntries says that the pods cannot be had, if the recorded run ended
// without reading them. In format 1 the pass of a healthy Rollout needed none.
func migrateEntries(r *Recording) {
	if r.Version != 1 {
		return
	}
	hasPods := func(b model.Batch) bool { return b.Collection == model.Pods }
	lastAnswer, podsRead := map[model.Ref]*Entry{}, map[model.Ref]bool{}
	for i := range r.Entries {
		switch e := &r.Entries[i]; {
		case e.Op == model.OpRead:
			lastAnswer[e.Target], podsRead[e.Target] = e, slices.ContainsFunc(e.Batches, hasPods)
		case e.Op == model.OpList && (lastAnswer[e.Target] == nil || lastAnswer[e.Target].Op == model.OpList):
			lastAnswer[e.Target], podsRead[e.Target] = e, podsRead[e.Target] || slices.ContainsFunc(e.Batches, hasPods)
		}
	}
	for target, e := range lastAnswer {
		if !podsRead[target] {
			e.Batches = append(e.Batches, model.Batch{Collection: model.Pods, Unreadable: "this recording does not hold them"})
		}
	}
}
