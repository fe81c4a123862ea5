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

// loss is what becomes of one collection of evidence about one workload.
type loss struct {
	Target     model.Ref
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

// drawLoss picks any collection of the target but the workload's own, which is read first.
func drawLoss(t *rapid.T, from tape, target model.Ref, kinds ...lossKind) loss {
	var collections []model.Collection
	for _, e := range from.Entries {
		for _, b := range e.Batches {
			if e.Target == target && !slices.Contains(collections, b.Collection) {
				collections = append(collections, b.Collection)
			}
		}
	}
	if len(collections) < 2 {
		t.Skip("the workload does not exist, so nothing else was read")
	}
	return loss{target, rapid.SampledFrom(collections[1:]).Draw(t, "collection"), rapid.SampledFrom(kinds).Draw(t, "loss")}
}

// untilFirstWrite ends the recording when the gate writes: what it holds of later is no answer to that write.
type untilFirstWrite struct{ *unruly }

func (u untilFirstWrite) Write(key model.Ref, w model.Write) {
	u.writes, u.queue, u.length = append(u.writes, aimedWrite{w, key}), nil, u.now
}

// source plays the recording with that loss.
func (l loss) source(from tape) untilFirstWrite {
	u := &unruly{length: from.Length + 3*evidenceDelay}
	for _, e := range from.Entries {
		if isOwnRequest(e) {
			continue
		}
		if e.Op == model.OpRead {
			e.Op = model.OpList
		}
		if len(e.Batches) == 0 {
			u.truth, u.queue = append(u.truth, e), append(u.queue, e)
		}
		for _, b := range e.Batches {
			one := e
			one.Batches = []model.Batch{b}
			lost := e.Target == l.Target && b.Collection == l.Collection
			if lost && l.How == forbidden {
				one.Op, one.Batches = model.OpList, []model.Batch{{Collection: b.Collection, Unreadable: "forbidden"}}
			}
			if lost && l.How == withheld {
				continue
			}
			u.truth = append(u.truth, one)
			if lost && l.How == delayed {
				one.Millis += evidenceDelay.Milliseconds()
			}
			u.queue = append(u.queue, one)
		}
	}
	slices.SortStableFunc(u.queue, byTime)
	return untilFirstWrite{u}
}

// badUpdates lists the workloads for which the recording shows something wrong with the update itself.
func badUpdates(t tape) []result.Rollout {
	return slices.DeleteFunc(slices.Clone(t.run.Rollouts), func(r result.Rollout) bool {
		bad := slices.Contains([]result.Verdict{result.Failed, result.Stalled, result.Unverified}, r.Verdict)
		return !bad || r.Reason == result.NotProven || r.Reason == result.CalledOff || r.Kind == model.KindApplication
	})
}

// withPinnedRevisions returns the targets, each expected at the revision that the recorded run followed.
func withPinnedRevisions(from tape) []model.Target {
	targets := slices.Clone(from.Targets)
	for _, outcome := range from.run.Rollouts {
		at := slices.IndexFunc(targets, func(target model.Target) bool { return target.Ref == outcome.Ref() })
		if at >= 0 {
			targets[at].Revision = outcome.Revision
		}
	}
	return targets
}

func TestPropertyLostEvidenceMakesNoSilentPass(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return len(badUpdates(t)) > 0 && !t.turnsOnAMoment() })
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		bad := rapid.SampledFrom(badUpdates(from)).Draw(t, "workload").Ref()
		lost, o := drawLoss(t, from, bad, withheld, delayed, forbidden), &from.config.Options
		if !o.Expect.Any() { // or the identity alone would keep it from passing
			from.config.Targets = withPinnedRevisions(from)
		}
		o.Strict, o.WarnUnverified = rapid.Bool().Draw(t, "strict"), false
		run := reconcile.Run(t.Context(), lost.source(from), from.config)
		if run.ExitCode != 0 {
			return
		}
		proofs := outcomeOf(run, bad).Proofs
		saysUnknown := slices.ContainsFunc(proofs, func(p result.Proof) bool { return p.State == result.Unknown && p.Name != result.ProofIdentity })
		if o.Strict || !saysUnknown {
			t.Fatalf("%s passed (%s, %v) with %v, and should end %s", from, run.Message, proofs, lost, from.run.Reason)
		}
	})
}

func TestPropertyNoPromotionWhileEvidenceIsOnItsWay(t *testing.T) {
	tapes := loadTapes(t, func(t tape) bool { return t.pausedAt > 0 && t.sawAll() && t.mayBeToldToWrite() })
	promotedWithAllEvidence := 0
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		from := tapes.Draw(t, "recording")
		o := &from.config.Options
		o.ReadOnly, o.OnPause, o.OnFailure, o.Until = false, judge.PausePromote, judge.FailureNone, judge.Until{}
		whole := loss{}.source(from)
		reconcile.Run(t.Context(), whole, from.config)
		promotedWithAllEvidence += len(whole.writes)

		lost := drawLoss(t, from, rapid.SampledFrom(from.run.Rollouts).Draw(t, "workload").Ref(), withheld)
		source := lost.source(from)
		reconcile.Run(t.Context(), source, from.config)
		holdsUpOthers := o.Together && !outcomeOf(from.run, lost.Target).Bystander
		for _, w := range source.writes {
			if w.Verb != model.Promote || (w.target != lost.Target && !holdsUpOthers) {
				continue
			}
			r := rolloutAt(from.Entries, w.Version)
			// These only ever explain a fault that the pods or the run show too.
			onlyCauses := lost.Collection == model.PodEvents || lost.Collection == model.AnalysisPods
			noPodWanted := lost.Collection == model.Pods && r.Status.Updated == 0
			if !onlyCauses && !noPodWanted && !isOnlySiblings(from, lost) {
				t.Fatalf("%s: %s with %v", from, w.Verb, lost)
			}
		}
	})
	if promotedWithAllEvidence == 0 {
		t.Error("no promotion was ever wanted, so nothing was checked")
	}
}

// isOnlySiblings reports whether the collection was listed for the workload only because it shares that watch with another.
func isOnlySiblings(from tape, lost loss) bool {
	holdsAnObject := func(e recording.Entry) bool {
		return e.Target == lost.Target && slices.ContainsFunc(e.Batches, func(b model.Batch) bool {
			return b.Collection == lost.Collection && newestVersion(b.Objects) > 0
		})
	}
	return len(from.run.Rollouts) > 1 && !slices.ContainsFunc(from.Entries, holdsAnObject)
}
