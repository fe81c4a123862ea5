package decode

import (
	"fmt"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Controller 1.6 sets no completedAt.
func TestRunWithNoCompletionTimeEndsWithItsLastMeasurement(t *testing.T) {
	for terminated, want := range map[bool]string{false: "10:00:07", true: "00:00:00"} {
		b := model.Batch{Collection: model.Runs}
		raw := fmt.Appendf(nil, `{"spec": {"terminate": %t}, "status": {"phase": "Inconclusive", "metricResults": [
			{"measurements": [{"finishedAt": "2026-12-25T10:00:07Z"}]}, {"measurements": [{"finishedAt": "2026-12-25T10:00:03Z"}]}]}}`, terminated)
		if err := New(&sanitize.Secrets{}, nil, nil).Append(&b, model.Ref{}, raw); err != nil {
			t.Fatal(err)
		}
		if got := b.Runs[0].Ended.Format("15:04:05"); got != want {
			t.Errorf("terminated %t: ended at %s, want %s", terminated, got, want)
		}
	}
}
