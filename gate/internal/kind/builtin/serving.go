package builtin

import (
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/kind/inservice"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Serving implements judge.Server.
func (w *Follower) Serving(s *model.Snapshot) string {
	view := View{Builtin: s.Builtin(), Ref: w.ref, Snapshot: s}
	state := w.controller(view)
	if !s.Readable(state.History) || (!view.PodsSeen() && view.Deployment == nil) {
		return fmt.Sprintf("%d of %s available; the gate cannot see of which revision", view.Available, result.Count(view.Desired, "pod"))
	}
	available := map[string]int{}
	for _, rs := range s.ReplicaSets {
		available[rs.Name] = rs.Available
	}
	revisions := make([]inservice.Revision, len(state.Revisions))
	for i, r := range state.Revisions {
		revisions[i] = inservice.Revision{Number: r.Number, Images: r.Template.Images(), Ready: available[r.Name]}
		if view.PodsSeen() {
			revisions[i].Ready = r.Pods.Where(model.ReadyPods).Len()
		}
	}
	return inservice.Describe(revisions, view.Desired)
}
