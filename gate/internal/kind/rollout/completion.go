package rollout

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// eventLag is how long the event that explains a promotion may trail it.
const eventLag = 5 * time.Second

// completion proposes the pass of a promoted update. It returns nil before the promotion.
func completion(f facts) *judge.Goal {
	r := f.r
	if !r.Promoted() {
		return nil
	}
	proofs := servingProofs(f)
	if problem := specProblem(r); problem != nil {
		proofs.Await(result.ProofPromoted, problem.Message)
	}
	if restartDue(f) {
		proofs.Await(result.ProofPods, "restarting")
	}
	if f.Pods.AllCrashing {
		proofs.Await(result.ProofPods, "the new pods are up, and have been crashing")
	}
	proofs.Await(result.ProofChecks, f.checks.Unended())
	if awaitsCompletionEvent(f) {
		proofs.Await(result.ProofChecks, "the controller has not said why it promoted")
	}
	uncheckable := f.rs == nil || r.WorkloadRef != nil && f.Snapshot.Workload() == nil
	return &judge.Goal{
		Pass:   withPassWarnings(f, judge.Completion(f.Look, f.history.restarted, f.checks.Summary())),
		Proofs: proofs, Settle: uncheckable && !f.Pin.StableAtStart,
	}
}

// servingProofs shows that production runs the pinned update. Pods come and go
// after a promotion, so one pod is enough if all were available once. Otherwise
// maxUnavailable may be missing, except on a first deploy or after a restart.
func servingProofs(f facts) rule.Proofs {
	switch {
	case f.history.allAvailable:
		return serving(f, 0)
	case f.Pin.First || f.history.restarted:
		return serving(f, f.r.Replicas)
	}
	return serving(f, f.r.Replicas-f.r.MaxUnavailable)
}

// serving shows that production runs the present template, with that many pods available.
func serving(f facts, needed int) rule.Proofs {
	s, r := f.Snapshot, f.r
	var proofs rule.Proofs
	if !r.Promoted() {
		proofs.Await(result.ProofPromoted, "not promoted yet")
	}
	proofs.Await(result.ProofPromoted, unobserved(s))
	proofs.Await(result.ProofTraffic, f.traffic.NotSwitched())
	rs := s.ReplicaSet(r.Status.Hash)
	statusAgrees := !s.Readable(model.ReplicaSets) && (r.Healthy() || r.Held) && r.Status.Available >= r.Replicas-r.MaxUnavailable
	if rs == nil && !statusAgrees || rs != nil && rs.Available < max(needed, min(r.Replicas, 1)) {
		proofs.Await(result.ProofPods, "waiting for the pods")
	}
	proofs.Await(result.ProofTraffic, oldPodsServing(f))
	return proofs
}

// oldPodsServing says that old pods still take traffic, or returns "". Without a router they do for as long as they exist.
func oldPodsServing(f facts) string {
	if old := oldPods(f.Snapshot, f.r.Status.Hash); old > 0 && f.r.Canary != nil && !f.r.Routed() {
		return result.Count(old, "old pod") + " still running"
	}
	return ""
}

// awaitsCompletionEvent reports whether an event may yet say why a run is missing.
func awaitsCompletionEvent(f facts) bool {
	if ago, known := f.Now.Ago(f.r.Completed().Changed); known && ago > eventLag+2*clock.StampSlack {
		return false
	}
	return f.checks.Unexplained() && !f.timers.unexplainedPromotion.Lasted(eventLag)
}

// withPassWarnings adds what the reader of a pass should know.
func withPassWarnings(f facts, pass *rule.Verdict) *rule.Verdict {
	v := *pass
	v.Warnings = slices.Concat(f.checks.PassWarnings(), pass.Warnings)
	if f.r.Held {
		v.Warnings = append(v.Warnings, rule.Warning{Reason: result.OnHold, Message: "spec.paused is set: this update is complete, and the next will not start"})
	}
	if f.r.Restarting() {
		v.Warnings = append(v.Warnings, rule.Warning{Reason: result.RestartScheduled, Message: "a restart is set for " + f.r.RestartAt.Format(time.RFC3339) + ", and was not waited for"})
	}
	return &v
}
