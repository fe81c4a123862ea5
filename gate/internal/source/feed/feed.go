// Package feed is the part that every live source shares. It queues changes for the
// loop, runs the source's goroutines, and tells the loop when the source is blind.
package feed

import (
	"context"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Feed is the queue between a source and the loop. It is safe for concurrent use.
type Feed struct {
	start   time.Time
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	changes chan model.Change
	outage  outage
}

// New returns an open Feed. Times are counted from start.
func New(start time.Time) *Feed {
	f := &Feed{start: start, changes: make(chan model.Change, 64), outage: outage{failing: map[any]bool{}}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// Context ends when the Feed is closed. Every request of the source runs under it.
func (f *Feed) Context() context.Context { return f.ctx }

// Go runs a goroutine that Close waits for.
func (f *Feed) Go(work func()) { f.workers.Go(work) }

// Close ends every request.
func (f *Feed) Close() {
	f.stop()
	f.workers.Wait()
}

// Now returns the time since the start, in whole milliseconds. A recording holds
// nothing finer, and must replay to the same decisions.
func (f *Feed) Now() time.Duration { return time.Since(f.start).Truncate(time.Millisecond) }

// Next returns the next change and its time, or a tick at wake. When ctx ends it returns at once.
func (f *Feed) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	var change model.Change
	select {
	case change = <-f.changes:
	case <-time.After(wake - f.Now()):
	case <-ctx.Done():
	}
	return change, f.Now()
}

// Emit hands the loop a change that the source has seen.
func (f *Feed) Emit(c model.Change) { f.Tell(f.ctx, c) }

// Tell hands the loop a change from anywhere, unless ctx ends first.
func (f *Feed) Tell(ctx context.Context, c model.Change) {
	select {
	case f.changes <- c:
	case <-ctx.Done():
	}
}

// Fault ends one workload, or the whole run if the Ref is zero.
func (f *Feed) Fault(workload model.Ref, problem *result.Problem) {
	f.Emit(model.Change{Op: model.OpFault, Target: workload, Reason: string(problem.Reason), Message: problem.Message})
}

// AnswerLogs reads the logs side by side in the background, and emits them as one change.
func (f *Feed) AnswerLogs(about model.Ref, refs []model.LogRef, read func(model.LogRef) model.Log) {
	f.Go(func() {
		logs := make([]model.Log, len(refs))
		var all sync.WaitGroup
		for i, ref := range refs {
			all.Go(func() { logs[i] = read(ref) })
		}
		all.Wait()
		f.Emit(model.Change{Op: model.OpLogs, Target: about, Logs: logs})
	})
}
