package node

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// The kubelet's messages for an eviction. Only the first comes with a DisruptionTarget condition.
const (
	nodePressure = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 52Mi. "
	ownLimit     = `Usage of EmptyDir volume "cache" exceeds the limit "1Mi". `
)

// publish patches in only what changed, as a kubelet does, so that conditions
// set by others survive.
func (p *pod) publish(ctx context.Context) error {
	status := p.status()
	if equality.Semantic.DeepEqual(status, p.published) {
		return nil
	}
	before, err := json.Marshal(corev1.Pod{Status: p.published})
	if err != nil {
		return err
	}
	// The UID makes the patch fail on a newer pod of the same name.
	after, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: p.obj.UID}, Status: status})
	if err != nil {
		return err
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Pod{})
	if err != nil {
		return err
	}
	if _, err := p.node.client.CoreV1().Pods(p.obj.Namespace).Patch(ctx, p.obj.Name,
		types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	p.published = status
	return nil
}

func (p *pod) status() corev1.PodStatus {
	status := corev1.PodStatus{Phase: p.phase()}
	if p.bound.IsZero() {
		status.Conditions = []corev1.PodCondition{p.condition(corev1.PodScheduled, false, corev1.PodReasonUnschedulable, unschedulable)}
		return status
	}
	status.HostIP, status.StartTime = hostIP, new(metav1.NewTime(p.bound))
	if p.mounted {
		status.PodIP, status.PodIPs = p.ip, []corev1.PodIP{{IP: p.ip}}
	}

	var incomplete, unready []string
	for _, c := range p.inits {
		status.InitContainerStatuses = append(status.InitContainerStatuses, c.status)
		if !c.initialized {
			incomplete = append(incomplete, c.spec.Name)
		}
		if !c.runsToCompletion() && !c.status.Ready {
			unready = append(unready, c.spec.Name)
		}
	}
	for _, c := range p.apps {
		status.ContainerStatuses = append(status.ContainerStatuses, c.status)
		if !c.status.Ready {
			unready = append(unready, c.spec.Name)
		}
	}
	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %s", unready)
	switch status.Phase {
	case corev1.PodSucceeded:
		reason, message = "PodCompleted", ""
	case corev1.PodFailed:
		reason, message = "PodFailed", ""
	}
	ready := p.condition(corev1.PodReady, len(unready) == 0, reason, message)
	if gate := p.closedGate(); gate != "" && len(unready) == 0 {
		ready = p.condition(corev1.PodReady, false, "ReadinessGatesNotReady", fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate))
	}
	status.Conditions = []corev1.PodCondition{
		p.condition(corev1.PodReadyToStartContainers, p.mounted && !p.finished(), "", ""),
		p.condition(corev1.PodInitialized, len(incomplete) == 0, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %s", incomplete)),
		ready,
		p.condition(corev1.ContainersReady, len(unready) == 0, reason, message),
		p.condition(corev1.PodScheduled, true, "", ""),
	}
	if p.eviction != "" {
		status.Reason, status.Message = "Evicted", p.eviction
	}
	if p.eviction == nodePressure {
		disruption := p.condition(corev1.DisruptionTarget, true, "", "")
		disruption.Reason, disruption.Message = corev1.PodReasonTerminationByKubelet, nodePressure
		status.Conditions = append(status.Conditions, disruption)
	}
	return status
}

func (p *pod) closedGate() corev1.PodConditionType {
	for _, gate := range p.obj.Spec.ReadinessGates {
		if !slices.ContainsFunc(p.obj.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			return gate.ConditionType
		}
	}
	return ""
}

// condition gives the reason and message only if the condition does not hold.
func (p *pod) condition(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(p.now)}
	if !holds {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, reason, message
	}
	for _, old := range p.published.Conditions {
		if old.Type == kind && old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
	}
	return condition
}

func (p *pod) phase() corev1.PodPhase {
	failed := func(c *container) bool { return c.done() && c.status.State.Terminated.ExitCode != 0 }
	switch {
	case p.stopped, slices.ContainsFunc(p.inits, failed):
		return corev1.PodFailed
	case slices.ContainsFunc(p.apps, func(c *container) bool { return c.firstStart.IsZero() }):
		return corev1.PodPending
	case slices.ContainsFunc(p.apps, func(c *container) bool { return !c.done() }):
		return corev1.PodRunning
	case slices.ContainsFunc(p.apps, failed):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}
