package release

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// asRerun tells the reader if run has judged pods that were there before it. A pass would otherwise read as if they were new.
func (r *Release) asRerun(run result.Run) result.Run {
	const remark = "; nothing was restarted, since the command changed no pod template"
	judged := run.Verdict != result.Error && run.Verdict != result.Cancelled && run.Verdict != result.Timeout
	if !r.options.Run || !judged || !r.restartedNothing() {
		return run
	}
	if len(run.Rollouts) == 1 && run.Rollouts[0].Message == run.Message {
		run.Rollouts[0].Message += remark
	}
	run.Message += remark
	return run
}

// restartedNothing reports whether the command has succeeded, and the workloads have the templates that they had before it.
func (r *Release) restartedNothing() bool {
	longRunning := 0
	for _, m := range r.members {
		if m.RunsOnce() {
			continue
		}
		progress, subject := r.delivery.Progress(m.target), m.Subject()
		if subject == nil || progress.Running || progress.Failed || progress.Changed {
			return false
		}
		changedLater := !subject.Template.Same(progress.Left) // as after a command that only starts a deploy
		askedToRestart := !subject.RestartAt.IsZero() && subject.RestartAt.After(m.snapshot.ServerTime(0).Add(-clock.StampSlack))
		if changedLater || askedToRestart {
			return false
		}
		longRunning++
	}
	return longRunning > 0
}
