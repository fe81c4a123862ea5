// Package statefulset is what the gate knows of StatefulSets.
//
// The controller replaces pods one at a time, from the highest ordinal down to the
// partition. It sets no conditions and has no deadline. Its currentRevision is no
// use: it advances before minReadySeconds have passed, and never under OnDelete.
package statefulset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// New returns the judging half of the kind.
func New(target model.Target) judge.KindRules { return builtin.New(target.Ref, state) }

func state(v builtin.View) builtin.State {
	s, spec := builtin.Revisioned(v), v.StatefulSet
	if s.Stale != "" {
		return s
	}
	if newest := s.Newest(); newest.Name == "" || newest.Name != spec.UpdateRevision {
		s.Stale, s.Hold = builtin.NoRevisionYet, nil
		return s
	}
	if spec.Partition > 0 && !v.OnDelete {
		s.Strategy, s.Hold = fmt.Sprint("rolling update, partition ", spec.Partition), partitionHold(v, s)
	}
	if pod := stuckPod(v, s); pod != nil && s.Hold == nil {
		remedy := fmt.Sprintf("kubectl delete pod %s -n %s", pod.Name, v.Ref.Namespace)
		stuck := fmt.Sprintf("pod %s, of an earlier revision, is not ready, and the controller replaces no pod until it is", pod.Name)
		s.Blocked = stuck + "; run " + remedy
		s.Obstacle = rule.End(result.PodStuck, "%s", stuck).
			With("Pod", pod.Name, describeStuck(pod)).Advising("delete the pod, so that it comes back with the new template: `" + remedy + "`")
		if nothingElseMoves(s) {
			s.Deadlock = &builtin.Deadlock{PodUID: pod.UID, StartingUntil: startingUntil(pod, v, s)}
		}
	}
	return s
}

var (
	terminating = model.NewPodFilter(func(p *model.Pod) bool { return p.Deleting })
	notReady    = model.NewPodFilter(func(p *model.Pod) bool { return !p.Ready })
)

// nothingElseMoves reports whether no pod is on its way in or out. The members of a
// cluster may be unready for as long as a peer is, and a new pod's own fault is the better cause.
func nothingElseMoves(s builtin.State) bool {
	return s.Newest().Pods.Where(notReady).Len() == 0 && s.OldPods().Where(terminating).Len() == 0
}

// startingUntil returns when an unready pod has had all the time that it may need, or zero if it has a fault.
func startingUntil(pod *model.Pod, v builtin.View, s builtin.State) time.Time {
	if pod.Unschedulable != "" {
		return time.Time{}
	}
	until := pod.Created
	for _, c := range pod.Containers {
		switch {
		case c.Ready, c.Completed():
		case c.Running && !c.Init:
			until = latest(until, c.Started.Add(time.Duration(v.StartupSeconds)*time.Second))
		case c.Running, c.Waiting == "ContainerCreating", c.Waiting == "PodInitializing":
			until = latest(until, pod.Created.Add(s.Deadline)) // nothing bounds a pull, or an init container
		default:
			return time.Time{}
		}
		if !c.Ready && c.Restarts > 1 {
			return time.Time{} // each restart would put the end off again
		}
	}
	return until
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// partitionHold returns the pause at which every pod from the partition up is new and available, and older ones remain.
func partitionHold(v builtin.View, s builtin.State) *builtin.Hold {
	spec := v.StatefulSet
	planned := max(v.Desired-spec.Partition, 0)
	if v.Updated >= v.Pods || v.Pods != v.Desired || v.Updated < planned || s.NewAvailable < planned {
		return nil
	}
	abovePartition := s.Newest().Pods.Where(fromOrdinal(spec.FirstOrdinal + spec.Partition))
	if v.PodsSeen() && abovePartition.Where(model.ReadyPods).Len() < planned || !v.PodsSeen() && v.Available < v.Desired {
		return nil
	}
	return &builtin.Hold{
		Planned: planned,
		Text:    fmt.Sprintf("partition %d keeps %d of %s on an earlier revision", spec.Partition, v.Pods-v.Updated, result.Count(v.Desired, "pod")),
		Next:    "when ready, lower spec.updateStrategy.rollingUpdate.partition; 0 updates every pod",
	}
}

// fromOrdinal keeps the pods with that ordinal or a higher one.
type fromOrdinal int

func (lowest fromOrdinal) Keeps(pod *model.Pod) bool {
	n, _ := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	return n >= int(lowest)
}

var unready = model.NewPodFilter(func(p *model.Pod) bool { return !p.Ready && !p.Deleting })

// stuckPod returns an old pod that is not ready, or nil. Under OrderedReady the controller
// waits for such a pod before it replaces any, even that one. So neither a fix nor
// a rollback takes effect until somebody deletes it.
func stuckPod(v builtin.View, s builtin.State) *model.Pod {
	if v.StatefulSet.Parallel || v.OnDelete {
		return nil
	}
	return s.OldPods().Where(unready).First()
}

func describeStuck(pod *model.Pod) string {
	for _, c := range pod.Containers {
		if !c.Ready {
			return strings.TrimSuffix(fmt.Sprintf("container %q, with image %s, is not ready: %s", c.Name, c.Image, c.Waiting), ": ")
		}
	}
	return strings.TrimSuffix("it is not ready: "+pod.Unschedulable, ": ")
}
