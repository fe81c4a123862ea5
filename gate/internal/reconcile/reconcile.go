// Package reconcile is the gate's one loop: observe, judge, act if asked,
// repeat. It cannot tell a cluster from a recording, and leaves every decision
// about a workload to package release.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/release"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	heartbeat = 30 * time.Second
	// lastReads is how long the reads that confirm a timeout may take while the cluster answers: many
	// workloads over a slow link need a while. The gate that wrote format 1 gave them lastReadsOfFormat1.
	lastReads, lastReadsOfFormat1 = time.Minute, 6 * time.Second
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

// poller is a Source that pays for each workload that it goes on reading.
type poller interface{ Forget(model.Ref) }

// objectFollower is a Source that can watch objects of any kind. A recording holds what was seen of them already.
type objectFollower interface{ FollowObjects(model.ObjectGroup) }

// Config is one run.
type Config struct {
	Targets   []model.Target
	Options   release.Options
	MaxOutage time.Duration
	// Say gets each line of progress. The ref is zero for a line about the whole run.
	Say func(at time.Duration, about model.Ref, line result.Line)
	// Run starts a command, whose end comes through the source. It is nil in a replay.
	Run func(model.Command)
	// Record gets each change, if it is set.
	Record func(at time.Duration, change model.Change)
}

type loop struct {
	Config
	source  Source
	release *release.Release

	now, lastLine time.Duration
	// outage is the last error while the cluster cannot be seen.
	outage     string
	blindSince time.Duration
	// stopped is why the whole run was ended.
	stopped *result.Problem
}

// Run follows every target to its verdict. To cancel it, end ctx with a
// *result.Problem as the cause.
func Run(ctx context.Context, source Source, config Config) result.Run {
	l := &loop{Config: config, source: source, release: release.New(config.Targets, config.Options)}
	for l.stopped == nil && !l.release.Over() || l.release.Finishing() {
		change, now := source.Next(ctx, l.nextWake())
		l.now = now
		if ctx.Err() != nil {
			if change.Op == model.OpWrote || change.Op == model.OpRead {
				l.handle(change) // a rollback that is being finished waits for this answer
			}
			problem, _ := errors.AsType[*result.Problem](context.Cause(ctx))
			problem = cmp.Or(problem, &result.Problem{Reason: result.Interrupted, Message: "the run was cancelled"})
			change = model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: problem.Message}
			ctx = context.WithoutCancel(ctx) // a rollback may still have a write to make
		}
		l.handle(change)
	}
	return l.release.Result(l.stopped)
}

func (l *loop) moment() delivery.Moment { return delivery.Moment{Now: l.now, Blind: l.outage != ""} }

func (l *loop) record(change model.Change) {
	if l.Record != nil && change.Op != model.OpTick && change.Op != model.OpLogs {
		l.Record(l.now, change)
	}
}

func (l *loop) handle(change model.Change) {
	if l.release.Ignores(change.Target) {
		if source, polls := l.source.(poller); polls {
			source.Forget(change.Target)
		}
		change = model.Change{}
	}
	l.record(change)
	switch change.Op {
	case model.OpFault:
		l.stop(change.Target, result.Problem{Reason: result.Reason(change.Reason), Message: change.Message})
		change = model.Change{}
	case model.OpBlind, model.OpSight:
		l.noteOutage(change)
	}
	l.carryOut(l.release.Observe(l.moment(), change))
	l.enforceLimits()
	l.beat()
}

func (l *loop) carryOut(requests []delivery.Request) {
	for _, d := range requests {
		for _, line := range d.Lines {
			l.say(d.About, line)
		}
		if d.Command != nil {
			l.start(*d.Command)
		}
		if source, follows := l.source.(objectFollower); follows && d.Follow != nil {
			source.FollowObjects(*d.Follow)
		}
		if d.Read {
			l.record(model.Change{Op: model.OpAsk, Target: d.About})
			l.source.Read(d.About)
		}
		if d.Write != nil {
			l.source.Write(d.About, *d.Write)
		}
		if d.Logs != nil {
			l.source.Logs(d.About, d.Logs)
		}
	}
}

// start has a command run. A replay runs nothing: the recording holds the answer.
func (l *loop) start(command model.Command) {
	if l.Run != nil {
		l.record(command.Started())
		l.Run(command)
	}
}

// stop ends one workload's part of the run, or all of it if ref is zero.
func (l *loop) stop(ref model.Ref, problem result.Problem) {
	if ref == (model.Ref{}) {
		l.stopped = &problem
	}
	l.carryOut(l.release.Stop(l.moment(), ref, problem))
}

func (l *loop) noteOutage(change model.Change) {
	switch {
	case change.Op == model.OpBlind && l.outage == "":
		l.blindSince = l.now
		l.say(model.Ref{}, result.Line{Kind: result.WarningLine, Text: change.Message + "; retrying"})
	case change.Op == model.OpSight && l.outage != "":
		l.say(model.Ref{}, result.Line{Text: "the cluster is back after " + result.Duration(l.now-l.blindSince)})
	}
	l.outage = change.Message
}

// enforceLimits ends what no judge can end, because it cannot see the cluster.
func (l *loop) enforceLimits() {
	if l.outage != "" && l.now >= l.blindSince+l.MaxOutage {
		l.stop(model.Ref{}, result.Problem{Reason: result.ClusterUnreachable, Message: fmt.Sprintf("after %s of retrying, %s", result.Duration(l.now-l.blindSince), l.outage)})
	}
	timeout := l.Options.Timeout
	if timeout == 0 || l.now < timeout {
		return
	}
	// The judge of a workload that has been read gets some time to confirm a verdict of its own.
	for _, ref := range l.release.Undecided(l.outage == "" && l.now < l.endOfLastReads()) {
		l.stop(ref, result.Problem{Reason: result.ClusterUnreachable, Message: fmt.Sprintf("--timeout %s ran out with no view of the %s: %s",
			result.Duration(timeout), ref.Kind, cmp.Or(l.outage, "no answer from the API server, or from the credential plugin"))})
	}
}

func (l *loop) endOfLastReads() time.Duration {
	if l.Options.OldRecording {
		return l.Options.Timeout + lastReadsOfFormat1
	}
	return l.Options.Timeout + lastReads
}

func (l *loop) nextWake() time.Duration {
	wake := min(l.lastLine+heartbeat, l.release.Wake())
	sooner := func(at time.Duration, applies bool) {
		if applies && at > l.now {
			wake = min(wake, at)
		}
	}
	sooner(l.blindSince+l.MaxOutage, l.outage != "")
	sooner(l.Options.Timeout, l.Options.Timeout > 0)
	sooner(l.endOfLastReads(), l.Options.Timeout > 0)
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
	default:
		l.say(l.release.Heartbeat(l.now))
	}
}
