package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// FuzzControllerMessages covers this package, events and audit, which all read what the controller wrote.
func FuzzControllerMessages(f *testing.F) {
	f.Add("Completed all 3 canary steps", uint16(2))
	f.Add(`Rollout aborted update to revision 2: Metric "rate" assessed Failed due to failed (1) > failureLimit (0)`, uint16(20))
	f.Add(`Rollout aborted update to revision 2: ReplicaSet "web-new" has timed out progressing.`, uint16(1))
	f.Add("Rollout completed update to revision 2 (new): Rollback within window", uint16(7))
	f.Add("Traffic weight updated from 0 to 99999999999999999999", uint16(100))
	f.Fuzz(func(t *testing.T, text string, number uint16) {
		n := int(number)
		w := newWorld(t, flags{}, weightStep, analysisStep)
		w.addEvent(model.EventCompleted, fmt.Sprintf("Rollout completed update to revision %d (new): %s", n, text))
		w.addEvent(model.EventWeightUpdated, fmt.Sprintf("Traffic weight updated from %d to %d %s", n, n+1, text))
		log := events.Of(&model.Snapshot{Objects: model.Objects{Rollouts: []model.Rollout{w.rollout}, Events: w.events}})
		if why, as := log.Completion(n, "new"), log.PromotedAs("new"); string(why) != text || as != n {
			t.Errorf("the completion of revision %d is read as that of %d, for the reason %q", n, as, why)
		}
		if changes := log.WeightChanges(epoch); len(changes) != 1 || changes[0].From != n || changes[0].To != n+1 {
			t.Errorf("the change from weight %d is read as %+v", n, changes)
		}

		// Whatever is said of an abort, the update has failed.
		for _, reason := range []model.EventReason{model.EventAborted, model.EventCompleted, model.EventSkipSteps, model.EventWeightUpdated} {
			w.addEvent(reason, text)
		}
		status := &w.rollout.Status
		status.Abort, status.AbortedAt = true, epoch
		status.Conditions = model.Conditions{{Type: model.Progressing, Reason: model.ReasonAborted, Message: text}}
		if reason := w.pass(time.Minute).judge.Reason(); reason.Verdict() != result.Failed {
			t.Errorf("an abort with the message %q ends as %q", text, reason)
		}
	})
}
