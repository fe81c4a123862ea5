package gate

import (
	goflag "flag"
	"fmt"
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
	_ = goflag.Set("rapid.checks", "400")
	_ = goflag.Set("rapid.nofailfile", "true")
	_ = goflag.Set("rapid.shrinktime", "5s")
}

// usualDeadline replaces the deadlines of the scenarios, which are so short that a lagging watch could use one up.
const usualDeadline = 10 * time.Minute

// tape is a real recording, with its flags and its undisturbed verdict.
type tape struct {
	name string
	*recording.Recording
	config reconcile.Config
	run    result.Run
	// pausedAt is when a workload first waited for a promotion, and paused is that workload. They are zero if none did.
	pausedAt time.Duration
	paused   model.Ref
}

func (t tape) String() string   { return t.name }
func (t tape) GoString() string { return t.name }

// sawAll reports whether the recording has no outage, during which it would not know the truth.
func (t tape) sawAll() bool {
	return !slices.ContainsFunc(t.Entries, func(e recording.Entry) bool { return e.Op == model.OpBlind })
}

// asksCommands reports whether the gate ran commands beside the deploy. A gate that asks later than the recorded one gets no answer.
func (t tape) asksCommands() bool {
	return slices.ContainsFunc(t.Entries, func(e recording.Entry) bool { return e.Op == model.OpCommand })
}

// turnsOnAMoment reports whether the verdict rests on something that leaves no trace, so that a watch which drops it changes
// the verdict: a person resuming an experiment, a ReplicaSet in its scale-down delay, or a pod just before a scale to zero.
func (t tape) turnsOnAMoment() bool {
	wentBackInDelay := strings.HasPrefix(t.name, "rollback-in-scale-down-delay") && strings.HasSuffix(t.name, ".going-back")
	return t.name == "experiment-repeated-and-resumed" || wentBackInDelay || strings.Contains(t.name, "-scaled-to-zero")
}

func (t tape) throughArgoCD() bool {
	return slices.ContainsFunc(t.Targets, func(target model.Target) bool { return target.App != "" })
}

// mayBeToldToWrite reports whether the run could have had --on-pause promote and --on-failure abort.
func (t tape) mayBeToldToWrite() bool {
	return !t.throughArgoCD() && !t.config.Options.Command.Undoes()
}

// outcomeOf returns the entry of one workload.
func outcomeOf(run result.Run, ref model.Ref) result.Rollout {
	return run.Rollouts[slices.IndexFunc(run.Rollouts, func(r result.Rollout) bool { return r.Ref() == ref })]
}

// allTapes is filled by the first property that runs.
var allTapes []tape

func loadTapes(t *testing.T, keep func(tape) bool) *rapid.Generator[tape] {
	if allTapes == nil {
		for _, name := range recordingNames(t) {
			allTapes = append(allTapes, loadTape(t, name))
		}
	}
	tapes := slices.DeleteFunc(slices.Clone(allTapes), func(t tape) bool { return !keep(t) })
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
	loaded.config.Say = func(at time.Duration, about model.Ref, line result.Line) {
		if loaded.pausedAt == 0 && strings.HasPrefix(line.Text, "paused until promoted") {
			loaded.pausedAt, loaded.paused = at, about
		}
	}
	loaded.run = reconcile.Run(t.Context(), rec.Play(), loaded.config)
	loaded.config.Say = func(time.Duration, model.Ref, result.Line) {}
	return loaded
}

func TestPropertyBadWatchesMakeNoPass(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.run.ExitCode != 0 && !t.turnsOnAMoment() })
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		if run := reconcile.Run(t.Context(), disturb(t, from), from.config); run.ExitCode == 0 {
			t.Fatalf("%s passed (%s), and should end %s", from, run.Message, from.run.Reason)
		}
	})
}

func TestPropertyBadWatchesSpoilNoPass(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool {
		return t.run.ExitCode == 0 && t.sawAll() && !t.asksCommands() && !t.turnsOnAMoment()
	})
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		from.config.Options.ProgressDeadline = usualDeadline
		run := reconcile.Run(t.Context(), disturb(t, from), from.config)
		// A gate that hears late of a pod's recovery begins its soak late, and the recording may end before that does.
		stillSoaking := run.Reason == result.RecordingEnded && from.config.Options.Soak > 0
		if run.Verdict != from.run.Verdict && !stillSoaking {
			t.Fatalf("%s ended %s: %s", from, run.Reason, run.Message)
		}
	})
}

func TestPropertyLongerPauseIsNoStall(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool {
		waitsAtPause := t.pausedAt > 0 && t.config.Options.OnPause == judge.PauseWait && !t.config.Options.Command.Undoes()
		return waitsAtPause && t.run.Verdict != result.Stalled && t.run.Verdict != result.Error && t.sawAll()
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
		from.config.Options.ProgressDeadline = usualDeadline
		// A workload that was on the move meanwhile has stood still for that long, and may well stall.
		paused := outcomeOf(reconcile.Run(t.Context(), disturb(t, from), from.config), from.paused)
		if paused.Verdict == result.Stalled {
			t.Fatalf("%s stalled with %s more of pause: %s", from, extra, paused.Message)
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
		o.ReadOnly = false
		if from.mayBeToldToWrite() {
			o.OnPause, o.OnFailure = judge.PausePromote, judge.FailureAbort
		}
		source := disturb(t, from)
		run := reconcile.Run(t.Context(), source, from.config)
		written += len(source.writes)
		for _, w := range source.writes {
			if fault := faultOfWrite(from, w, outcomeOf(run, w.target)); fault != "" {
				t.Fatalf("%s: %s of %s %s", from, w.Verb, w.target, fault)
			}
		}
	})
	if written == 0 {
		t.Error("no write was ever wanted, so nothing was checked")
	}
}

// faultOfWrite says what is wrong with a write to the workload whose run ended as pinned, or returns "".
func faultOfWrite(from tape, w aimedWrite, pinned result.Rollout) string {
	if from.throughArgoCD() {
		return "went through Argo CD, which is only read"
	}
	r := rolloutAt(from.Entries, w.Version)
	command := from.config.Options.Command
	if command == judge.Rollback && (r == nil || w.Verb == model.PromoteFull || w.Verb == model.Touch) {
		return "" // it is aimed at a built-in kind, or at the restored template
	}
	badVerdict := slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, pinned.Verdict)
	switch {
	case r == nil || r.Name != w.target.Name:
		return fmt.Sprintf("was aimed at %+v", r)
	case pinned.Revision == 0 || r.Revision != pinned.Revision || r.Status.Hash != pinned.PodHash:
		return fmt.Sprintf("was aimed at revision %d, and revision %d is pinned", r.Revision, pinned.Revision)
	case w.Verb == model.Promote && !isAtManualPause(r):
		return fmt.Sprintf("came at %+v", r)
	case w.Verb == model.Abort && !command.Undoes() && !badVerdict:
		return fmt.Sprintf("came after the verdict %s", pinned.Verdict)
	}
	return ""
}

func isAtManualPause(r *model.Rollout) bool {
	return !r.Held && len(r.Status.Pauses) == 1 && (r.Canary == nil || r.Step().Kind == model.StepManual)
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
