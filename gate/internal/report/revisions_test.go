package report

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// A Job has no revision, so a release of only a migration would leave the next stage with no expectation.
func TestRevisionsWhenOnlyAJobRan(t *testing.T) {
	run := result.Of([]result.Rollout{
		{Kind: model.KindRollout, Namespace: "shop", Name: "web", Reason: result.AlreadyStable, Revision: 4, Bystander: true},
		{Kind: model.KindJob, Namespace: "shop", Name: "migrate", Reason: result.Completed},
	})
	if got := string(Dotenv(run)); !strings.Contains(got, "GATE_REVISIONS=shop/rollout/web=4\n") {
		t.Errorf("got %s", got)
	}
}

func TestPreviousRevisions(t *testing.T) {
	entry := func(kind model.Kind, name string, revision, previous int) result.Rollout {
		return result.Rollout{Kind: kind, Namespace: "shop", Name: name, Reason: result.Completed, Revision: revision, PreviousRevision: previous}
	}
	leftAlone := entry(model.KindDeployment, "cache", 9, 0)
	leftAlone.Bystander = true
	helm := entry(model.KindHelm, "shop", 7, 5)
	for want, rollouts := range map[string][]result.Rollout{
		"shop/rollout/web=3,shop/helm/shop=5":      {entry(model.KindRollout, "web", 4, 3), entry(model.KindDeployment, "new", 1, 0), leftAlone, helm},
		"shop/deployment/cache=9,shop/helm/shop=5": {leftAlone, helm},
	} {
		if got := string(Dotenv(result.Of(rollouts))); !strings.Contains(got, "GATE_PREVIOUS_REVISIONS="+want+"\n") {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
