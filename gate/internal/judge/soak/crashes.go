package soak

import (
	"maps"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// startUp is how soon after its start a container may crash, and still be starting.
const startUp = 10 * time.Second

// containerID names a container. An eviction is of the whole pod, so its name is "".
type containerID struct{ podUID, name string }

// crashes counts the crashes since the soak began. They go on counting after their pod is gone.
//
// A container that crashes as it starts is not counted. A readiness probe would have kept it out of the soak, and
// left it to the rule for crash loops. It gets the same allowance without one, and the soak waits until it stays up.
type crashes struct {
	// uncounted is how many of a container's crashes came before the soak, or as it started.
	uncounted map[containerID]int
	counted   []crash
	// starting holds the containers that have crashed as they started, and have not stayed up since.
	starting map[containerID]model.ContainerState
	// falseStarts is the number of such crashes.
	falseStarts int
}

// crash is a container that has crashed, with the evidence of the last time.
type crash struct {
	rule.Evidence
	container containerID
	count     int
}

func (c crash) isEviction() bool { return c.count > 0 && c.container.name == "" }

// exits counts the runs of a container that have ended badly. The kubelet raises restartCount only when the next one starts.
func exits(c model.ContainerState) int {
	if !c.Running && c.Exit != nil && !c.Completed() {
		return c.Restarts + 1
	}
	return c.Restarts
}

func crashesSoFar(all []*model.Pod) crashes {
	c := crashes{uncounted: map[containerID]int{}, starting: map[containerID]model.ContainerState{}}
	for _, pod := range all {
		if pod.Evicted != nil {
			c.uncounted[containerID{podUID: pod.UID}] = 1
		}
		for _, container := range pod.Containers {
			c.uncounted[containerID{pod.UID, container.Name}] = exits(container)
		}
	}
	return c
}

// update takes in the pods that have changed, and the UIDs of those that are gone.
func (c *crashes) update(in Input, changed []*model.Pod, gone []string) {
	for _, pod := range changed {
		if pod.Evicted != nil {
			c.noteEviction(pod)
			gone = append(gone, pod.UID)
			continue
		}
		for _, container := range pod.Containers {
			c.noteContainer(in, pod, container)
		}
	}
	maps.DeleteFunc(c.starting, func(id containerID, container model.ContainerState) bool {
		return slices.Contains(gone, id.podUID) || hasStarted(in, container)
	})
}

func hasStarted(in Input, container model.ContainerState) bool {
	if container.Init && !container.Sidecar {
		return container.Completed()
	}
	return pods.SteadyIn(container, in.Now, in.Grace) <= 0
}

func (c *crashes) noteEviction(pod *model.Pod) {
	id := containerID{podUID: pod.UID}
	if c.uncounted[id] == 0 {
		c.record(crash{pods.Eviction(pod), id, 1})
	}
}

func (c *crashes) noteContainer(in Input, pod *model.Pod, container model.ContainerState) {
	id := containerID{pod.UID, container.Name}
	if _, isStarting := c.starting[id]; isStarting {
		c.starting[id] = container
	}
	count := exits(container) - c.uncounted[id]
	switch {
	case count <= 0:
	case c.indexOf(id) < 0 && isFalseStart(in, container.Exit):
		c.uncounted[id] += count
		c.falseStarts += count
		c.starting[id] = container
	default:
		c.record(crash{pods.Crash(pod, container), id, count})
	}
}

func isFalseStart(in Input, exit *model.Exit) bool {
	ran, known := exit.Ran()
	quick := known && ran <= startUp
	return quick || in.Health.Excuses(exit, startUp)
}

func (c *crashes) indexOf(id containerID) int {
	return slices.IndexFunc(c.counted, func(known crash) bool { return known.container == id })
}

func (c *crashes) record(latest crash) {
	at := c.indexOf(latest.container)
	if at < 0 {
		c.counted = append(c.counted, latest)
	} else if latest.count >= c.counted[at].count {
		c.counted[at] = latest
	}
}

// startedIn returns the wait until the first container that is starting has stayed up for long enough.
func (c *crashes) startedIn(in Input) time.Duration {
	wait := clock.Never
	for _, container := range c.starting {
		wait = clock.Soonest(wait, pods.SteadyIn(container, in.Now, in.Grace))
	}
	return wait
}

// worst returns the container that has crashed most often, and the number of pods that have had a crash.
func (c *crashes) worst() (worst crash, crashedPods int) {
	crashed := map[string]bool{}
	for _, each := range c.counted {
		crashed[each.container.podUID] = true
		if each.count > worst.count {
			worst = each
		}
	}
	return worst, len(crashed)
}
