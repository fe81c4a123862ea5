package statefulset

import (
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Only the pods show which revision still serves, and their list may come after the rest.
func TestUpdateIsNotPinnedBeforeThePodsAreListed(t *testing.T) {
	s := &model.Snapshot{Objects: model.Objects{
		Builtins: []model.Builtin{{Meta: model.Meta{UID: "db"}, Desired: 2, Pods: 2, Updated: 1, Available: 1, StatefulSet: &model.StatefulSet{UpdateRevision: "v2"}}},
		Revisions: []model.ControllerRevision{
			{Meta: model.Meta{Name: "v1", Owner: "db"}, Revision: 1, Hash: "v1"}, {Meta: model.Meta{Name: "v2", Owner: "db"}, Revision: 2, Hash: "v2"},
		},
	}}
	w, look := New(model.Target{}), judge.Look{Snapshot: s}
	if w.Verify(look, true).Stale == "" {
		t.Error("it would be pinned with no revision to go back to")
	}
	pods := model.Objects{Pods: []model.Pod{{Meta: model.Meta{Name: "db-0", Owner: "db"}, Hash: "v1", Ready: true}}}
	s.Apply(model.Change{Op: model.OpList, Batches: []model.Batch{{Collection: model.Pods, Objects: pods}}}, 0)
	if stale, stable := w.Verify(look, true).Stale, w.Describe(s).Stable; stale != "" || stable.Revision != 1 {
		t.Errorf("with the pods, got %q and the stable revision %d", stale, stable.Revision)
	}
}
