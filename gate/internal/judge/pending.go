package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// eventLag is how long the event that explains a promotion may trail it.
const eventLag = 5 * time.Second

// auditPending says what the audit still waits for before it can be called clean, or "".
func (j *Judge) auditPending() string {
	if j.waived() || !j.s.Readable(model.Runs) {
		return ""
	}
	for _, a := range j.checks.attempts {
		switch {
		case a.position != behind:
		case a.run != nil && !j.ended(a.run) && !j.warned(result.AnalysisCutShort, a.String()):
			// A run that is being stopped can still end Failed.
			return fmt.Sprintf("%s has not ended", a)
		case a.run == nil && j.r.Promoted() && j.awaitingExplanation():
			return "the controller has not said why it promoted"
		}
	}
	return ""
}

func (j *Judge) ended(run *model.Run) bool {
	return run.Phase.Finished() && !slices.ContainsFunc(j.children(run), func(child *model.Run) bool { return !child.Phase.Finished() })
}

func (j *Judge) awaitingExplanation() bool {
	if j.completion() != "" || !j.s.Readable(model.Events) {
		return false
	}
	if ago, known := j.ago(j.r.Completed().Changed); known && ago > eventLag+2*stampSlack {
		return false
	}
	return !j.clock.lasted("unexplained", eventLag)
}
