package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// A Job that is gone, or a hook that has not been seen, is not waited for. But it
// may yet appear while the release is being applied, so its verdict comes last.

// underWayBeside reports whether any other member has a verdict to come that does not itself wait for m.
func (r *Release) underWayBeside(m *member) bool {
	return slices.ContainsFunc(r.members, func(other *member) bool {
		awaitsIdentity := r.siblings == judge.SiblingAwaited && !other.expect.Any()
		return other != m && !other.Done() && !other.judge.Standpoint().Stage.AtEnd() && !other.judge.AwaitsOthers() && !awaitsIdentity
	})
}

// releaseAbsent lets the members that waited for the others look again, once those are done.
func (r *Release) releaseAbsent() {
	for _, m := range r.members {
		if m.othersUnderWay && m.judge.AwaitsOthers() && !r.underWayBeside(m) {
			r.look(m, model.Change{})
		}
	}
}
