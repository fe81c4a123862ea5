package argocd

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestHowAHeadRelatesToTheExpectedCommit(t *testing.T) {
	noon := time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	before, after, settings := noon.Add(-time.Hour), noon.Add(time.Hour), []string{"ConfigMap settings"}
	for name, c := range map[string]struct {
		facts       model.Comparison
		differences []string
		reached     bool
		want        model.Relation
	}{
		"an ancestor that renders the same":  {facts: model.Comparison{Ancestor: true}, want: model.Unrelated},
		"a descendant that renders the same": {facts: model.Comparison{Descendant: true}, want: model.Alike},
		"a descendant that keeps the pods": {
			facts: model.Comparison{Descendant: true, KeepsWorkloads: true}, differences: settings, want: model.Builds,
		},
		"an older date, and the same manifests": {facts: model.Comparison{Authored: before}, want: model.Alike},
		"a revert":                              {facts: model.Comparison{Descendant: true}, differences: settings, want: model.Replaces},
		"an older date, and other manifests":    {facts: model.Comparison{Authored: before}, differences: settings, want: model.Unrelated},
		"a newer date, and nothing else": {
			facts: model.Comparison{Authored: after, KeepsWorkloads: true}, differences: settings, want: model.Replaces,
		},
		"a newer date, after the commit": {
			facts: model.Comparison{Authored: after, KeepsWorkloads: true}, differences: settings, reached: true, want: model.Builds,
		},
		"a force-push back, after the commit": {
			facts: model.Comparison{Authored: before, KeepsWorkloads: true}, differences: settings, reached: true, want: model.Replaces,
		},
	} {
		seen := &model.App{Committed: noon, InHistory: c.reached, Revision: model.Commit{ID: "ccccccc", Differences: c.differences, Comparison: &c.facts}}
		if got := new(commitOrder).relate(seen).Revision.Relation; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
