package deployment

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/recovery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var ref = model.Ref{Kind: model.KindDeployment, Namespace: "shop", Name: "web"}

// world is a Deployment of two replicas, with a ReplicaSet for each count of available pods. The last is the newest.
func world(available ...int) *model.Snapshot {
	newest := len(available)
	d := model.Builtin{
		Meta: model.Meta{UID: "web", Version: 77}, Template: model.Template{Digest: fmt.Sprint("v", newest)},
		Desired: 2, Updated: max(available[newest-1], 1), Deployment: &model.Deployment{Revision: newest},
	}
	s := &model.Snapshot{}
	s.Apply(model.Change{Op: model.OpList, Batches: []model.Batch{{Collection: model.Pods}}}, 0)
	for i, n := range available {
		name := fmt.Sprint("v", i+1)
		s.ReplicaSets = append(s.ReplicaSets, model.ReplicaSet{
			Meta: model.Meta{Name: name, UID: name, Owner: "web"}, Revision: i + 1, Hash: name, Template: model.Template{Digest: name}, Desired: n, Available: n,
		})
		for j := range n {
			pod := fmt.Sprint(name, "-", j)
			s.Pods = append(s.Pods, model.Pod{Meta: model.Meta{Name: pod, UID: pod, Owner: name}, Scheduled: true, Ready: true})
		}
		d.Available += n
	}
	d.Pods = d.Available - available[newest-1] + d.Updated
	s.Builtins = []model.Builtin{d}
	return s
}

func with(s *model.Snapshot, change func(*model.Snapshot, *model.Builtin)) *model.Snapshot {
	change(s, s.Builtin())
	return s
}

func TestOnlyAFinishedUpdatePasses(t *testing.T) {
	for name, c := range map[string]struct {
		snapshot *model.Snapshot
		passes   bool
	}{
		"finished":                    {world(0, 2), true},
		"an old pod is left":          {world(1, 2), false},
		"the old pods are all":        {world(2, 0), false},
		"generation not observed":     {with(world(0, 2), func(_ *model.Snapshot, d *model.Builtin) { d.Generation++ }), false},
		"observed, with no revision":  {with(world(0, 2), func(_ *model.Snapshot, d *model.Builtin) { d.Template.Digest = "v3" }), false},
		"annotation behind":           {with(world(0, 2), func(_ *model.Snapshot, d *model.Builtin) { d.Deployment.Revision-- }), false},
		"the status outlived a pod":   {with(world(0, 2), func(s *model.Snapshot, _ *model.Builtin) { s.Pods[0].Ready = false }), false},
		"a namesake's ReplicaSets":    {with(world(0, 2), func(_ *model.Snapshot, d *model.Builtin) { d.UID = "other" }), false},
		"paused once it has finished": {with(world(0, 2), func(_ *model.Snapshot, d *model.Builtin) { d.Deployment.Paused = true }), true},
	} {
		c.snapshot.Builtin().Deployment.DeadlineSeconds = 600
		j := newJudge(judge.Options{})
		in := judge.Input{Snapshot: c.snapshot, Loaded: true}
		j.Observe(in)
		in.Change.Op = model.OpRead
		if passes := j.Observe(in).Done && j.Result().Verdict == result.Passed; passes != c.passes {
			t.Errorf("%s: passes: %t", name, passes)
		}
	}
}

func TestUpdateNeedBeDoneOnlyOnce(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(*model.Snapshot, *model.Builtin)
		passes bool
	}{
		"an autoscaler adds a pod": {func(_ *model.Snapshot, d *model.Builtin) { d.Desired, d.Pods, d.Updated = 3, 3, 3 }, true},
		"a pod goes down":          {func(s *model.Snapshot, _ *model.Builtin) { s.Pods[0].Ready = false }, false},
	} {
		j := newJudge(judge.Options{ProgressDeadline: time.Minute})
		j.Observe(judge.Input{Snapshot: world(0, 2), Loaded: true})
		d := j.Observe(judge.Input{Snapshot: with(world(0, 2), c.then), Loaded: true, Change: model.Change{Op: model.OpRead}})
		if passes := d.Done && j.Result().Verdict == result.Passed; passes != c.passes {
			t.Errorf("%s: passes: %t", name, passes)
		}
	}
}

func TestRollbackGoesToARevisionThatWasSeenGood(t *testing.T) {
	paused := with(world(2, 0), func(_ *model.Snapshot, d *model.Builtin) { d.Deployment.Paused = true })
	reverted := with(world(1, 1), func(s *model.Snapshot, _ *model.Builtin) { s.ReplicaSets[1].Reused = true })
	pruned := with(world(0, 0), func(s *model.Snapshot, _ *model.Builtin) { s.ReplicaSets = s.ReplicaSets[1:] })
	for name, c := range map[string]struct {
		looks         []*model.Snapshot
		from, refusal string
	}{
		"still serving":             {looks: []*model.Snapshot{world(2, 0)}, from: "v1"},
		"past a bad revision":       {looks: []*model.Snapshot{world(2, 0, 0)}, from: "v1"},
		"seen finished, now gone":   {looks: []*model.Snapshot{world(2), world(0, 0)}, from: "v1"},
		"seen finished, two serve":  {looks: []*model.Snapshot{world(2), world(1, 1), world(1, 1, 0)}, from: "v1"},
		"two serve":                 {looks: []*model.Snapshot{world(1, 1, 0)}, refusal: "was seen to be good"},
		"gone back to the good one": {looks: []*model.Snapshot{reverted}, refusal: "was seen to be good"},
		"none serves":               {looks: []*model.Snapshot{world(0, 0)}, refusal: "was seen to be good"},
		"seen finished, then broke": {looks: []*model.Snapshot{world(2), world(0), world(0, 0)}, refusal: "had no pod available"},
		"pruned":                    {looks: []*model.Snapshot{world(2), pruned}, refusal: "pruned"},
		"paused":                    {looks: []*model.Snapshot{paused}, refusal: "spec.paused"},
	} {
		w := New(model.Target{Ref: ref})
		var look judge.Look
		for _, look.Snapshot = range c.looks {
			w.Verify(look, true)
		}
		s := w.Describe(look.Snapshot)
		look.Pin = &pin.Pin{Revision: s.Revision, Hash: s.Hash, Previous: s.Stable}
		step := w.Undo(look, recovery.Progress{Asked: recovery.Rollback})
		if c.from != "" && (step.Write == nil || step.Write.Verb != model.Restore || step.Write.Version != 77 || step.Write.From != c.from) {
			t.Errorf("%s: got %+v, want a restore of %s", name, step, c.from)
		}
		if c.refusal != "" && (step.Write != nil || !strings.Contains(step.Report, c.refusal)) {
			t.Errorf("%s: got %+v, want the refusal %q", name, step, c.refusal)
		}
	}
}

func newJudge(options judge.Options) *judge.Judge {
	return judge.New(ref, func() judge.KindRules { return New(model.Target{Ref: ref}) }, options, judge.Instruction{})
}
