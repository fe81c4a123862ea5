package model

import (
	"fmt"
	"strconv"
	"strings"
)

const restoreManager = "rollout-gate-restore/"

// Restoration is the mark that the gate leaves on a template that it puts back. It
// is the name of the field manager, which the API server keeps for as long as one of
// the restored fields stands. By it, a rollback that was cut short can be finished.
type Restoration struct {
	// Of is the revision that was undone; 0 if there is no mark.
	Of int
	// Hash is that of the revision whose template took its place.
	Hash string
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
