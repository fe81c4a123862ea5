// Package daemonset is what the gate knows of DaemonSets.
//
// The controller runs one pod on each node that the template selects. It sets no
// conditions, has no deadline, and its status names no revision.
package daemonset

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// New returns the judging half of the kind.
func New(target model.Target) judge.KindRules { return builtin.New(target.Ref, state) }

func state(v builtin.View) builtin.State {
	s := builtin.Revisioned(v)
	if s.Newest().Template.Digest != v.Template.Digest {
		s.Stale, s.Hold = builtin.NoRevisionYet, nil
		return s
	}
	// The controller calls a DaemonSet with no nodes done, even if a wrong selector has just removed every pod.
	if v.Desired == 0 && v.Observed() && !emptyBefore(v, s.Newest().Number) {
		s.Fault = rule.End(result.NoNodes, "revision %d selects no node, so none of its pods has run, and those of the revision before are removed", s.Newest().Number)
	}
	return s
}

// emptyBefore reports whether having no node is not the fault of that revision: it is the first,
// or chooses nodes as the one before did, or the gate has seen either of the two finished with no node.
func emptyBefore(v builtin.View, number int) bool {
	var before, now model.ControllerRevision
	for _, r := range v.Snapshot.Revisions {
		switch {
		case r.Owner != v.UID:
		case r.Revision == number:
			now = r
		case r.Revision > before.Revision:
			before = r
		}
	}
	return number == 1 || before.Name != "" && (before.Placement == now.Placement || before.Hash == v.SeenEmpty) || now.Hash == v.SeenEmpty
}
