package audit

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// history is what the gate has seen of one check in this attempt.
type history struct {
	// named is the run that the Rollout's status last gave for it.
	named string
	// at is where it last lay, once seen is set.
	at   position
	seen bool
	// skipped is set if the update went past it with no run.
	skipped bool
	// passedBeforeFull is set if the update went past it before any promote --full.
	passedBeforeFull bool
	// shortfall describes a weight that the router lacked at the last look at which this was the
	// current step. shortfallWhenMeasured is set to it once the run has taken a measurement.
	shortfall, shortfallWhenMeasured string
	// paused is set once its experiment paused as inconclusive, and resumed while somebody has cleared that pause.
	paused, resumed bool
}

// nextHistory notes which run the status names for a check, and a check going by without one.
func (a *Audit) nextHistory(in Input, c checkRun) history {
	r, h := in.rollout(), a.history[c.check]
	name := r.Status.Current[c.role].Name
	run, retrying := a.runs.byName[name], !r.Status.AbortedAt.IsZero()
	if name != "" && !retrying && (!c.isStep() || c.at == current && (run == nil || run.StepIndex == c.index)) {
		h.named = name
	}
	if c.at == behind && (h.seen && h.at != behind || !h.seen && !in.Pin.StableAtStart) && c.role != model.RoleBackground {
		// A canary's status names each run for at least one version, so only a watch
		// with no gap can prove that there was none.
		wouldHaveSeenIt := h.seen && in.Snapshot.Unbroken
		// Blue-green keeps the names. But the sign that lets a rollback skip its
		// checks is brief, so a rollback gets the benefit of the doubt.
		if !c.isStep() && in.Snapshot.ReplicaSet(in.Pin.Hash) != nil {
			wouldHaveSeenIt = !goesBack(in)
		}
		h.skipped = wouldHaveSeenIt && h.named == ""
	}
	if _, paused := r.Pause(model.PauseInconclusiveExperiment); c.at == current {
		h.paused, h.resumed = h.paused || paused, h.paused && !paused
	}
	h.passedBeforeFull = h.passedBeforeFull || c.at == behind && !a.fullPromotion && !r.Promoted()
	h.at, h.seen = c.at, true
	return h
}

// withTraffic notes whether a step has measured without its weight. A weight that
// comes before the first measurement is in time.
func withTraffic(in Input, c checkRun, h history) history {
	if !c.isStep() || h.shortfallWhenMeasured != "" {
		return h
	}
	if c.at == current && h.named != "" {
		h.shortfall = in.Shortfall
	}
	measuring := func(run *model.Run) bool {
		return slices.ContainsFunc(run.Metrics, func(m model.Metric) bool { return len(m.Last) > 0 })
	}
	if c.run != nil && (measuring(c.run) || firstChild(in.Snapshot, c.run, measuring) != nil) {
		h.shortfallWhenMeasured = h.shortfall
	}
	return h
}

// countingRun picks the run that counts for a check. A result from before notBefore does not.
func (a *Audit) countingRun(c checkRun, notBefore time.Time) *model.Run {
	newest, named := a.runs.newest(c.check, ""), a.runs.byName[a.history[c.check].named]
	if named != nil && named.StepIndex != c.index {
		named = nil
	}
	switch {
	case newest == nil:
		return nil
	case c.at == behind && c.isStep() && !a.gap && named != nil && named.Phase == model.Successful && !named.Terminated:
		return named // from a stale cache, the controller may start a finished step's run again
	case c.at == behind || a.fullPromotion:
		// A run that was cut short always counts: had it been done again, it would not be the newest.
		old := a.runs.discarded[newest.Name] || newest.Created.Before(notBefore)
		if old && newest.Phase.Finished() && !newest.CutShort() && a.history[c.check].named != newest.Name {
			return nil
		}
		return newest
	case c.at == current:
		return named
	}
	return nil
}
