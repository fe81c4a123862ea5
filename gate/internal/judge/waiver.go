package judge

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// waived reports whether the pinned update is not meant to be analysed. The
// controller's word is not enough: it calls any update an "Initial deploy" once
// the stable ReplicaSet, or the hash in the active Service's selector, is gone.
func (j *Judge) waived() bool {
	return j.pin.first || j.checks.rollback || j.checks.inDelay && !j.retried()
}

// goesBack reports whether the pinned ReplicaSet is an old one, and not known
// to be newer than the stable one.
func (j *Judge) goesBack() bool {
	rs, stable := j.replicaSet(), j.s.ReplicaSet(j.pin.previous)
	return rs != nil && rs.Reused && (stable == nil || !stable.Created.Before(rs.Created))
}

// trackWaiver notes the signs of a rollback for which the spec waives analysis.
func (j *Judge) trackWaiver() {
	r, rs, m := j.r, j.replicaSet(), &j.checks
	why, stable := j.completion(), j.s.ReplicaSet(j.pin.previous)
	switch {
	case rs == nil:
	case !j.goesBack():
		return // up to 1.9, a retry within the abort delay is announced as a rollback too
	case stable == nil:
		m.rollback = m.rollback || j.neverLeftStable()
		if !j.anyReplicaSet(func(other *model.ReplicaSet) bool { return other.UID != rs.UID && !other.Created.Before(rs.Created) }) {
			return
		}
	default:
		m.rollback = m.rollback || j.withinWindow(rs, stable)
		m.inDelay = m.inDelay || r.BlueGreen != nil && rs.ScalingDown
	}
	m.rollback = m.rollback || why == asWindowRollback
	m.inDelay = m.inDelay || why.rollback()
}

func (j *Judge) withinWindow(rs, stable *model.ReplicaSet) bool {
	between := 0
	for _, other := range j.s.ReplicaSets {
		if other.Owner == j.r.UID && other.Created.After(rs.Created) && other.Created.Before(stable.Created) {
			between++
		}
	}
	return rs.Created.Before(stable.Created) && between < j.r.RollbackWindow
}

// retried reports another try of a template that was aborted. An abort starts a
// scale-down delay too, so that looks like a rollback which may skip.
func (j *Judge) retried() bool {
	return len(j.checks.runs) > 0 || !j.lastAbort().IsZero() ||
		slices.ContainsFunc(declared(j.r), func(c check) bool { return j.lastUnpassed(c) != nil })
}

// neverLeftStable reports a return to the stable template, which starts no run.
// The gate saw that, or the last completion that was announced is of this hash.
func (j *Judge) neverLeftStable() bool {
	if !j.r.Promoted() || len(j.checks.runs) > 0 || j.checks.full {
		return false
	}
	last := j.lastEvent(func(e model.Event) bool { return e.Reason == model.EventCompleted })
	return j.origin.stable == j.pin.hash && j.origin.stableRevision == j.pin.revision-1 ||
		j.pin.stableAtStart && j.completion() == "" && last != nil && strings.Contains(last.Message, "("+j.pin.hash+")")
}
