package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var (
	running = model.NewPodFilter(runs)
	// atWork keeps the pods in which a container runs, or has failed and is the controller's to try
	// again. A sidecar is restarted for ever, whether or not the work has begun, so it does not count.
	atWork = model.NewPodFilter(func(p *model.Pod) bool {
		return runs(p) || slices.ContainsFunc(p.Containers, func(c model.ContainerState) bool { return exitedBadly(c) && !c.Sidecar })
	})
	withFailedContainer = model.NewPodFilter(func(p *model.Pod) bool { return slices.ContainsFunc(p.Containers, exitedBadly) })
)

func runs(p *model.Pod) bool {
	return slices.ContainsFunc(p.Containers, func(c model.ContainerState) bool { return c.Running && !c.Sidecar })
}

func exitedBadly(c model.ContainerState) bool { return c.Exit != nil && c.Exit.Code != 0 }

// failedPods returns the evidence of the newest pod that failed. If none did and the
// Job has failed all the same, its deadline cut a pod short, so that pod's log is shown.
func failedPods(s *model.Snapshot, b *model.Builtin) []rule.Evidence {
	pods := s.PodsOf(b.UID).Where(withFailedContainer).All()
	if _, failed := failure(b); failed && len(pods) == 0 {
		pods = s.PodsOf(b.UID).Where(running).All()
	}
	if len(pods) == 0 {
		return nil
	}
	pod := slices.MaxFunc(pods, func(a, b *model.Pod) int { return a.Created.Compare(b.Created) })
	// A sidecar is an init container, and is killed when the pod ends. The main containers tell more.
	containers := slices.SortedStableFunc(slices.Values(pod.Containers), func(a, b model.ContainerState) int { return cmp.Compare(rank(a), rank(b)) })
	c := containers[0]
	e := rule.Finding("Pod", pod.Name, describe(c))
	e.Count = len(pods)
	if !c.Exit.NeverRan() {
		e.LogRef = &model.LogRef{Pod: pod.Name, Container: c.Name, Previous: exitedBadly(c) && !c.Exited}
	}
	return []rule.Evidence{e}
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
