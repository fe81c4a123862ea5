package gate

import (
	"cmp"
	"context"
	goflag "flag"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// The properties are seeded, so CI does not change its mind. Try more with
// -rapid.seed and -rapid.checks.
func init() {
	_ = goflag.Set("rapid.seed", "20261225")
	_ = goflag.Set("rapid.checks", "250")
	_ = goflag.Set("rapid.nofailfile", "true")
}

// tape is a real recording, with its flags and its undisturbed verdict.
type tape struct {
	name string
	*recording.Recording
	config reconcile.Config
	run    result.Run
	// pausedAt is when it first waited for a promotion; 0 if it never did.
	pausedAt time.Duration
}

func (t tape) String() string   { return t.name }
func (t tape) GoString() string { return t.name }

// sawAll reports whether the recording has no outage, during which it would not know the truth.
func (t tape) sawAll() bool {
	return !slices.ContainsFunc(t.Entries, func(e recording.Entry) bool { return e.Op == argo.OpBlind })
}

// allTapes is filled by the first property that runs.
var allTapes []tape

func loadTapes(t *testing.T, keep func(tape) bool) *rapid.Generator[tape] {
	if allTapes == nil {
		for _, name := range recordingNames(t) {
			allTapes = append(allTapes, loadTape(t, name))
		}
	}
	tapes := slices.DeleteFunc(slices.Clone(allTapes), func(t tape) bool { return len(t.Targets) != 1 || !keep(t) })
	if len(tapes) < 10 {
		t.Fatalf("only %d recordings fit this property", len(tapes))
	}
	return rapid.SampledFrom(tapes)
}

func loadTape(t *testing.T, name string) tape {
	rec, err := recording.Read(strings.NewReader(slurp(t, recordingPath(name))))
	if err != nil {
		t.Fatal(err)
	}
	in := &invocation{}
	in.github = report.NewGitHub(io.Discard, in.getenv)
	o, err := in.options(judging, rec.Flags)
	if err != nil {
		t.Fatal(err)
	}
	o.judge.ReadOnly = true
	loaded := tape{name: name, Recording: rec, config: reconcile.Config{Targets: rec.Targets, Options: o.judge, MaxOutage: o.maxOutage}}
	loaded.config.Say = func(at time.Duration, _ argo.Key, line judge.Line) {
		if loaded.pausedAt == 0 && strings.HasPrefix(line.Text, "paused until promoted") {
			loaded.pausedAt = at
		}
	}
	loaded.run = reconcile.Run(t.Context(), rec.Play(), loaded.config)
	loaded.config.Say = func(time.Duration, argo.Key, judge.Line) {}
	return loaded
}

// unruly plays a recording as bad watches would deliver it. Like a real cluster,
// it answers a fresh read with the truth.
type unruly struct {
	truth, queue []recording.Entry
	length, now  time.Duration
	writes       []argo.Write
}

// disturb repeats events, drops some before a re-list, and lets each watch lag by its own amount.
func disturb(t *rapid.T, from tape) *unruly {
	u := &unruly{truth: from.Entries, length: from.Length + 10*time.Second}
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
		argo.Rollouts, argo.Workloads, argo.ReplicaSets, argo.Runs, argo.Experiments, argo.Events, argo.Pods, argo.PodEvents)})
}

func (u *unruly) Write(key argo.Key, w argo.Write) {
	u.writes = append(u.writes, w)
	u.answer(argo.Change{Op: argo.OpWrote, Target: key, Wrote: &argo.Wrote{Verb: w.Verb, Conflict: true}})
}

func (u *unruly) Logs(key argo.Key, _ []argo.LogRef) {
	u.answer(argo.Change{Op: argo.OpLogs, Target: key})
}

func TestPropertyBadWatchesMakeNoPass(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.run.ExitCode != 0 })
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		if run := reconcile.Run(t.Context(), disturb(t, from), from.config); run.ExitCode == 0 {
			t.Fatalf("%s passed (%s), and should end %s", from, run.Message, from.run.Reason)
		}
	})
}

func TestPropertyBadWatchesSpoilNoPass(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.run.Verdict == result.Passed && t.sawAll() })
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		if run := reconcile.Run(t.Context(), disturb(t, from), from.config); run.Verdict != result.Passed {
			t.Fatalf("%s ended %s: %s", from, run.Reason, run.Message)
		}
	})
}

func TestPropertyLongerPauseIsNoStall(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool {
		return t.pausedAt > 0 && t.config.Options.OnPause == judge.PauseWait && t.run.Verdict != result.Stalled && t.run.Verdict != result.Error && t.sawAll()
	})
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		extra := time.Duration(rapid.IntRange(1, 6*3600).Draw(t, "seconds")) * time.Second
		longer := *from.Recording
		longer.Entries, longer.Length = slices.Clone(from.Entries), from.Length+extra
		for i := range longer.Entries {
			if e := &longer.Entries[i]; e.Millis > from.pausedAt.Milliseconds()+roundTrip {
				e.Millis += extra.Milliseconds()
			}
		}
		from.Recording, from.config.Options.Timeout = &longer, 0
		if run := reconcile.Run(t.Context(), disturb(t, from), from.config); run.Verdict == result.Stalled {
			t.Fatalf("%s stalled with %s more of pause: %s", from, extra, run.Message)
		}
	})
}

func TestPropertyWritesAimAtThePinnedUpdate(t *testing.T) {
	tapes := loadTapes(t, func(tape) bool { return true })
	written := 0
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		o := &from.config.Options
		o.ReadOnly, o.OnPause, o.OnFailure = false, judge.PausePromote, judge.FailureAbort
		source := disturb(t, from)
		pinned := reconcile.Run(t.Context(), source, from.config).Rollouts[0]
		written += len(source.writes)
		for _, w := range source.writes {
			r := rolloutAt(from.Entries, w.Version)
			switch {
			case r == nil || pinned.Revision == 0 || r.Revision != pinned.Revision || r.Status.Hash != pinned.PodHash:
				t.Fatalf("%s: %s was aimed at %+v, and revision %d is pinned", from, w.Verb, r, pinned.Revision)
			case w.Verb == argo.Promote && (r.Held || len(r.Status.Pauses) != 1 || r.Canary != nil && r.Step().Kind != argo.StepManual):
				t.Fatalf("%s: promoted at %+v", from, r)
			case w.Verb == argo.Abort && !slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, pinned.Verdict):
				t.Fatalf("%s: aborted after %s", from, pinned.Verdict)
			}
		}
	})
	if written == 0 {
		t.Error("no write was ever wanted, so nothing was checked")
	}
}

func rolloutAt(entries []recording.Entry, version uint64) *argo.Rollout {
	for _, e := range entries {
		for _, b := range e.Batches {
			if len(b.Rollouts) > 0 && b.Rollouts[0].Version == version {
				return &b.Rollouts[0]
			}
		}
	}
	return nil
}
