package judge_test

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func TestOnlyWaitIsAdvisedToWaitForAMissingWorkload(t *testing.T) {
	for _, command := range []judge.Command{judge.Wait, judge.Abort, judge.Retry, judge.Rollback} {
		ref := model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "web"}
		j := judge.New(ref, func() judge.KindRules { return rollout.New() }, judge.Options{Command: command}, judge.Instruction{})
		for _, op := range []model.Op{model.OpList, model.OpRead} {
			j.Observe(judge.Input{Snapshot: &model.Snapshot{}, Loaded: true, Change: model.Change{Op: op}})
		}
		r := j.Result()
		if r.Reason != result.RolloutNotFound || !strings.Contains(r.Next, "--namespace") || strings.Contains(r.Next, "--sync-timeout") != (command == judge.Wait) {
			t.Errorf("command %q: got %s, with the advice %q", command, r.Reason, r.Next)
		}
	}
}
