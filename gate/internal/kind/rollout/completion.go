package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/kind/rollout/audit"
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
	proofs := serving(f, podsNeeded(f))
	if problem := specProblem(r); problem != nil {
		proofs.Await(result.ProofPromoted, problem.Message)
	}
	if restartDue(f) {
		proofs.Await(result.ProofPods, "restarting")
	}
	checks, summary := audit.Proofs(f.checks, false)
	proofs = slices.Concat(proofs, f.history.routing.Proofs(f.traffic, f.checks.FollowedSteps()), checks)
	if awaitsCompletionEvent(f) {
		proofs.Await(result.ProofChecks, "the controller has not said why it promoted")
	}
	uncheckable := f.rs == nil || r.WorkloadRef != nil && f.Snapshot.Workload() == nil
	return &judge.Goal{
		Pass:   withPassWarnings(f, judge.Completion(f.Look, f.history.restarted, summary)),
		Proofs: proofs, Soak: toSoak(f, r.Replicas), Settle: uncheckable && !f.Pin.StableAtStart,
	}
}

// toSoak returns the update's pods for --soak, of which that many are wanted.
func toSoak(f facts, wanted int) *soak.Subject {
	r, s := f.r, f.Snapshot
	return &soak.Subject{
		Pods: newPods(f), Unreadable: cmp.Or(s.Unreadable(model.Pods), s.Unreadable(model.ReplicaSets)), Late: s.Awaited(model.Pods),
		Available: min(availablePods(f), r.Status.Available), Wanted: wanted, Needed: min(wanted-r.MaxUnavailable, r.Needed(wanted)),
		MaxUnavailable: r.MaxUnavailable, Settles: []result.ProofName{result.ProofPods},
	}
}

// podsNeeded is how many pods a pass needs. Pods come and go after a promotion, so
// one is enough if all were up once. Otherwise maxUnavailable may be missing, except
// on a first deploy or after a restart. replicaProgressThreshold lowers either number.
func podsNeeded(f facts) int {
	r := f.r
	switch {
	case f.history.allAvailable:
		return 0
	case f.Pin.First || f.history.restarted:
		return r.Needed(r.Replicas)
	}
	return min(r.Replicas-r.MaxUnavailable, r.Needed(r.Replicas))
}

// serving shows that production runs the present template, with that many pods available.
func serving(f facts, needed int) rule.Proofs {
	s, r := f.Snapshot, f.r
	var proofs rule.Proofs
	if !r.Promoted() {
		proofs.Await(result.ProofPromoted, "not promoted yet")
	}
	proofs.Require(result.ProofPromoted, unobserved(s), "revision %d is the stable one", r.Revision)
	proofs.Await(result.ProofTraffic, f.traffic.NotSwitched())
	if rs := s.ReplicaSet(r.Status.Hash); rs != nil {
		proofs = append(proofs, podsOf(f, rs, r.Replicas, needed).Proofs("waiting for the pods")...)
	} else if s.Readable(model.ReplicaSets) || !r.Healthy() && !r.Held || r.Status.Available < r.Replicas-r.MaxUnavailable {
		proofs.Await(result.ProofPods, "waiting for the pods")
	}
	proofs.Require(result.ProofTraffic, oldPodsServing(f), "%s", f.traffic.DescribeSwitched())
	return append(proofs, unreadableProofs(f)...)
}

// podsOf asks whether enough pods of a ReplicaSet are up.
func podsOf(f facts, rs *model.ReplicaSet, wanted, needed int) pods.Serving {
	return pods.Serving{
		Snapshot: f.Snapshot, Now: f.Now, Grace: f.Options.Grace, Health: f.Pods,
		Pods: livingPods(f.Snapshot, rs), Available: rs.Available, Wanted: wanted, Needed: needed,
	}
}

// oldPodsServing says that old pods still take traffic, or returns "". Without a router they do for as long as they exist.
func oldPodsServing(f facts) string {
	if old := oldPods(f.Snapshot, f.r.Status.Hash); old > 0 && f.r.Canary != nil && !f.r.Routed() {
		return result.Count(old, "old pod") + " still running"
	}
	return ""
}

// awaitsCompletionEvent reports whether an event may yet say how the update was promoted.
func awaitsCompletionEvent(f facts) bool {
	if ago, known := f.Now.Ago(f.r.Completed().Changed); known && ago > eventLag+2*clock.StampSlack {
		return false
	}
	return f.timers.unexplainedPromotion.Waiting(eventLag)
}

// withPassWarnings adds what the reader of a pass should know, beside what is unknown.
func withPassWarnings(f facts, pass *rule.Verdict) *rule.Verdict {
	r, v := f.r, *pass
	v.Warnings = slices.Concat(f.checks.PassWarnings(), pass.Warnings)
	warn := func(applies bool, reason result.Reason, message string) {
		if applies {
			v.Warnings = append(v.Warnings, rule.Warning{Reason: reason, Message: message})
		}
	}
	warn(r.Replicas == 0, result.NoReplicas, "it is scaled to zero, so no pod of this update has been tried")
	warn(r.Held, result.OnHold, "spec.paused is set: this update is complete, and the next will not start")
	warn(r.Restarting(), result.RestartScheduled, "a restart is set for "+r.RestartAt.Format(time.RFC3339)+", and was not waited for")
	if sick := sickStablePods(f); sick != nil {
		v.Warnings = append(v.Warnings, sick.Warning())
	}
	return &v
}
