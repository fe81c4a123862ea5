package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/judge/soak"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// crashLoopMemory is how long the kubelet holds a container's last crash against it.
const crashLoopMemory = 10 * time.Minute

// Health is how the pods of a workload's present template stand.
type Health struct {
	// Pods is nil if they cannot be seen.
	Pods   *model.PodSet
	Wanted int
	// WasAvailable is set if the cluster shows that this template once had all its pods up.
	WasAvailable bool
}

// Ailment is how a workload was already broken when the deploy command began.
// If the release leaves that workload alone, it answers only for the pods that were sound then.
type Ailment struct {
	// sound holds the UIDs of those pods.
	sound  map[string]bool
	wanted int
}

// AilmentOf returns nil for a workload that is healthy at that time of the API server's. It also does
// for one that has never been: that is an earlier release's failure, which must not turn into a pass.
func AilmentOf(s *Subject, now time.Time) *Ailment {
	if s == nil || !s.Health.WasAvailable || s.Health.Pods == nil {
		return nil
	}
	return s.Health.ailment(now)
}

func (h Health) ailment(now time.Time) *Ailment {
	a := &Ailment{sound: map[string]bool{}, wanted: h.Wanted}
	for _, pod := range h.Pods.All() {
		if isSound(pod, now) {
			a.sound[pod.UID] = true
		}
	}
	if len(a.sound) >= a.wanted {
		return nil
	}
	return a
}

// isSound is false for a pod in a crash loop too, which is ready between its crashes.
func isSound(pod *model.Pod, now time.Time) bool {
	return pod.Ready && !slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool {
		return c.Restarts > 1 && c.Exit != nil && !c.Completed() && now.Sub(c.Exit.Finished) < crashLoopMemory
	})
}

// Keeps implements model.PodFilter.
func (a *Ailment) Keeps(pod *model.Pod) bool { return a.sound[pod.UID] }

// excuse replaces the standing's goal with one that asks only that the workload is no worse than it was.
func (a *Ailment) excuse(f *facts) {
	health := f.subject.Health
	kept := health.Pods.Where(a)
	goal := &Goal{Pass: unchanged(f.look)}
	if health.ailment(f.look.Now.Server) != nil {
		const text = "it was already broken before the deploy command, which left it alone: %d of %s healthy"
		warning := rule.Warning{Reason: result.AlreadyBroken, Message: fmt.Sprintf(text, len(a.sound), result.Count(a.wanted, "pod"))}
		goal.Pass.Warnings = append(goal.Pass.Warnings, warning)
	}
	goal.Proofs.Prove(result.ProofPromoted, "revision %d was once fully available", f.subject.Revision)
	for _, note := range f.subject.Notes { // the release may have removed something that the spec refers to
		goal.Proofs.Await(result.ProofPromoted, note.Message)
	}
	goal.Proofs.Require(result.ProofPods, a.worsening(health), "no pod that was healthy before the deploy command has failed")
	if len(a.sound) == 0 {
		f.look.Soak = 0 // there is nothing that the release could break
	} else {
		goal.Soak = &soak.Subject{Pods: kept, Wanted: kept.Len(), Needed: kept.Len(), Settles: []result.ProofName{result.ProofPods}}
	}
	f.standing.Goal, f.standing.Faults, f.standing.Warnings = goal, rule.Outcome{}, nil
}

// worsening says how the workload is worse than it was, or returns "".
func (a *Ailment) worsening(health Health) string {
	up := health.Pods.Where(model.ReadyPods).Len()
	if up < min(len(a.sound), health.Wanted) {
		return fmt.Sprintf("%s ready, where %d were before the deploy command", result.Count(up, "pod"), len(a.sound))
	}
	return ""
}
