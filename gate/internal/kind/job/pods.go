package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var (
	running = model.NewPodFilter(runs)
	// notEvicted leaves evictions to the controller, which counts them against backoffLimit.
	notEvicted = model.NewPodFilter(func(p *model.Pod) bool { return p.Evicted == nil })
	// atWork keeps the pods in which a container runs, or has failed and is the controller's to try
	// again. A sidecar is restarted for ever, whether or not the work has begun, so it does not count.
	atWork = model.NewPodFilter(func(p *model.Pod) bool {
		if slices.ContainsFunc(p.Containers, pods.CannotBeCreated) {
			return false // the pod cannot end, however long its other containers run
		}
		return runs(p) || slices.ContainsFunc(p.Containers, func(c model.ContainerState) bool { return exitedBadly(c) && !c.Sidecar })
	})
	withFailedContainer = model.NewPodFilter(func(p *model.Pod) bool { return slices.ContainsFunc(p.Containers, exitedBadly) })
)

// activePods returns the Job's pods that have not ended, and those that a node has rejected.
func activePods(s *model.Snapshot, b *model.Builtin) *model.PodSet {
	return s.PodsOf(b.UID).Where(model.LivingPods).Where(notEvicted)
}

func runs(p *model.Pod) bool {
	return slices.ContainsFunc(p.Containers, func(c model.ContainerState) bool { return c.Running && !c.Sidecar })
}

func exitedBadly(c model.ContainerState) bool { return c.Exit != nil && c.Exit.Code != 0 }

// failedPods returns the evidence of the newest pod that failed. If none did and the
// Job has failed all the same, its deadline cut a pod short, so that pod's log is shown.
func failedPods(s *model.Snapshot, b *model.Builtin) []rule.Evidence {
	suspects := s.PodsOf(b.UID).Where(withFailedContainer).All()
	_, jobFailed := failure(b)
	if jobFailed && len(suspects) == 0 {
		suspects = s.PodsOf(b.UID).Where(running).All()
	}
	if len(suspects) == 0 {
		return nil
	}
	pod := slices.MaxFunc(suspects, func(a, b *model.Pod) int { return a.Created.Compare(b.Created) })
	// A sidecar is an init container, and is killed when the pod ends. The main containers tell more.
	e := evidenceOf(pod, slices.MinFunc(pod.Containers, func(a, b model.ContainerState) int { return cmp.Compare(rank(a), rank(b)) }))
	if pod.Evicted != nil {
		e = pods.Eviction(pod)
	}
	e.Count = len(suspects)
	return []rule.Evidence{e}
}

// evidenceOf describes a container, and refers to its log if it has run.
func evidenceOf(pod *model.Pod, c model.ContainerState) rule.Evidence {
	e := rule.Finding("Pod", pod.Name, describe(c))
	if !c.Exit.NeverRan() {
		e.LogRef = &model.LogRef{Pod: pod.Name, Container: c.Name, Previous: exitedBadly(c) && !c.Exited}
	}
	return e
}

// rank is lowest for the container that best explains a failure.
func rank(c model.ContainerState) int {
	return slices.Index([]bool{exitedBadly(c) && !c.Init, exitedBadly(c), c.Running && !c.Init, c.Running, true}, true)
}

func describe(c model.ContainerState) string {
	switch {
	case !exitedBadly(c):
		return fmt.Sprintf("container %q was still running", c.Name)
	case c.Exit.NeverRan():
		return fmt.Sprintf("container %q cannot run: %s", c.Name, c.Exit.Message)
	case c.Exit.Reason == "OOMKilled":
		return fmt.Sprintf("container %q exited with code %d, OOMKilled (memory limit: %s)", c.Name, c.Exit.Code, cmp.Or(c.MemoryLimit, "none"))
	}
	return fmt.Sprintf("container %q exited with code %d", c.Name, c.Exit.Code)
}
