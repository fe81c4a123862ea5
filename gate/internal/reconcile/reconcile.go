// Package reconcile is the gate's one loop: observe, judge, act if asked,
// repeat. It cannot tell a cluster from a recording.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	heartbeat = 30 * time.Second
	// lastRead is how long the read that confirms a timeout may take.
	lastRead = 6 * time.Second
)

// Source is where changes and the time come from.
type Source interface {
	// Next returns the next change and the time since the run began. It returns
	// a tick at wake if nothing happens before, and at once when ctx ends.
	Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration)
	// Read, Write and Logs return at once. Each is answered through Next.
	Read(model.Ref)
	Write(model.Ref, model.Write)
	Logs(model.Ref, []model.LogRef)
}

// Config is one run.
type Config struct {
	Targets   []model.Target
	Options   judge.Options
	MaxOutage time.Duration
	// Say gets each line of progress. The key is zero for a line about the whole run.
	Say func(at time.Duration, about model.Ref, line result.Line)
	// Record gets each change, if it is set.
	Record func(at time.Duration, change model.Change)
}

// tracker is one Rollout's part of the loop.
type tracker struct {
	key      model.Ref
	options  judge.Options
	judge    *judge.Judge
	snapshot model.Snapshot
	wake     time.Duration
	done     bool
	// sorted is the containers that the shared images were last matched against.
	sorted []model.Container
}

type loop struct {
	Config
	source   Source
	trackers []*tracker
	byKey    map[model.Ref]*tracker
	open     int
	images   images

	now, lastLine time.Duration
	// outage is the last error while the cluster cannot be seen.
	outage     string
	blindSince time.Duration
	// ended is why the whole run was stopped.
	ended *result.Problem
}

// Run follows every target to its verdict. To cancel it, end ctx with a
// *result.Problem as the cause.
func Run(ctx context.Context, source Source, config Config) result.Run {
	l := &loop{Config: config, source: source, byKey: map[model.Ref]*tracker{}, open: len(config.Targets)}
	l.images = newImages(config)
	for _, target := range config.Targets {
		t := &tracker{key: target.Ref, options: config.Options, wake: judge.Never}
		t.options.Expect.Manifest = target.Manifest
		t.options.AwaitRollout = t.options.AwaitRollout || t.options.Expect.Any()
		if l.images.shared {
			t.options.Expect.Images = nil
		}
		t.judge = judge.New(t.key, t.options)
		l.trackers, l.byKey[t.key] = append(l.trackers, t), t
	}
	for l.ended == nil && (l.open > 0 || l.awaitingImages()) {
		change, now := source.Next(ctx, l.nextWake())
		if ctx.Err() != nil {
			problem, _ := errors.AsType[*result.Problem](context.Cause(ctx))
			problem = cmp.Or(problem, &result.Problem{Reason: result.Interrupted, Message: "the run was cancelled"})
			change = model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: problem.Message}
		}
		l.now = now
		l.handle(change)
	}
	return l.result()
}

func (l *loop) record(change model.Change) {
	if l.Record != nil && change.Op != model.OpTick && change.Op != model.OpLogs {
		l.Record(l.now, change)
	}
}

func (l *loop) handle(change model.Change) {
	t := l.byKey[change.Target]
	if t != nil && t.done && !l.mayGain(t) {
		change, t = model.Change{}, nil
	}
	l.record(change)
	switch {
	case change.Op == model.OpFault:
		l.fault(t, &result.Problem{Reason: result.Reason(change.Reason), Message: change.Message})
	case change.Op == model.OpBlind || change.Op == model.OpSight:
		l.setSight(change)
	case t != nil && change.Op != model.OpAsk:
		t.snapshot.Apply(change, l.now)
		l.sortImages(t)
		l.observe(t, change)
	}
	l.releaseImages()
	for _, t := range l.trackers {
		if !t.done && t.wake <= l.now {
			l.observe(t, model.Change{})
		}
	}
	l.enforceLimits()
	l.beat()
}

func (l *loop) input(t *tracker, change model.Change) judge.Input {
	return judge.Input{Snapshot: &t.snapshot, Now: l.now, Change: change, Blind: l.outage != "", Unsorted: l.unsorted(t)}
}

func (l *loop) observe(t *tracker, change model.Change) {
	if t.done || l.held(t) {
		t.wake = judge.Never
		return
	}
	if l.images.expired && len(l.images.unplaced) > 0 && t.imagesOnly() {
		t.judge.Disarm()
	}
	l.carryOut(t, t.judge.Observe(l.input(t, change)))
}

func (l *loop) carryOut(t *tracker, d judge.Decision) {
	for _, line := range d.Lines {
		l.say(t.key, line)
	}
	if d.Read {
		l.record(model.Change{Op: model.OpAsk, Target: t.key})
		l.source.Read(t.key)
	}
	if d.Write != nil {
		l.source.Write(t.key, *d.Write)
	}
	if d.Logs != nil {
		l.source.Logs(t.key, d.Logs)
	}
	if t.wake, t.done = d.Wake, d.Done; d.Done {
		l.open--
		if r := t.judge.Result(); len(l.trackers) > 1 {
			l.say(t.key, result.Line{Text: fmt.Sprintf("%s: %s", r.Verdict, r.Message)})
		}
	}
}

// fault ends one tracker, or the whole run if t is nil.
func (l *loop) fault(t *tracker, problem *result.Problem) {
	trackers := []*tracker{t}
	if t == nil {
		trackers, l.ended = l.trackers, problem
	}
	for _, t := range trackers {
		if !t.done {
			l.carryOut(t, t.judge.Stop(l.input(t, model.Change{}), problem.Reason, problem.Message))
		}
	}
}

func (l *loop) setSight(change model.Change) {
	switch {
	case change.Op == model.OpBlind && l.outage == "":
		l.blindSince = l.now
		l.say(model.Ref{}, result.Line{Kind: result.WarningLine, Text: change.Message + "; retrying, stall clock stopped"})
	case change.Op == model.OpSight && l.outage != "":
		l.say(model.Ref{}, result.Line{Text: "the cluster is back after " + result.Duration(l.now-l.blindSince)})
	}
	l.outage = change.Message
	for _, t := range l.trackers {
		l.observe(t, change)
	}
}

// enforceLimits ends what no judge can end, because it cannot see.
func (l *loop) enforceLimits() {
	if l.outage != "" && l.now >= l.blindSince+l.MaxOutage {
		l.fault(nil, &result.Problem{Reason: result.ClusterUnreachable, Message: fmt.Sprintf("after %s of retrying, %s", result.Duration(l.now-l.blindSince), l.outage)})
	}
	timeout := l.Options.Timeout
	if timeout == 0 || l.now < timeout {
		return
	}
	for _, t := range l.trackers {
		if !t.done && !t.judge.Decided() && (l.outage != "" || !t.snapshot.Loaded() || l.now >= timeout+lastRead) {
			l.fault(t, &result.Problem{Reason: result.ClusterUnreachable, Message: fmt.Sprintf("--timeout %s ran out with no view of the Rollout: %s",
				result.Duration(timeout), cmp.Or(l.outage, "no answer from the API server, or from the credential plugin"))})
		}
	}
}

func (l *loop) nextWake() time.Duration {
	wake := l.lastLine + heartbeat
	sooner := func(at time.Duration, applies bool) {
		if applies && at > l.now {
			wake = min(wake, at)
		}
	}
	for _, t := range l.trackers {
		wake = min(wake, t.wake)
	}
	sooner(l.blindSince+l.MaxOutage, l.outage != "")
	sooner(l.Options.Timeout, l.Options.Timeout > 0)
	sooner(l.Options.Timeout+lastRead, l.Options.Timeout > 0)
	sooner(l.Options.SyncTimeout, len(l.images.unplaced) > 0)
	return wake
}

func (l *loop) say(about model.Ref, line result.Line) {
	l.lastLine = l.now
	l.Say(l.now, about, line)
}

// beat shows that the gate is alive, since some CI systems end a quiet job.
func (l *loop) beat() {
	switch {
	case l.now < l.lastLine+heartbeat:
	case l.outage != "":
		l.say(model.Ref{}, result.Line{Text: "still retrying: " + l.outage})
	case len(l.trackers) == 1:
		l.say(l.trackers[0].key, l.trackers[0].judge.Heartbeat(l.now))
	default:
		l.say(model.Ref{}, result.Line{Text: fmt.Sprintf("still following %d of %d Rollouts", l.open, len(l.trackers))})
	}
}

func (l *loop) result() result.Run {
	rollouts := make([]result.Rollout, len(l.trackers))
	for i, t := range l.trackers {
		rollouts[i] = t.judge.Result()
	}
	run := result.Of(rollouts)
	if l.ended != nil && (l.ended.Reason.Verdict() == result.Cancelled || len(l.images.unplaced) > 0) {
		run = run.Unless(l.ended.Reason, l.ended.Message)
	}
	if len(l.images.unplaced) > 0 {
		run = run.Unless(result.UpdateNotSynced, l.images.complaint())
	}
	return run
}
