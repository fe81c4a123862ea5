package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func describe(s *model.Snapshot) *judge.Subject {
	r := s.Rollout()
	if r == nil {
		return nil
	}
	subject := &judge.Subject{
		Subject: identify(s), TemplateVersion: r.Version, GitOps: r.GitOps,
		Status: describeStatus(r), Strategy: describeStrategy(r), Steps: len(r.Steps()), TimedPauses: timedPausesAhead(r),
		Deadline:  judge.Deadline{Limit: r.Deadline(), Exceeded: r.Progressing().Reason == model.ReasonDeadlineExceeded},
		Abortable: true, Aborted: r.Status.Abort, CompletedAt: completedAt(s), Health: health(s), RestartAt: r.RestartAt,
	}
	if r.DeadlineAbort {
		subject.Deadline.AbortSetting = "progressDeadlineAbort"
	}
	if w := s.Workload(); w != nil {
		subject.TemplateVersion, subject.GitOps, subject.Restoration = w.Version, w.GitOps, w.Restoration
	}
	if problem := specProblem(r); problem != nil {
		subject.Notes = []rule.Evidence{rule.Finding("Rollout", r.Name, problem.Message)}
	}
	return subject
}

func health(s *model.Snapshot) judge.Health {
	r := s.Rollout()
	rs := s.ReplicaSet(r.Status.Hash)
	if rs == nil {
		return judge.Health{}
	}
	// A first revision is stable before it has a pod, but the controller adds this condition only once it has been healthy.
	wasHealthy := r.Status.Conditions.Get(model.Healthy).Type != ""
	h := judge.Health{Wanted: r.Replicas, WasAvailable: wasHealthy && !completedAt(s).IsZero()}
	if s.Readable(model.Pods) {
		h.Pods = livingPods(s, rs)
	}
	return h
}

// completedAt returns when the Rollout's present template was promoted, or zero if it has not been.
func completedAt(s *model.Snapshot) time.Time {
	r := s.Rollout()
	template, known := s.Template()
	if !known || !r.Observed() || !r.Promoted() {
		return time.Time{}
	}
	rs, completed := s.ReplicaSet(r.Status.Hash), r.Completed()
	if rs == nil || !rs.Holds(template, r) || !completed.True {
		return time.Time{}
	}
	return completed.Changed
}

func identify(s *model.Snapshot) pin.Subject {
	r := s.Rollout()
	subject := pin.Subject{
		Meta: r.Meta, Revision: r.Revision, Hash: r.Status.Hash, Promoted: r.Promoted(), Restoration: r.Restoration,
		Holder: r.WorkloadRef,
		First:  r.Revision == 1 || r.Status.StableHash == "", Stable: pin.Stable{Hash: r.Status.StableHash},
	}
	subject.Template, subject.TemplateKnown = s.Template()
	subject.Images, subject.TemplateGeneration = subject.Template.Images(), r.Generation
	if holder := s.Workload(); holder != nil {
		subject.TemplateGeneration = holder.Generation
	}
	if rs := s.ReplicaSet(r.Status.Hash); rs != nil {
		if subject.HashRevision = rs.Revision; subject.Images == nil {
			subject.Images = rs.Template.Images()
		}
	}
	if stable := s.ReplicaSet(r.Status.StableHash); stable != nil {
		subject.Stable.Revision, subject.Stable.Down = stable.Revision, stable.Desired > 0 && stable.Available == 0
	}
	for _, rs := range s.ReplicaSets {
		if rs.Owner == r.UID && rs.Revision == r.Revision && rs.Reused {
			subject.RollbackTo = rs.Hash
		}
	}
	return subject
}

func describeStatus(r *model.Rollout) string {
	return strings.TrimSuffix(fmt.Sprintf("revision %d is %s: %s", r.Revision, cmp.Or(r.Status.Phase, "without a status"), r.Status.Message), ": ")
}

func describeStrategy(r *model.Rollout) string {
	if r.Canary == nil {
		return "blue-green"
	}
	strategy := "canary, " + result.Count(len(r.Steps()), "step")
	if r.HasRouter() {
		strategy += ", routed by " + r.Canary.Router
	}
	return strategy
}

func timedPausesAhead(r *model.Rollout) time.Duration {
	seconds := 0
	for i, step := range r.Steps() {
		if i >= r.Status.StepIndex {
			seconds += step.Seconds
		}
	}
	if b := r.BlueGreen; b != nil && !b.Manual {
		seconds = b.PauseSeconds
	}
	return time.Duration(seconds) * time.Second
}
