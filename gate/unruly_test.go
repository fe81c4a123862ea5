package gate

import (
	"cmp"
	"context"
	"maps"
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
	writes       []model.Write
}

// disturb repeats events, drops some before a re-list, and lets each watch lag by its own amount.
func disturb(t *rapid.T, from tape) *unruly {
	// The extra time covers the longest lag, and then the judge's longest doubt of a status.
	u := &unruly{truth: from.Entries, length: from.Length + 15*time.Second}
	lag, dropping := map[model.Collection]int64{}, map[model.Collection]bool{}
	for i, e := range from.Entries {
		if e.Op == model.OpAsk || e.Op == model.OpWrote {
			continue
		}
		if len(e.Batches) == 0 {
			u.queue = append(u.queue, e)
		}
		for _, batch := range e.Batches {
			kind := batch.Collection
			if _, drawn := lag[kind]; !drawn {
				lag[kind] = rapid.SampledFrom([]int64{0, 0, 5, 200, 1500}).Draw(t, "lag of "+string(kind))
			}
			next := recording.Entry{Millis: e.Millis + lag[kind], Change: model.Change{Op: e.Op, Target: e.Target, Batches: []model.Batch{batch}, ServerTime: e.ServerTime}}
			fate := rapid.IntRange(0, 9).Draw(t, "fate")
			switch watched := e.Op == model.OpPut || e.Op == model.OpDelete; {
			case watched && (fate == 9 || dropping[kind] && fate > 2):
				dropping[kind] = true
				continue
			case dropping[kind] || e.Op == model.OpRead:
				dropping[kind] = false
				next.Op, next.Batches = model.OpList, listed(from.Entries[:i+1], kind)
			case fate == 8:
				u.queue = append(u.queue, next)
			}
			u.queue = append(u.queue, next)
		}
	}
	// A watch that dropped its last events lists again too.
	for _, kind := range slices.Sorted(maps.Keys(dropping)) {
		if dropping[kind] {
			relist := model.Change{Op: model.OpList, Target: from.Targets[0].Ref, Batches: listed(from.Entries, kind)}
			u.queue = append(u.queue, recording.Entry{Millis: from.Length.Milliseconds() + lag[kind], Change: relist})
		}
	}
	slices.SortStableFunc(u.queue, func(a, b recording.Entry) int { return cmp.Compare(a.Millis, b.Millis) })
	return u
}

// listed returns what lists of those kinds would hold after these entries.
func listed(entries []recording.Entry, kinds ...model.Collection) []model.Batch {
	var s model.Snapshot
	versions := map[model.Collection]uint64{}
	for _, e := range entries {
		s.Apply(e.Change, 0)
		for _, b := range e.Batches {
			versions[b.Collection] = max(versions[b.Collection], b.Version, newestVersion(b.Objects))
		}
	}
	var batches []model.Batch
	for _, kind := range kinds {
		if s.Answered(kind) {
			batches = append(batches, model.Batch{Collection: kind, Version: versions[kind], Unreadable: s.Unreadable(kind), Objects: s.Objects})
		}
	}
	return batches
}

// newestVersion is that of the one object in a watch event.
func newestVersion(o model.Objects) uint64 {
	switch {
	case len(o.Rollouts) > 0:
		return o.Rollouts[0].Version
	case len(o.Workloads) > 0:
		return o.Workloads[0].Version
	case len(o.ReplicaSets) > 0:
		return o.ReplicaSets[0].Version
	case len(o.Services) > 0:
		return o.Services[0].Version
	case len(o.Pods) > 0:
		return o.Pods[0].Version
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

func (u *unruly) answer(c model.Change) {
	e := recording.Entry{Millis: u.now.Milliseconds() + roundTrip, Change: c}
	at, _ := slices.BinarySearchFunc(u.queue, e, func(a, b recording.Entry) int { return cmp.Compare(a.Millis, b.Millis) })
	u.queue = slices.Insert(u.queue, at, e)
}

func (u *unruly) Read(key model.Ref) {
	past := slices.DeleteFunc(slices.Clone(u.truth), func(e recording.Entry) bool { return e.Millis > u.now.Milliseconds()+roundTrip })
	u.answer(model.Change{Op: model.OpRead, Target: key, Batches: listed(past,
		model.Rollouts, model.Workloads, model.ReplicaSets, model.Services, model.Runs, model.Experiments, model.Events, model.Pods, model.PodEvents)})
}

func (u *unruly) Write(key model.Ref, w model.Write) {
	u.writes = append(u.writes, w)
	u.answer(model.Change{Op: model.OpWrote, Target: key, Wrote: &model.Wrote{Verb: w.Verb, Conflict: true}})
}

func (u *unruly) Logs(key model.Ref, _ []model.LogRef) {
	u.answer(model.Change{Op: model.OpLogs, Target: key})
}
