package judge

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
)

// waived reports whether the pinned update is not meant to be analysed. The
// controller's word is not enough: it calls any update an "Initial deploy" once
// the stable ReplicaSet, or the hash in the active Service's selector, is gone.
func (j *Judge) waived() bool { return j.pin.first || j.checks.rollback }

// goesBack reports whether the pinned ReplicaSet is an old one, and not known
// to be newer than the stable one.
func (j *Judge) goesBack() bool {
	rs, stable := j.replicaSet(), j.s.ReplicaSet(j.pin.previous)
	return rs != nil && rs.Reused && (stable == nil || !stable.Created.Before(rs.Created))
}

// maySkip reports whether this is a rollback for which the spec waives analysis.
func (j *Judge) maySkip() bool {
	r, rs := j.r, j.replicaSet()
	// An abort starts a scale-down delay too, so the retry of a rollback that had
	// to be analysed looks like one that may skip.
	retried := len(j.checks.runs) > 0 || !j.lastAbort().IsZero()
	why := j.completion()
	saysRollback := why == asWindowRollback || why.rollback() && !retried
	if rs == nil {
		return saysRollback
	}
	// Up to 1.9 a retry within the abort delay is announced as a rollback too.
	if !j.goesBack() {
		return false
	}
	stable := j.s.ReplicaSet(j.pin.previous)
	if stable == nil {
		older := j.anyReplicaSet(func(other *argo.ReplicaSet) bool { return other.UID != rs.UID && !other.Created.Before(rs.Created) })
		return saysRollback && older || j.neverLeftStable()
	}
	between := 0
	for _, other := range j.s.ReplicaSets {
		if other.Owner == r.UID && other.Created.After(rs.Created) && other.Created.Before(stable.Created) {
			between++
		}
	}
	return saysRollback || rs.Created.Before(stable.Created) && between < r.RollbackWindow || r.BlueGreen != nil && rs.ScalingDown && !retried
}

// neverLeftStable reports a return to the stable template, which starts no run.
// The gate saw that, or the last completion that was announced is of this hash.
func (j *Judge) neverLeftStable() bool {
	if !j.r.Promoted() || len(j.checks.runs) > 0 || j.checks.full {
		return false
	}
	last := j.lastEvent(func(e argo.Event) bool { return e.Reason == argo.EventCompleted })
	return j.origin.stable == j.pin.hash && j.origin.stableRevision == j.pin.revision-1 ||
		j.pin.stableAtStart && j.completion() == "" && last != nil && strings.Contains(last.Message, "("+j.pin.hash+")")
}
