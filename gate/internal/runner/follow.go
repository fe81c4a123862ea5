package runner

import (
	"context"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Loop returns the loop's settings for these options. Every run and replay gets them here.
func (o *Options) Loop(targets []model.Target) reconcile.Config {
	return reconcile.Config{Targets: targets, Options: o.Judge, MaxOutage: o.MaxOutage}
}

// Follow drives the loop to a verdict. run starts each command that the loop asks for, and is nil in a replay.
func (s *Session) Follow(ctx context.Context, source reconcile.Source, targets []model.Target, run func(model.Command)) result.Run {
	config := s.options.Loop(targets)
	config.Say, config.Run = s.progress.Say, run
	if len(targets) == 1 && targets[0].Kind == model.KindApplication {
		config.Say = func(at time.Duration, about model.Ref, line result.Line) {
			if about != (model.Ref{}) && about != targets[0].Ref { // it has gained children or workloads
				s.progress.NameEachLine()
			}
			s.progress.Say(at, about, line)
		}
	}
	s.targets = append([]model.Target{}, targets...)
	if s.recorder != nil {
		config.Record = s.recorder.Add
	}
	if len(targets) > 1 || s.options.ChoosesAgain() || plan.HasHelmRelease(targets) {
		s.progress.NameEachLine()
	}
	if fold := s.progress.Style.Fold; fold != nil {
		// The progress of one workload is short enough to show; that of many starts collapsed.
		open, closeFold := fold("rollout-gate progress", len(plan.Workloads(targets)) > 1)
		s.closeFold = closeFold
		s.print(s.Stderr, []byte(open))
	}
	return reconcile.Run(ctx, source, config)
}
