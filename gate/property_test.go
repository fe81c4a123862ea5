package gate

import (
	goflag "flag"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/runner"
)

// The properties are seeded, so CI does not change its mind. Try more with
// -rapid.seed and -rapid.checks.
func init() {
	_ = goflag.Set("rapid.seed", "20261225")
	_ = goflag.Set("rapid.checks", "250")
	_ = goflag.Set("rapid.nofailfile", "true")
	_ = goflag.Set("rapid.shrinktime", "5s")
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
	return !slices.ContainsFunc(t.Entries, func(e recording.Entry) bool { return e.Op == model.OpBlind })
}

// allTapes is filled by the first property that runs.
var allTapes []tape

func loadTapes(t *testing.T, keep func(tape) bool) *rapid.Generator[tape] {
	if allTapes == nil {
		for _, name := range recordingNames(t) {
			allTapes = append(allTapes, loadTape(t, name))
		}
	}
	tapes := slices.DeleteFunc(slices.Clone(allTapes), func(t tape) bool { return len(t.Targets) != 1 || t.Targets[0].App != "" || t.Command != "" || !keep(t) })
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
	_, r := runner.Start(runner.Process{Stdout: io.Discard, Stderr: io.Discard})
	defer r.Close()
	in := &invocation{Runner: r}
	o, err := in.options("replay", recordable, rec.Flags)
	if err != nil {
		t.Fatal(err)
	}
	o.TakeFrom(rec)
	loaded := tape{name: name, Recording: rec, config: o.Loop(rec.Targets)}
	loaded.config.Say = func(at time.Duration, _ model.Ref, line result.Line) {
		if loaded.pausedAt == 0 && strings.HasPrefix(line.Text, "paused until promoted") {
			loaded.pausedAt = at
		}
	}
	loaded.run = reconcile.Run(t.Context(), rec.Play(), loaded.config)
	loaded.config.Say = func(time.Duration, model.Ref, result.Line) {}
	return loaded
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
	// Nothing lasting shows that a person resumed an experiment, so a gate that misses it must refuse.
	tapes := loadTapes(t, func(t tape) bool {
		return t.run.Verdict == result.Passed && t.sawAll() && t.name != "experiment-repeated-and-resumed"
	})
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
			case w.Verb == model.Promote && (r.Held || len(r.Status.Pauses) != 1 || r.Canary != nil && r.Step().Kind != model.StepManual):
				t.Fatalf("%s: promoted at %+v", from, r)
			case w.Verb == model.Abort && !slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, pinned.Verdict):
				t.Fatalf("%s: aborted after %s", from, pinned.Verdict)
			}
		}
	})
	if written == 0 {
		t.Error("no write was ever wanted, so nothing was checked")
	}
}

func rolloutAt(entries []recording.Entry, version uint64) *model.Rollout {
	for _, e := range entries {
		for _, b := range e.Batches {
			if len(b.Rollouts) > 0 && b.Rollouts[0].Version == version {
				return &b.Rollouts[0]
			}
		}
	}
	return nil
}
