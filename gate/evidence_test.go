package gate

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// loss is what becomes of one collection of evidence.
type loss struct {
	Collection model.Collection
	How        lossKind
}

type lossKind string

const (
	withheld  lossKind = "withheld"  // its list never comes
	delayed   lossKind = "delayed"   // everything about it comes late
	forbidden lossKind = "forbidden" // it may not be read
)

const evidenceDelay = 6 * time.Second

// drawLoss picks any collection of the recording but the workload's own, which is read first.
func drawLoss(t *rapid.T, from tape, kinds ...lossKind) loss {
	var collections []model.Collection
	for _, e := range from.Entries {
		for _, b := range e.Batches {
			if !slices.Contains(collections, b.Collection) {
				collections = append(collections, b.Collection)
			}
		}
	}
	if len(collections) < 2 {
		t.Skip("the workload does not exist, so nothing else was read")
	}
	return loss{rapid.SampledFrom(collections[1:]).Draw(t, "collection"), rapid.SampledFrom(kinds).Draw(t, "loss")}
}

// untilFirstWrite ends the recording when the gate writes: what it holds of later is no answer to that write.
type untilFirstWrite struct{ *unruly }

func (u untilFirstWrite) Write(_ model.Ref, w model.Write) {
	u.writes, u.queue, u.length = append(u.writes, w), nil, u.now
}

// source plays the recording with that loss.
func (l loss) source(from tape) untilFirstWrite {
	u := &unruly{length: from.Length + 3*evidenceDelay}
	for _, e := range from.Entries {
		if e.Op == model.OpAsk || e.Op == model.OpWrote {
			continue
		}
		if len(e.Batches) == 0 {
			u.queue = append(u.queue, e)
		}
		for _, b := range e.Batches {
			one := e
			if one.Batches = []model.Batch{b}; one.Op == model.OpRead {
				one.Op = model.OpList
			}
			lost := b.Collection == l.Collection
			if lost && l.How == forbidden {
				one.Op, one.Batches = model.OpList, []model.Batch{{Collection: b.Collection, Unreadable: "forbidden"}}
			}
			if lost && l.How == withheld {
				continue
			}
			if u.truth = append(u.truth, one); lost && l.How == delayed {
				one.Millis += evidenceDelay.Milliseconds()
			}
			u.queue = append(u.queue, one)
		}
	}
	slices.SortStableFunc(u.queue, func(a, b recording.Entry) int { return int(a.Millis - b.Millis) })
	return untilFirstWrite{u}
}

// badUpdate reports whether the recording shows something wrong with the update itself.
func badUpdate(t tape) bool {
	return slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, t.run.Verdict) && t.run.Reason != result.NotProven
}

func TestPropertyLostEvidenceMakesNoSilentPass(t *testing.T) {
	tapes := loadTapes(t, badUpdate)
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		lost, o := drawLoss(t, from, withheld, delayed, forbidden), &from.config.Options
		if !o.Expect.Any() { // or the identity alone would keep it from passing
			o.Expect.Revision = from.run.Rollouts[0].Revision
		}
		o.Strict, o.WarnUnverified = rapid.Bool().Draw(t, "strict"), false
		run := reconcile.Run(t.Context(), lost.source(from), from.config)
		saysUnknown := slices.ContainsFunc(run.Rollouts[0].Proofs, func(p result.Proof) bool { return p.State == result.Unknown && p.Name != result.ProofIdentity })
		if run.ExitCode == 0 && (o.Strict || !saysUnknown) {
			t.Fatalf("%s passed (%s, %v) with %v, and should end %s", from, run.Message, run.Rollouts[0].Proofs, lost, from.run.Reason)
		}
	})
}

func TestPropertyNoPromotionWhileEvidenceIsOnItsWay(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.pausedAt > 0 && t.sawAll() })
	promotedWithAllEvidence := 0
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		o := &from.config.Options
		o.ReadOnly, o.OnPause, o.OnFailure, o.Until = false, judge.PausePromote, judge.FailureNone, judge.Until{}
		whole := loss{}.source(from)
		reconcile.Run(t.Context(), whole, from.config)
		promotedWithAllEvidence += len(whole.writes)

		lost := drawLoss(t, from, withheld)
		source := lost.source(from)
		reconcile.Run(t.Context(), source, from.config)
		for _, w := range source.writes {
			r := rolloutAt(from.Entries, w.Version)
			// These only ever explain a fault that the pods or the run show too.
			onlyCauses := lost.Collection == model.PodEvents || lost.Collection == model.AnalysisPods
			noPodWanted := lost.Collection == model.Pods && r.Status.Updated == 0
			if !onlyCauses && !noPodWanted {
				t.Fatalf("%s: %s with %v", from, w.Verb, lost)
			}
		}
	})
	if promotedWithAllEvidence == 0 {
		t.Error("no promotion was ever wanted, so nothing was checked")
	}
}
