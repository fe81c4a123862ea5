package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// settleTime is how long a status must stand when nothing can vouch for it.
	settleTime = 3 * time.Second
	// rewriteTime is how long a ReplicaSet may differ from the template before
	// that is put down to an admission policy, and not to a stale status.
	rewriteTime = 10 * time.Second
)

// unobserved says what the controller has yet to see, or "".
func (j *Judge) unobserved() string {
	r := j.r
	if !r.Observed() {
		return fmt.Sprintf("the controller has not observed generation %d", r.Generation)
	}
	if w := j.s.Workload(); w != nil && w.Generation != r.Status.WorkloadGeneration {
		return fmt.Sprintf("the controller has not observed generation %d of %s %q", w.Generation, r.WorkloadRef.Kind, w.Name)
	}
	return ""
}

// doubt says why the status cannot be trusted to describe the present
// template, or "". Replica-only and pause passes stamp a new generation on an
// old status, so an observed generation is not enough.
func (j *Judge) doubt() string {
	r := j.r
	if problem := j.specProblem(); problem != nil {
		return problem.message
	}
	if unobserved := j.unobserved(); unobserved != "" {
		return unobserved
	}
	const stale = "the status does not describe the new template yet"
	t, known := j.s.Template()
	switch {
	case r.Status.Hash == "" || r.Revision == 0:
		return stale
	case !r.Status.Abort && !r.Status.AbortedAt.IsZero():
		return "the controller has not taken up the retry"
	case j.heldUnscaled(), r.Promoted() && r.Status.Updated > r.Replicas:
		return stale
	case r.Promoted() && r.Revision == j.origin.revisionAtStart && r.Status.Updated < r.Replicas && !j.clock.lasted("short", settleTime):
		return stale
	case r.Revision == j.origin.unmetRevision && t.Digest != j.origin.unmetDigest && !j.clock.lasted("respelt", rewriteTime):
		return stale // a new template makes a new revision, unless it is only spelt anew
	case !known && j.s.Readable(model.Workloads):
		return fmt.Sprintf("%s %q does not exist", r.WorkloadRef.Kind, r.WorkloadRef.Name)
	}
	if (!known || !j.s.Readable(model.ReplicaSets)) && !j.clock.lasted(fmt.Sprint("settling ", r.Revision, r.Status.Hash), settleTime) {
		return "letting the status settle, since it cannot be cross-checked"
	}
	if !j.s.Readable(model.ReplicaSets) {
		return ""
	}
	rs := j.s.ReplicaSet(r.Status.Hash)
	if rs == nil || rs.Revision != r.Revision || j.anyReplicaSet(func(other *model.ReplicaSet) bool { return other.Revision > r.Revision }) {
		return stale
	}
	if !rs.Holds(t, r) && !j.rewritten(t) {
		return stale
	}
	return ""
}

// heldUnscaled reports a change of replicas that spec.paused holds back. Until it
// is made, 1.7 observes each new generation and does not look at its template.
func (j *Judge) heldUnscaled() bool {
	return j.r.Held && j.r.Promoted() && j.r.Status.Updated != j.r.Replicas
}

// rewritten reports whether the current ReplicaSet differs from the template
// only because an admission policy changed it.
func (j *Judge) rewritten(t model.Template) bool {
	r := j.r
	if r.Promoted() && r.Status.Updated != r.Replicas || j.anyReplicaSet(func(other *model.ReplicaSet) bool { return other.Holds(t, r) }) {
		return false
	}
	return j.clock.lasted("rewritten "+t.Digest, rewriteTime)
}

func (j *Judge) anyReplicaSet(is func(*model.ReplicaSet) bool) bool {
	return slices.ContainsFunc(j.s.ReplicaSets, func(rs model.ReplicaSet) bool { return rs.Owner == j.r.UID && is(&rs) })
}

// specProblem returns what keeps the controller from starting on the spec.
func (j *Judge) specProblem() *ending {
	if c := j.r.Status.Conditions.Get(model.InvalidSpec); c.True {
		return end(result.InvalidSpec, "the spec is invalid: %s", c.Message)
	}
	if c := j.r.Progressing(); c.Reason == model.ReasonCreateError {
		return end(result.ReplicaSetCreateError, "the ReplicaSet cannot be created: %s", c.Message).with("ReplicaSet", j.key.Name, c.Message)
	}
	return nil
}

func (j *Judge) invalidSpec() *ending {
	e := j.specProblem()
	if e == nil {
		return nil
	}
	j.warn(e.reason, "", e.message)
	if e.reason == result.InvalidSpec && j.clock.lasted("invalid", j.opts.Grace) {
		return e.with("Rollout", j.key.Name, fmt.Sprintf("InvalidSpec has been set for %s", result.Duration(j.clock.age("invalid"))))
	}
	return nil
}
