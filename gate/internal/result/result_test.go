package result

import "testing"

func TestPrecedenceAndExitCodes(t *testing.T) {
	order := []struct {
		reason Reason
		code   int
	}{
		{Terminated, 143}, {Aborted, 1}, {NoProgress, 4}, {AnalysisCutShort, 5}, {NewerUpdate, 6},
		{Forbidden, 2}, {TimedOut, 7}, {OnHold, 3}, {PauseReached, 0}, {Completed, 0},
	}
	var rollouts []Rollout
	for i := len(order) - 1; i >= 0; i-- {
		rollouts = append(rollouts, Rollout{Reason: order[i].reason, Verdict: order[i].reason.Verdict()})
		if run := Of(rollouts); run.Reason != order[i].reason || run.ExitCode != order[i].code {
			t.Errorf("got %s and exit %d, want %s and %d", run.Reason, run.ExitCode, order[i].reason, order[i].code)
		}
	}
	if run := Of(nil); run.ExitCode != 2 {
		t.Errorf("a run of no Rollouts exits %d", run.ExitCode)
	}
}
