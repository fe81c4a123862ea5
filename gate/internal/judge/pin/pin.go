// Package pin picks the one update that a run is about, and notices when
// another takes its place.
//
// A pipeline starts the gate right after it applies a change. For a while the
// workload then still shows the previous update, healthy or aborted. So nothing
// is judged until the workload meets the user's expectation and its status
// describes that template. The update is then pinned by UID, revision and pod
// hash. The generation is no use for this: scaling and pausing raise it too.
package pin

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Subject is the update that a workload holds now, as its kind describes it.
type Subject struct {
	model.Meta
	// Revision and Hash are those that the status gives, which may lag behind the template.
	Revision int
	Hash     string
	// Template is the pod template in force. TemplateKnown is false if the object that holds it cannot be seen.
	Template      model.Template
	TemplateKnown bool
	// TemplateGeneration is the generation of the object that holds the template.
	TemplateGeneration int64
	// Images are those of the update, from wherever they can be seen.
	Images []string
	// Promoted is set once this update is the stable one.
	Promoted bool
	// First is set for a first deploy, which has nothing to go back to.
	First bool
	// Stable is the revision that serves production. It is this update once that is promoted.
	Stable Stable
	// HashRevision is the revision that Hash belongs to, or 0 if that cannot be seen.
	HashRevision int
	// RollbackTo is the hash of an earlier template that Revision brings back, or "" if it is a new one.
	RollbackTo string
	// Restoration is the mark of the gate's last restore, which may be long past.
	Restoration model.Restoration
	// Holder is the object that holds the template and the mark, if that is not the workload itself.
	Holder *model.WorkloadRef
}

// Restores reports whether this revision is the one that the marked restore made.
func (s *Subject) Restores() bool {
	mark := s.Restoration
	return mark.Of > 0 && s.Revision == mark.Of+1 && (s.Hash == mark.Hash || s.RollbackTo == mark.Hash)
}

// Stable is a revision that served production.
type Stable struct {
	// Hash is "" if no such revision is known.
	Hash string
	// Revision is its number, or 0 if that cannot be seen.
	Revision int
	// Down is set if it had no pod available, so that going back to it would not help.
	Down bool
}

// Running lists the template's images in brackets, to follow a sentence about the workload.
func (s *Subject) Running() string {
	if images := s.Template.Images(); len(images) > 0 {
		return " (" + strings.Join(images, ", ") + ")"
	}
	return ""
}

func (s *Subject) String() string { return fmt.Sprintf("revision %d%s", s.Revision, s.Running()) }

// Pin is the update that the verdict is about.
type Pin struct {
	UID      string
	Revision int
	Hash     string
	// Template is its pod template, as the workload holds it.
	Template model.Template
	Images   []string
	// Previous is what was stable before it, if the gate saw that.
	Previous Stable
	First    bool
	// StableAtStart is set if it was already the stable one when the gate first looked.
	StableAtStart bool
	// Returned is set if the gate saw that its template was the stable one during
	// the revision before: somebody has taken an unfinished update back.
	Returned bool
	// Restamps counts the times that the update was stamped after it was first pinned, as by a config
	// reloader. It is then a later revision of the same release, and Previous is from before the first.
	Restamps int
}

// HeldBy reports whether the workload holds this very update.
func (p *Pin) HeldBy(s *Subject) bool {
	return s.Revision == p.Revision && s.Hash == p.Hash && s.Template.Digest == p.Template.Digest
}
