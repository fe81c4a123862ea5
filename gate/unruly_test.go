package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// unruly plays a recording as bad watches would deliver it. Like a real cluster,
// it answers a fresh read with the truth.
type unruly struct {
	truth, queue []recording.Entry
	length, now  time.Duration
	writes       []argo.Write
}

// disturb repeats events, drops some before a re-list, and lets each watch lag by its own amount.
func disturb(t *rapid.T, from tape) *unruly {
	// The extra time covers the longest lag, and then the judge's longest doubt of a status.
	u := &unruly{truth: from.Entries, length: from.Length + 15*time.Second}
	lag, dropping := map[argo.Kind]int64{}, map[argo.Kind]bool{}
	for i, e := range from.Entries {
		if e.Op == argo.OpAsk || e.Op == argo.OpWrote {
			continue
		}
		if len(e.Batches) == 0 {
			u.queue = append(u.queue, e)
		}
		for _, batch := range e.Batches {
			kind := batch.Kind
			if _, drawn := lag[kind]; !drawn {
				lag[kind] = rapid.SampledFrom([]int64{0, 0, 5, 200, 1500}).Draw(t, "lag of "+string(kind))
			}
			next := recording.Entry{Millis: e.Millis + lag[kind], Change: argo.Change{Op: e.Op, Target: e.Target, Batches: []argo.Batch{batch}, ServerTime: e.ServerTime}}
			fate := rapid.IntRange(0, 9).Draw(t, "fate")
			switch watched := e.Op == argo.OpPut || e.Op == argo.OpDelete; {
			case watched && (fate == 9 || dropping[kind] && fate > 2):
				dropping[kind] = true
				continue
			case dropping[kind] || e.Op == argo.OpRead:
				dropping[kind] = false
				next.Op, next.Batches = argo.OpList, listed(from.Entries[:i+1], kind)
			case fate == 8:
				u.queue = append(u.queue, next)
			}
			u.queue = append(u.queue, next)
		}
	}
	// A watch that dropped its last events lists again too.
	for _, kind := range slices.Sorted(maps.Keys(dropping)) {
		if dropping[kind] {
			relist := argo.Change{Op: argo.OpList, Target: from.Targets[0].Key, Batches: listed(from.Entries, kind)}
			u.queue = append(u.queue, recording.Entry{Millis: from.Length.Milliseconds() + lag[kind], Change: relist})
		}
	}
	slices.SortStableFunc(u.queue, func(a, b recording.Entry) int { return cmp.Compare(a.Millis, b.Millis) })
	return u
}

// listed returns what lists of those kinds would hold after these entries.
func listed(entries []recording.Entry, kinds ...argo.Kind) []argo.Batch {
	var s argo.Snapshot
	versions := map[argo.Kind]uint64{}
	for _, e := range entries {
		s.Apply(e.Change, 0)
		for _, b := range e.Batches {
			versions[b.Kind] = max(versions[b.Kind], b.Version, newestVersion(b.Objects))
		}
	}
	var batches []argo.Batch
	for _, kind := range kinds {
		if s.Answered(kind) {
			batches = append(batches, argo.Batch{Kind: kind, Version: versions[kind], Unreadable: s.Unreadable(kind), Objects: s.Objects})
		}
	}
	return batches
}

// newestVersion is that of the one object in a watch event.
func newestVersion(o argo.Objects) uint64 {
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

func (u *unruly) Next(_ context.Context, wake time.Duration) (argo.Change, time.Duration) {
	next := recording.Entry{Millis: u.length.Milliseconds(), Change: argo.Change{Op: argo.OpFault, Reason: string(result.RecordingEnded)}}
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

func (u *unruly) answer(c argo.Change) {
	e := recording.Entry{Millis: u.now.Milliseconds() + roundTrip, Change: c}
	at, _ := slices.BinarySearchFunc(u.queue, e, func(a, b recording.Entry) int { return cmp.Compare(a.Millis, b.Millis) })
	u.queue = slices.Insert(u.queue, at, e)
}

func (u *unruly) Read(key argo.Key) {
	past := slices.DeleteFunc(slices.Clone(u.truth), func(e recording.Entry) bool { return e.Millis > u.now.Milliseconds()+roundTrip })
	u.answer(argo.Change{Op: argo.OpRead, Target: key, Batches: listed(past,
		argo.Rollouts, argo.Workloads, argo.ReplicaSets, argo.Services, argo.Runs, argo.Experiments, argo.Events, argo.Pods, argo.PodEvents)})
}

func (u *unruly) Write(key argo.Key, w argo.Write) {
	u.writes = append(u.writes, w)
	u.answer(argo.Change{Op: argo.OpWrote, Target: key, Wrote: &argo.Wrote{Verb: w.Verb, Conflict: true}})
}

func (u *unruly) Logs(key argo.Key, _ []argo.LogRef) {
	u.answer(argo.Change{Op: argo.OpLogs, Target: key})
}
