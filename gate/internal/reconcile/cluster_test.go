package reconcile_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/release"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// These tests run the whole loop against a scripted cluster on a virtual clock.
// They are about what the gate does, and when. What the real controller does is
// shown by the live scenarios.

const (
	second = time.Second
	minute = time.Minute
	// latency is how long the API server takes to answer.
	latency = 50 * time.Millisecond
	// horizon is when a run that has not ended is interrupted.
	horizon = 20 * minute
)

var epoch = time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)

// cluster is a reconcile.Source: an API server in memory, with a script.
type cluster struct {
	t    *testing.T
	apps []*app
	// options and maxOutage are the flags of the run.
	options   release.Options
	maxOutage time.Duration

	// forbidden holds the collections that may not be read, and slow those whose first list is late.
	forbidden []model.Collection
	slow      map[model.Collection]time.Duration
	// watchesStale drops every watch event, and readsHang every answer to a fresh read.
	watchesStale, readsHang      bool
	readTime, writeTime, logTime time.Duration
	// answers scripts the next writes, in order. Later ones are accepted.
	answers []answer
	// deploy is the command of --deploy: see deploying.
	deploy func(model.Command)

	// check is the command of --check: see checking.
	check func(model.Command)
	// onWrite, if set, sees each write as it is sent.
	onWrite func(*app, model.Write)

	now     time.Duration
	version uint64
	script  []task
	outbox  []model.Change
	// turns counts the calls of Next since time last moved.
	turns int

	writes   []write
	lines    []line
	recorded []model.Change
}

type task struct {
	at time.Duration
	do func()
}

type line struct {
	at    time.Duration
	about model.Ref
	result.Line
}

func newCluster(t *testing.T) *cluster {
	return &cluster{
		t: t, version: 100, readTime: latency, writeTime: latency, logTime: latency, maxOutage: 5 * minute,
		options: release.Options{
			Options: judge.Options{SyncTimeout: 10 * minute, Grace: minute, Start: epoch}, OnPause: judge.PauseWait, OnFailure: judge.FailureNone,
		},
	}
}

// at schedules a step of the script. The watches report whatever it changes.
func (c *cluster) at(at time.Duration, do func()) {
	c.script = append(c.script, task{at, do})
	slices.SortStableFunc(c.script, func(a, b task) int { return int(a.at - b.at) })
}

func (c *cluster) after(d time.Duration, do func()) { c.at(c.now+d, do) }

func (c *cluster) emit(change model.Change) { c.outbox = append(c.outbox, change) }

func (c *cluster) clock() time.Time { return epoch.Add(c.now).Truncate(second) }

// outage puts the API server out of reach between two times.
func (c *cluster) outage(from, to time.Duration) {
	c.at(from, func() {
		c.watchesStale = true
		c.emit(model.Change{Op: model.OpBlind, Message: "connection refused"})
	})
	c.at(to, func() {
		c.watchesStale = false
		for _, a := range c.apps {
			a.relist()
		}
		c.emit(model.Change{Op: model.OpSight})
	})
}

func (c *cluster) run() outcome { return c.runUntil(c.t.Context()) }

func (c *cluster) runUntil(ctx context.Context) outcome {
	config := reconcile.Config{
		Options: c.options, MaxOutage: c.maxOutage, Run: c.runCommand,
		Say:    func(at time.Duration, about model.Ref, l result.Line) { c.lines = append(c.lines, line{at, about, l}) },
		Record: func(_ time.Duration, change model.Change) { c.recorded = append(c.recorded, change) },
	}
	for _, a := range c.apps {
		config.Targets = append(config.Targets, model.Target{Ref: a.ref, Manifest: a.inManifest})
		a.publish()
	}
	c.at(horizon, func() {
		c.emit(model.Change{Op: model.OpFault, Reason: string(result.Interrupted), Message: "the test is over"})
	})
	return outcome{c, reconcile.Run(ctx, c, config)}
}

func (c *cluster) runCommand(command model.Command) {
	if command.Role == model.RoleCheck {
		c.check(command)
	} else {
		c.deploy(command)
	}
}

func (c *cluster) app(ref model.Ref) *app {
	return c.apps[slices.IndexFunc(c.apps, func(a *app) bool { return a.ref == ref })]
}

func (c *cluster) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	if c.turns++; c.turns > 10_000 {
		c.t.Fatalf("the loop spins at %s", c.now)
	}
	for ctx.Err() == nil {
		if len(c.outbox) > 0 {
			change := c.outbox[0]
			c.outbox = c.outbox[1:]
			return change, c.now
		}
		if len(c.script) == 0 || wake < c.script[0].at {
			c.advance(wake)
			break
		}
		next := c.script[0]
		c.script = c.script[1:]
		c.advance(next.at)
		next.do()
		for _, a := range c.apps {
			a.publish()
		}
	}
	return model.Change{}, c.now
}

func (c *cluster) advance(to time.Duration) {
	if to > c.now {
		c.now, c.turns = to, 0
	}
}

func (c *cluster) Read(ref model.Ref) {
	c.after(c.readTime, func() {
		if !c.readsHang {
			c.emit(c.app(ref).read())
		}
	})
}

func (c *cluster) Logs(ref model.Ref, refs []model.LogRef) {
	c.after(c.logTime, func() {
		c.emit(model.Change{Op: model.OpLogs, Target: ref, Logs: slices.Repeat([]model.Log{{Lines: []string{"panic: boom"}}}, len(refs))})
	})
}

// write is one write as the API server saw it.
type write struct {
	model.Write
	name string
	at   time.Duration
	// read is the version of the written object in the last fresh read since the previous write; 0 if there was none.
	read uint64
}

// answer scripts one write. The zero value is a write that goes through.
type answer struct {
	// before runs while the write is on its way.
	before func()
	// failure is the error that comes back. It leaves open whether the write landed, unless it is a refusal.
	failure        string
	refused, lands bool
	// delay holds the answer back, so that the watches show the write first.
	delay time.Duration
}

var (
	refused       = answer{failure: "denied by the webhook", refused: true}
	lostOnTheWay  = answer{failure: "connection reset"}
	answerWasLost = answer{failure: "connection reset", lands: true}
)

func (c *cluster) Write(ref model.Ref, w model.Write) {
	a := c.app(ref)
	if c.onWrite != nil {
		c.onWrite(a, w)
	}
	c.writes = append(c.writes, write{w, ref.Name, c.now, a.lastRead[targetOf(w)]})
	var script answer
	if len(c.answers) > 0 {
		script, c.answers = c.answers[0], c.answers[1:]
	}
	if script.before != nil {
		c.after(0, script.before)
	}
	c.after(c.writeTime, func() {
		wrote := model.Wrote{Verb: w.Verb, Error: script.failure, Refused: script.refused}
		switch {
		case script.failure != "" && !script.lands:
		case !a.admits(w):
			wrote.Conflict = true
		default:
			if w.Workload == nil && w.Version != a.versionOf(model.Rollouts) {
				wrote.Version = a.versionOf(model.Rollouts) + 1
			}
			wrote.Digest = a.accept(w)
		}
		clear(a.lastRead)
		reply := func() { c.emit(model.Change{Op: model.OpWrote, Target: ref, Wrote: &wrote}) }
		if script.delay > 0 {
			c.after(script.delay, reply)
		} else {
			reply()
		}
	})
}

func targetOf(w model.Write) model.Collection {
	if w.Workload != nil {
		return model.Workloads
	}
	return model.Rollouts
}
