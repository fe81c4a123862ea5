package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unruly plays a recording as bad watches would deliver it. Like a real cluster,
// it answers a fresh read with the truth.
type unruly struct {
	truth, queue []recording.Entry
	length, now  time.Duration
	writes       []aimedWrite
}

// aimedWrite is a write, with the workload that it was for.
type aimedWrite struct {
	model.Write
	target model.Ref
}

// watch is one collection of one workload.
type watch struct {
	target     model.Ref
	collection model.Collection
}

var lags = rapid.SampledFrom([]int64{0, 0, 5, 200, 1500})

// disturb plays the recording as a worse connection would have delivered it.
func disturb(t *rapid.T, from tape) *unruly {
	// The extra time covers the longest lag, and then the judge's longest doubt of a status.
	u := &unruly{truth: from.Entries, length: from.Length + 15*time.Second}
	if from.throughArgoCD() {
		u.queue = disturbPolls(t, from)
	} else {
		u.queue = disturbWatches(t, from)
	}
	slices.SortStableFunc(u.queue, byTime)
	return u
}

func byTime(a, b recording.Entry) int { return cmp.Compare(a.Millis, b.Millis) }

// isOwnRequest reports whether the entry belongs to a request of the recorded gate. The gate under test makes its own.
func isOwnRequest(e recording.Entry) bool { return e.Op == model.OpAsk || e.Op == model.OpWrote }

// disturbWatches repeats events, drops some before a re-list, and lets each watch lag by its own amount.
func disturbWatches(t *rapid.T, from tape) []recording.Entry {
	// The gate starts a deploy command only once it has read everything, so nothing from before that can come after it.
	deployAt := slices.IndexFunc(from.Entries, func(e recording.Entry) bool { return e.Op == model.OpDeploy })
	var queue []recording.Entry
	var watches []watch
	lag, dropping := map[watch]int64{}, map[watch]bool{}
	for i, e := range from.Entries {
		if isOwnRequest(e) {
			continue
		}
		if len(e.Batches) == 0 || i < deployAt {
			queue = append(queue, e)
			continue
		}
		for _, batch := range e.Batches {
			w := watch{e.Target, batch.Collection}
			if !slices.Contains(watches, w) {
				watches = append(watches, w)
				lag[w] = lags.Draw(t, fmt.Sprintf("lag of %s of %s", w.collection, w.target))
			}
			next := e
			next.Millis, next.Batches = e.Millis+lag[w], []model.Batch{batch}
			fate := rapid.IntRange(0, 9).Draw(t, "fate")
			watched := e.Op == model.OpPut || e.Op == model.OpDelete
			dropped := fate == 9 || (dropping[w] && fate > 2)
			switch {
			case watched && dropped:
				dropping[w] = true
				continue
			case dropping[w] || e.Op == model.OpRead:
				dropping[w] = false
				next.Op, next.Batches = model.OpList, listed(from.Entries[:i+1], w.target, w.collection)
			case fate == 8:
				queue = append(queue, next)
			}
			queue = append(queue, next)
		}
	}
	// A watch that dropped its last events lists again too.
	for _, w := range watches {
		if dropping[w] {
			relist := model.Change{Op: model.OpList, Target: w.target, Batches: listed(from.Entries, w.target, w.collection)}
			queue = append(queue, recording.Entry{Millis: from.Length.Milliseconds() + lag[w], Change: relist})
		}
	}
	return queue
}

// disturbPolls repeats some answers of Argo CD, and makes some slow. There is one poller, so a slow answer holds up all that follow.
func disturbPolls(t *rapid.T, from tape) []recording.Entry {
	var queue []recording.Entry
	var heldUntil int64
	for _, e := range from.Entries {
		if isOwnRequest(e) {
			continue
		}
		if e.Op == model.OpRead {
			e.Op = model.OpList
		}
		heldUntil = max(heldUntil, e.Millis+lags.Draw(t, "lag"))
		e.Millis = heldUntil
		queue = append(queue, e)
		if e.Op == model.OpList && rapid.IntRange(0, 9).Draw(t, "fate") == 9 {
			queue = append(queue, e)
		}
	}
	return queue
}

// listed returns what lists of those collections of the target would hold after these entries.
func listed(entries []recording.Entry, target model.Ref, collections ...model.Collection) []model.Batch {
	var s model.Snapshot
	versions := map[model.Collection]uint64{}
	for _, e := range entries {
		if e.Target != target {
			continue
		}
		s.Apply(e.Change, 0)
		for _, b := range e.Batches {
			versions[b.Collection] = max(versions[b.Collection], b.Version, newestVersion(b.Objects))
		}
	}
	var batches []model.Batch
	for _, c := range collections {
		if s.Answered(c) {
			batch := model.Batch{Collection: c, Version: versions[c], Unreadable: s.Unreadable(c), Late: s.Awaited(c), Objects: s.Objects}
			batches = append(batches, batch)
		}
	}
	return batches
}

// newestVersion is that of the one object in a watch event.
func newestVersion(o model.Objects) uint64 {
	switch {
	case len(o.Rollouts) > 0:
		return o.Rollouts[0].Version
	case len(o.Builtins) > 0:
		return o.Builtins[0].Version
	case len(o.Revisions) > 0:
		return o.Revisions[0].Version
	case len(o.Workloads) > 0:
		return o.Workloads[0].Version
	case len(o.ReplicaSets) > 0:
		return o.ReplicaSets[0].Version
	case len(o.Statuses) > 0:
		return o.Statuses[0].Version
	case len(o.Services) > 0:
		return o.Services[0].Version
	case len(o.Pods)+len(o.AnalysisPods) > 0:
		return slices.Concat(o.Pods, o.AnalysisPods)[0].Version
	case len(o.Runs)+len(o.Experiments) > 0:
		return slices.Concat(o.Runs, o.Experiments)[0].Version
	case len(o.Events)+len(o.PodEvents) > 0:
		return slices.Concat(o.Events, o.PodEvents)[0].Version
	}
	return 0
}

func (u *unruly) Next(_ context.Context, wake time.Duration) (model.Change, time.Duration) {
	next := recording.Entry{Millis: u.length.Milliseconds(), Change: model.Change{Op: model.OpFault, Reason: string(result.RecordingEnded)}}
	if len(u.queue) > 0 {
		next = u.queue[0]
	}
	if at := time.Duration(next.Millis) * time.Millisecond; wake < at {
		u.now, next = max(u.now, wake), recording.Entry{}
	} else {
		u.now, u.queue = max(u.now, at), u.queue[min(1, len(u.queue)):]
	}
	return next.Change, u.now
}

const roundTrip = 50

func (u *unruly) answer(c model.Change) { u.answerAt(u.now.Milliseconds()+roundTrip, c) }

func (u *unruly) answerAt(millis int64, c model.Change) {
	e := recording.Entry{Millis: millis, Change: c}
	at, _ := slices.BinarySearchFunc(u.queue, e, byTime)
	u.queue = slices.Insert(u.queue, at, e)
}

// readTime returns when a read is answered. While the recorded gate was waiting for one too, the recording may not hold the truth yet.
func (u *unruly) readTime(key model.Ref) int64 {
	soonest, asked := u.now.Milliseconds()+roundTrip, false
	for _, e := range u.truth {
		switch {
		case e.Target != key:
		case e.Op == model.OpAsk:
			asked = e.Millis <= soonest
		case e.Op == model.OpRead && asked && e.Millis > soonest:
			return e.Millis
		}
	}
	return soonest
}

func (u *unruly) Read(key model.Ref) {
	at := u.readTime(key)
	past := slices.DeleteFunc(slices.Clone(u.truth), func(e recording.Entry) bool { return e.Millis > at })
	read := model.Change{Op: model.OpRead, Target: key, Batches: listed(past, key,
		model.Rollouts, model.Builtins, model.Revisions, model.Workloads, model.ReplicaSets, model.Services,
		model.Runs, model.Experiments, model.Events, model.Statuses, model.Pods, model.PodEvents)}
	for _, e := range past {
		if e.Target == key && e.App != nil {
			read.App, read.Owners = e.App, e.Owners
		}
		if e.Target == key && !e.ServerTime.IsZero() { // every answer of an API server gives its time
			read.ServerTime = e.ServerTime.Add(time.Duration(at-e.Millis) * time.Millisecond)
		}
	}
	u.answerAt(at, read)
}

func (u *unruly) Write(key model.Ref, w model.Write) {
	u.writes = append(u.writes, aimedWrite{w, key})
	u.answer(model.Change{Op: model.OpWrote, Target: key, Wrote: &model.Wrote{Verb: w.Verb, Conflict: true}})
}

func (u *unruly) Logs(key model.Ref, _ []model.LogRef) {
	u.answer(model.Change{Op: model.OpLogs, Target: key})
}
