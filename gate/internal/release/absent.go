package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// A Job that is gone, or a hook that has not been seen, is not waited for. But it
// may yet appear while the release is being applied, so its verdict comes last.

// underWayBeside reports whether any other member has a verdict to come that does not itself wait for m.
func (r *Release) underWayBeside(m *member) bool {
	return slices.ContainsFunc(r.members, func(other *member) bool {
		awaitsIdentity := r.company == judge.OtherAwaited && !other.options.Expect.Any()
		return other != m && !other.done && !other.judge.AwaitsOthers() && !awaitsIdentity
	})
}

// releaseAbsent lets the members that waited for the others look again, once those are done.
func (r *Release) releaseAbsent() {
	for _, m := range r.members {
		if m.held && !m.done && m.judge.AwaitsOthers() && !r.underWayBeside(m) {
			r.observe(m, model.Change{})
		}
	}
}

func (r *Release) noun() string {
	return result.NounFor(!slices.ContainsFunc(r.members, func(m *member) bool { return m.ref.Kind != model.KindRollout }))
}
