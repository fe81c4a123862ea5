package pods

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// healthyRun is the length of a run after which the kubelet resets a container's back-off.
const healthyRun = 10 * time.Minute

// probation returns how long a container must stay up after a run of that length has ended in a crash.
// Until it has outlived that run, nothing shows that it will not crash in the same way again.
func probation(lastRun, grace time.Duration) time.Duration {
	if lastRun > healthyRun {
		return grace
	}
	return lastRun + grace
}

func containerProbation(c model.ContainerState, grace time.Duration) time.Duration {
	lastRun, _ := c.Exit.Ran()
	return probation(lastRun, grace)
}

// Count is how many pods are up.
type Count struct {
	// Steady counts the Ready pods that have never crashed, or have stayed up for their probation since.
	Ready, Steady int
	// Unsteady says what one of the others must still do, and Wait is how long until the first of them has done it.
	Unsteady string
	Wait     time.Duration
}

// Count counts the pods that are up. It goes through only those that have crashed, or have replaced an evicted one.
func (r Report) Count(all *model.PodSet, now clock.Time, grace time.Duration) Count {
	ready := all.Where(model.ReadyPods)
	count := Count{Ready: ready.Len(), Steady: ready.Len(), Wait: clock.Never}
	suspects := ready.Where(withCrashedContainer)
	if r.evictions.count > 0 {
		suspects = ready
	}
	for _, pod := range suspects.All() {
		if left, why := r.steadyIn(pod, now, grace); left > 0 {
			count.Steady--
			count.Unsteady, count.Wait = why, clock.Soonest(count.Wait, left)
		}
	}
	return count
}

// steadyIn returns how much longer a ready pod must stay up, and why; 0 if it need not.
func (r Report) steadyIn(pod *model.Pod, now clock.Time, grace time.Duration) (longest time.Duration, why string) {
	for _, c := range pod.Containers {
		if left := SteadyIn(c, now, grace); left > longest {
			longest = left
			why = fmt.Sprintf("%s has been crashing, and must stay up for %s", containerName(c), result.Duration(containerProbation(c, grace)))
		}
		if c.Init || !r.evictions.mayHaveReplaced(pod) {
			continue
		}
		needed := probation(r.evictions.longestRun, grace)
		if left := mustStayUp(c, now, needed); left > longest {
			longest, why = left, "a pod was evicted, and its replacement must stay up for "+result.Duration(needed)
		}
	}
	return longest, why
}

var withCrashedContainer = model.NewPodFilter(func(p *model.Pod) bool { return slices.ContainsFunc(p.Containers, hasCrashed) })

// hasCrashed is false of an init container that has done its work since. It is true of a
// container that has only just exited, since the kubelet can keep its pod Ready for a moment.
func hasCrashed(c model.ContainerState) bool {
	doneInitializing := c.Init && !c.Sidecar && !c.Running
	if doneInitializing || c.Completed() {
		return false
	}
	return c.Restarts > 0 || c.Exit != nil
}

// SteadyIn returns how much longer a container must stay up before it counts: 0 or less if it counts now, and Never if it is down.
func SteadyIn(c model.ContainerState, now clock.Time, grace time.Duration) time.Duration {
	if !hasCrashed(c) {
		return 0
	}
	return mustStayUp(c, now, containerProbation(c, grace))
}

func mustStayUp(c model.ContainerState, now clock.Time, length time.Duration) time.Duration {
	up, known := now.Ago(c.Started)
	if !known || !c.Running {
		return clock.Never
	}
	return length - up
}
