package journal

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestEachThingIsSaidOnce(t *testing.T) {
	j := New(time.Time{})
	for _, message := range []string{"1 pod", "2 pods"} {
		j.Warn(rule.Warning{Reason: result.CrashLoop, Subject: "app", Message: message})
		j.NoteOnce("note")
		j.Act(1, result.Action{Message: "promoted", Confirmed: message == "2 pods"})
		j.Narrate(clock.Time{}, rule.Waiting("waiting"), 0)
	}
	var r result.Rollout
	if j.Fill(&r); len(r.Warnings) != 1 || len(r.Actions) != 1 || !r.Actions[0].Confirmed || len(r.Timeline) != 1 {
		t.Errorf("got %+v", r)
	}
	if lines := j.TakeLines(); len(lines) != 4 || len(j.TakeLines()) != 0 {
		t.Errorf("got the lines %v, want 4", lines)
	}
}
