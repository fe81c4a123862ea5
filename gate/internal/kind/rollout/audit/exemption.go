package audit

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/events"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// exemption remembers the signs of a rollback that the spec lets skip analysis.
// They do not last: a scale-down delay ends, and events expire.
type exemption struct {
	// rollback is set for one within rollbackWindow, or to the template that is still stable.
	rollback bool
	// inScaleDownDelay is set for a blue-green rollback to pods that were still up.
	inScaleDownDelay bool
}

// exempt reports whether the pinned update is not meant to be analysed. The
// controller's word is not enough: it calls any update an "Initial deploy" once
// the stable ReplicaSet, or the hash in the active Service's selector, is gone.
func (rep Report) exempt() bool {
	e := rep.audit.exemption
	return rep.in.Pin.First || e.rollback || e.inScaleDownDelay && !retried(rep.in, rep.audit.runs)
}

// update takes in a look. began says that the update has a run, or was promoted fully.
func (e *exemption) update(in Input, began bool) {
	s, r := in.Snapshot, in.rollout()
	rs, stable := s.ReplicaSet(in.Pin.Hash), s.ReplicaSet(in.Pin.Previous.Hash)
	switch {
	case rs == nil:
	case !goesBack(in):
		return // up to 1.9, a retry within the abort delay is announced as a rollback too
	case stable == nil:
		e.rollback = e.rollback || !began && returnedToStable(in)
		if !s.AnyReplicaSet(func(other *model.ReplicaSet) bool { return other.UID != rs.UID && !other.Created.Before(rs.Created) }) {
			return // the newest ReplicaSet is no way back
		}
	default:
		e.rollback = e.rollback || withinWindow(s, rs, stable)
		e.inScaleDownDelay = e.inScaleDownDelay || r.BlueGreen != nil && rs.ScalingDown
	}
	why := in.completion()
	e.rollback = e.rollback || why == events.WindowRollback
	e.inScaleDownDelay = e.inScaleDownDelay || why.Rollback()
}

// goesBack reports whether the pinned ReplicaSet is an old one, and not known
// to be newer than the stable one.
func goesBack(in Input) bool {
	rs, stable := in.Snapshot.ReplicaSet(in.Pin.Hash), in.Snapshot.ReplicaSet(in.Pin.Previous.Hash)
	return rs != nil && rs.Reused && (stable == nil || !stable.Created.Before(rs.Created))
}

// withinWindow counts as the controller does: the ReplicaSets created between the two.
func withinWindow(s *model.Snapshot, rs, stable *model.ReplicaSet) bool {
	between := 0
	for _, other := range s.ReplicaSets {
		if other.Owner == rs.Owner && other.Created.After(rs.Created) && other.Created.Before(stable.Created) {
			between++
		}
	}
	return rs.Created.Before(stable.Created) && between < s.Rollout().RollbackWindow
}

// retried reports another try of a template that was aborted. An abort starts a
// scale-down delay too, so the controller takes that try for a rollback.
func retried(in Input, rs runs) bool {
	return len(rs.byName) > 0 || !in.lastAbort().IsZero() ||
		slices.ContainsFunc(declared(in.rollout()), func(c check) bool { return rs.lastUnpassed(in, c) != nil })
}

// returnedToStable reports a return to the template that never stopped being the
// stable one, for which the controller starts no run. Either the gate saw that,
// or the controller announced it, or the last completion that it announced is of this hash.
func returnedToStable(in Input) bool {
	r, log := in.rollout(), events.Of(in.Snapshot)
	last := log.Last(func(e model.Event) bool { return e.Reason == model.EventCompleted })
	announced := log.Last(func(e model.Event) bool {
		return e.Reason == model.EventSkipSteps && strings.Contains(e.Message, "to stable") && e.Last.Sub(r.Completed().Changed).Abs() <= clock.StampSlack
	})
	return r.Promoted() && (in.Pin.Returned || in.completion() == "" &&
		(announced != nil || in.Pin.StableAtStart && last != nil && strings.Contains(last.Message, "("+in.Pin.Hash+")")))
}
