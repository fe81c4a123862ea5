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
