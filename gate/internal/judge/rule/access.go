package rule

import (
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// NoAccess is the warning for a collection that the gate may not read. loss says what it cannot do without.
func NoAccess(s *model.Snapshot, collection model.Collection, loss string) Warning {
	return Warning{Reason: result.MissingAccess, Subject: string(collection), Message: loss + ": " + s.Unreadable(collection)}
}
