package node

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// target returns the node that the pod is on or is meant for, or nil if there is no such Node.
func (p *pod) target() *corev1.Node {
	return lookup[corev1.Node](p.node.nodes, cmp.Or(p.obj.Spec.NodeName, daemonNode(p.obj), Name))
}

// daemonNode returns the node that the DaemonSet controller has tied the pod to, or "".
func daemonNode(obj *corev1.Pod) string {
	owner := metav1.GetControllerOf(obj)
	if owner == nil || owner.Kind != "DaemonSet" {
		return ""
	}
	return obj.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

// markLost does what the node lifecycle controller does to the pods of a node that has stopped
// reporting: it turns their Ready condition to False, and leaves the container statuses alone.
func (p *pod) markLost(ctx context.Context) error {
	at := slices.IndexFunc(p.obj.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if at < 0 {
		return nil
	}
	lost := p.obj.DeepCopy()
	lost.Status.Conditions[at].Status, lost.Status.Conditions[at].LastTransitionTime = corev1.ConditionFalse, metav1.Now()
	_, err := p.node.client.CoreV1().Pods(lost.Namespace).UpdateStatus(ctx, lost, metav1.UpdateOptions{})
	return err
}
