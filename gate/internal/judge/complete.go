package judge

import (
	"fmt"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// completed rules on a promoted update. The rules before it have found nothing wrong.
func (j *Judge) completed() *ending {
	r, p := j.r, j.pin
	if j.outstanding() != "" {
		return nil
	}
	// With nothing to check it against, Healthy must survive a while.
	if (j.replicaSet() == nil || r.WorkloadRef != nil && j.s.Workload() == nil) && !p.stableAtStart && !j.clock.lasted("healthy", settleTime) {
		return undecided
	}
	e := end(result.Completed, "revision %d is stable and available%s", p.revision, j.auditSummary())
	if p.stableAtStart && !p.restarted && !j.opts.Expect.Any() {
		e.reason = result.AlreadyStable
		e.message = fmt.Sprintf("revision %d was already stable when the gate started%s", p.revision, j.auditSummary())
	}
	return e
}

// outstanding says what stands between the pinned update and a pass, or "".
func (j *Judge) outstanding() string {
	p := j.pin
	if waiting := j.notServing(p.seenFull, !p.first && !p.restarted); waiting != "" {
		return waiting
	}
	switch {
	case j.specProblem() != nil:
		return j.specProblem().message
	case j.restarting():
		return "restarting"
	case j.pods.allCrashing():
		return "the new pods are up, and have been crashing"
	}
	return j.auditPending()
}

// notServing says why the current template is not what production runs, or "".
// seenFull says that all its pods were available once; tolerant allows maxUnavailable.
func (j *Judge) notServing(seenFull, tolerant bool) string {
	r := j.r
	hash := r.Status.Hash
	rs := j.s.ReplicaSet(hash)
	switch {
	case !r.Promoted():
		return "not promoted yet"
	case j.unobserved() != "":
		return j.unobserved()
	case r.BlueGreen != nil && r.Status.ActiveHash != hash:
		return "the active Service still selects the old pods"
	case j.staleService() != "":
		return j.staleService()
	case j.trafficElsewhere():
		return "the router still sends traffic to other pods"
	case r.Status.Weights != nil && r.Status.Weights.Unverified:
		return "the router has not verified the weight"
	case rs == nil && (j.s.Readable(model.ReplicaSets) || !r.Healthy() && !r.Held || r.Status.Available < r.Replicas-r.MaxUnavailable):
		return "waiting for the pods"
	case rs == nil:
		return ""
	}
	needed := r.Replicas
	if seenFull {
		needed = 0
	} else if tolerant {
		needed -= r.MaxUnavailable
	}
	if rs.Available < max(needed, min(r.Replicas, 1)) {
		return "waiting for the pods"
	}
	// Without a router, old pods take traffic for as long as they exist.
	if r.Canary != nil && !r.Routed() && j.oldPods(hash) > 0 {
		return count(j.oldPods(hash), "old pod") + " still running"
	}
	return ""
}

func (j *Judge) oldPods(hash string) int {
	pods := 0
	for _, rs := range j.s.ReplicaSets {
		if rs.Owner == j.r.UID && rs.Hash != hash {
			pods += rs.Pods
		}
	}
	return pods
}

// restarting reports a restart that is due. One set for later is not this run's.
func (j *Judge) restarting() bool {
	ago, known := j.ago(j.r.RestartAt)
	return j.r.Restarting() && (!known || ago > -time.Minute)
}

func (j *Judge) auditSummary() string {
	ran := 0
	for _, a := range j.checks.attempts {
		if j.excused(a) {
			return ", with analysis that did not finish"
		}
		if a.run != nil && j.outcome(a, a.run) != result.OutcomeInconclusive {
			ran++
		}
	}
	switch {
	case len(j.checks.attempts) == 0:
		return ""
	case j.pin.first:
		return "; a first deploy runs no analysis"
	case j.waived():
		return "; this rollback may skip analysis"
	}
	return fmt.Sprintf(", with %d of %s verified", ran, count(len(j.checks.attempts), "check"))
}

// warnOfPass notes what a reader of a pass should know.
func (j *Judge) warnOfPass(e *ending) {
	j.warnOfWeakChecks()
	if e.reason == result.AlreadyStable {
		j.warn(result.AlreadyStable, "", "nothing says that this is your update, which may not have been applied yet; give --image to wait for it")
	}
	if j.r.Held {
		j.warn(result.OnHold, "", "spec.paused is set: this update is complete, and the next will not start")
	}
	if j.r.Restarting() {
		j.warn(result.RestartScheduled, "", "a restart is set for "+j.r.RestartAt.Format(time.RFC3339)+", and was not waited for")
	}
}
