// Package daemonset is what the gate knows of DaemonSets.
//
// The controller runs one pod on each node that the template selects. It sets no
// conditions, has no deadline, and its status names no revision.
package daemonset

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// follower adds a memory of the nodes to what all built-in kinds do.
type follower struct {
	*builtin.Follower
	// uid is the DaemonSet that the rest was seen of.
	uid       string
	nodes     nodes
	emptiness emptiness
}

// New returns the judging half of the kind.
func New(target model.Target) judge.KindRules {
	f := &follower{}
	f.Follower = builtin.New(target.Ref, f.state)
	return f
}

// Verify implements judge.KindRules. It also notes what the update is about to remove: old pods and old revisions.
func (f *follower) Verify(look judge.Look, needed bool) judge.Freshness {
	v := builtin.View{Builtin: look.Snapshot.Builtin(), Ref: look.Ref, Snapshot: look.Snapshot}
	if f.uid != v.UID {
		*f = follower{Follower: f.Follower, uid: v.UID}
	}
	f.nodes.update(v, builtin.Revisioned(v), look.Unchanged)
	wake := f.emptiness.update(v, look.Now)
	freshness := f.Follower.Verify(look, needed)
	freshness.Wake = wake
	return freshness
}

func (f *follower) state(v builtin.View) builtin.State {
	s := builtin.Revisioned(v)
	switch {
	case !holdsTemplate(s.Newest(), v):
		s.Stale, s.Hold = builtin.NoRevisionYet, nil
	case !v.Observed() || s.Stale != "":
	case v.Desired == 0:
		s.Fault, s.Stale = f.emptiness.judge(v, s.Newest())
	case f.uid == v.UID:
		s.Excused = f.nodes.excused(v, s.Newest())
		s.SlowedBy = heldUpByDownNodes(v, s)
		if v.OnDelete && s.Excused.Old > 0 {
			s.Hold = builtin.OnDeleteHold(v.Without(s.Excused), s)
		}
	}
	return s
}

func holdsTemplate(r builtin.Revision, v builtin.View) bool {
	return r.Template.Digest == v.Template.Digest
}
