package model

import (
	"fmt"
	"strconv"
	"strings"
)

const restoreManager = "rollout-gate-restore/"

// Restoration is the mark that the gate leaves on a template that it puts back. It
// is the name of a field manager, which stays on the object until the next
// restore. By it, a rollback that was cut short can be finished.
type Restoration struct {
	// Of is the revision that was undone; 0 if there is no mark.
	Of int
	// Hash is that of the revision whose template took its place.
	Hash string
	// CanSettle is set on every mark that is read from a cluster. A recording made before
	// there was the write Settle lacks it, and would have no answer to that write.
	CanSettle bool
}

// Manager returns the field manager that leaves this mark.
func (r Restoration) Manager() string { return fmt.Sprintf("%s%d/%s", restoreManager, r.Of, r.Hash) }

// RestorationBy returns the mark of a field manager, or the zero one if the manager is not the gate's.
func RestorationBy(manager string) Restoration {
	mark, ours := strings.CutPrefix(manager, restoreManager)
	revision, hash, _ := strings.Cut(mark, "/")
	if of, err := strconv.Atoi(revision); ours && err == nil {
		return Restoration{Of: of, Hash: hash}
	}
	return Restoration{}
}

// Settlement is what the gate did and found after it had restored a pod template.
type Settlement struct {
	// StillOwned says why the restored fields could not be handed back to whoever applies the object, or is "".
	StillOwned string
	// HelmRelease names the release that the object belongs to, if any.
	HelmRelease string
	Needs       ConfigNeeds
}

// ConfigNeeds names the ConfigMaps and Secrets that restored pods cannot start without, as in "Secret keys".
type ConfigNeeds struct {
	// Gone are known to be missing. The gate may not look for the Unseen.
	Gone, Unseen []string
}
