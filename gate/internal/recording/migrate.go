package recording

import "github.com/OWNER/rollout-gate/gate/internal/model"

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
