package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These tests are for states that the test cluster cannot produce, or not in
// reasonable time. All others are live scenarios.

var epoch = time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)

// world is a cluster in which revision 2 of a canary is at its first step.
type world struct {
	t        *testing.T
	judge    *judge.Judge
	snapshot model.Snapshot
	now      time.Duration
	last     judge.Decision
	version  uint64
	writes   []model.Write

	rollout       model.Rollout
	stable, fresh model.ReplicaSet
	runs          []model.Run
	events        []model.Event
	// pods, if set, take the place of the ready ones that fresh counts.
	pods       []model.Pod
	unreadable model.Collection
}

// flags is what a test asks of the judge.
type flags struct {
	Expect           expect.Update
	OnPause          judge.OnPause
	OnFailure        judge.OnFailure
	ProgressDeadline time.Duration
	Strict           bool
}

func (f flags) newJudge() *judge.Judge {
	options := judge.Options{Grace: time.Minute, SyncTimeout: 10 * time.Minute, ProgressDeadline: f.ProgressDeadline, Strict: f.Strict}
	instruction := judge.Instruction{
		Expect: f.Expect, ExpectedBy: options.SyncTimeout, OnPause: cmp.Or(f.OnPause, judge.PauseWait),
		Writes: judge.Writes{Promote: f.OnPause == judge.PausePromote, OnFailure: f.OnFailure},
	}
	ref := model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "web"}
	return judge.New(ref, func() judge.KindRules { return New() }, options, instruction)
}

func newWorld(t *testing.T, opts flags, steps ...model.Step) *world {
	template := func(mark string) model.Template { return model.Template{Digest: mark, Marks: []string{mark}} }
	return &world{
		t: t, judge: opts.newJudge(),
		rollout: model.Rollout{
			Meta: model.Meta{Name: "web", UID: "ro"}, Generation: 2, Revision: 2, Replicas: 4, MaxUnavailable: 1, DeadlineSeconds: 600,
			Template: template("v2"), Canary: &model.Canary{Steps: steps, MaxWeight: 100},
			Status: model.Status{ObservedGeneration: 2, Phase: "Progressing", Hash: "new", StableHash: "old", Updated: 2},
		},
		stable: model.ReplicaSet{
			Meta:     model.Meta{Name: "web-old", UID: "rs1", Owner: "ro", Created: epoch.Add(-time.Hour)},
			Revision: 1, Hash: "old", Template: template("v1"), Desired: 4, Pods: 4, Available: 4,
		},
		fresh: model.ReplicaSet{
			Meta:     model.Meta{Name: "web-new", UID: "rs2", Owner: "ro", Created: epoch},
			Revision: 2, Hash: "new", Template: template("v2"), Desired: 2, Pods: 2, Available: 2,
		},
	}
}

var (
	weightStep   = model.Step{Kind: model.StepWeight, Weight: 50}
	manualStep   = model.Step{Kind: model.StepManual}
	analysisStep = model.Step{Kind: model.StepAnalysis}
)

func (w *world) promote() {
	s := &w.rollout.Status
	s.StableHash, s.Phase, s.StepIndex, s.Updated, s.Pauses = "new", "Healthy", len(w.rollout.Steps()), 4, nil
	w.fresh.Desired, w.fresh.Pods, w.fresh.Available = 4, 4, 4
	w.stable.Desired, w.stable.Pods, w.stable.Available = 0, 0, 0
}

func (w *world) pauseAt(index int) {
	w.rollout.Status.StepIndex, w.rollout.Status.ControllerPause = index, true
	w.rollout.Status.Pauses = []model.Pause{{Reason: model.PauseStep, Since: epoch.Add(w.now)}}
}

func (w *world) addRun(name string, role model.Role, phase model.Phase) *model.Run {
	w.runs = append(w.runs, model.Run{Meta: model.Meta{Name: name, UID: name, Owner: "ro", Created: epoch.Add(w.now)}, Role: role, Revision: 2, Hash: "new", Phase: phase})
	return &w.runs[len(w.runs)-1]
}

func (w *world) addEvent(reason model.EventReason, message string) {
	w.events = append(w.events, model.Event{Meta: model.Meta{Name: string(reason) + message, Owner: "ro"}, Reason: reason, Message: message, Count: 1, Last: epoch.Add(w.now)})
}

func (w *world) change(op model.Op) model.Change {
	w.version++
	o := model.Objects{
		Rollouts: []model.Rollout{w.rollout}, ReplicaSets: []model.ReplicaSet{w.stable, w.fresh},
		Runs: slices.Clone(w.runs), Events: slices.Clone(w.events), Pods: slices.Clone(w.pods),
	}
	for i := 0; w.pods == nil && i < w.fresh.Available; i++ {
		name := fmt.Sprint("web-new-", i)
		o.Pods = append(o.Pods, model.Pod{Meta: model.Meta{Name: name, UID: name, Owner: w.fresh.UID, Version: w.version, Created: epoch}, Scheduled: true, Ready: true})
	}
	if op != model.OpRead {
		w.rollout.Version = w.version
	}
	o.Rollouts[0].Version = w.rollout.Version
	for i := range o.ReplicaSets {
		o.ReplicaSets[i].Version = w.version
	}
	for i := range o.Runs {
		o.Runs[i].Version = w.version
	}
	c := model.Change{Op: op, ServerTime: epoch.Add(w.now)}
	for _, kind := range []model.Collection{model.Rollouts, model.ReplicaSets, model.Runs, model.Experiments, model.Events, model.Pods} {
		batch := model.Batch{Collection: kind, Version: w.version, Objects: o}
		if kind == w.unreadable {
			batch = model.Batch{Collection: kind, Unreadable: "forbidden"}
		}
		c.Batches = append(c.Batches, batch)
	}
	return c
}

func (w *world) observe(c model.Change) {
	w.snapshot.Apply(c, w.now)
	w.last = w.judge.Observe(judge.Input{Snapshot: &w.snapshot, Loaded: true, Now: w.now, Change: c})
	if w.last.Write != nil {
		w.writes = append(w.writes, *w.last.Write)
	}
	if w.last.Read {
		w.observe(w.change(model.OpRead))
	}
}

// pass shows the judge the present state, and lets that much time go by.
func (w *world) pass(d time.Duration) *world {
	w.observe(w.change(model.OpList))
	until := w.now + d
	for !w.last.Done && w.last.Wake <= until {
		w.now = w.last.Wake
		w.observe(model.Change{})
	}
	if !w.last.Done {
		w.now = until
	}
	return w
}

func (w *world) keepsWaiting() {
	w.t.Helper()
	if w.judge.Reason() != "" {
		r := w.judge.Result()
		w.t.Fatalf("ended at %s with %s: %s", w.now, r.Reason, r.Message)
	}
}

func (w *world) ends(want result.Reason) result.Rollout {
	w.t.Helper()
	if w.judge.Reason() == "" {
		w.t.Fatalf("still waiting at %s (%s), want %s", w.now, w.judge.Heartbeat(w.now).Text, want)
	}
	r := w.judge.Result()
	if r.Reason != want {
		w.t.Fatalf("got %s (%s), want %s", r.Reason, r.Message, want)
	}
	return r
}

func (w *world) endsAt(at time.Duration, want result.Reason) {
	w.t.Helper()
	if w.ends(want); w.now != at {
		w.t.Errorf("ended at %s, want %s", w.now, at)
	}
}
