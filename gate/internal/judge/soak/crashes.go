package soak

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type containerID struct{ podUID, name string }

// crashes counts the crashes since the soak began. They go on counting after their pod is gone.
type crashes struct {
	earlier map[containerID]int
	since   []crash
}

// crash is a container that has crashed, with the evidence of the last time.
type crash struct {
	rule.Evidence
	container containerID
	count     int
}

// exits counts the runs of a container that have ended badly. The kubelet raises restartCount only when the next one starts.
func exits(c model.ContainerState) int {
	if !c.Running && c.Exit != nil && !c.Completed() {
		return c.Restarts + 1
	}
	return c.Restarts
}

func crashesSoFar(all []*model.Pod) crashes {
	c := crashes{earlier: map[containerID]int{}}
	for _, pod := range all {
		for _, container := range pod.Containers {
			c.earlier[containerID{pod.UID, container.Name}] = exits(container)
		}
	}
	return c
}

func (c *crashes) update(changed []*model.Pod, describe func(*model.Pod, model.ContainerState) rule.Evidence) {
	for _, pod := range changed {
		for _, container := range pod.Containers {
			id := containerID{pod.UID, container.Name}
			count := exits(container) - c.earlier[id]
			if count <= 0 {
				continue
			}
			latest := crash{describe(pod, container), id, count}
			if at := slices.IndexFunc(c.since, func(known crash) bool { return known.container == id }); at < 0 {
				c.since = append(c.since, latest)
			} else if count >= c.since[at].count {
				c.since[at] = latest
			}
		}
	}
}

// worst returns the container that has crashed most often, and the number of pods that have had a crash.
func (c *crashes) worst() (worst crash, pods int) {
	crashed := map[string]bool{}
	for _, each := range c.since {
		if crashed[each.container.podUID] = true; each.count > worst.count {
			worst = each
		}
	}
	return worst, len(crashed)
}
