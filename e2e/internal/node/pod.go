package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const unschedulable = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector. " +
	"preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling."

// pod is what the node remembers about one pod between syncs.
type pod struct {
	node         *Node
	obj          *corev1.Pod
	ip           string
	firstOfOwner bool
	inits, apps  []*container

	now  time.Time // of the sync in progress
	wake time.Time // when the next sync is due; zero if only a change can matter

	bound     time.Time
	mounted   bool
	stopped   bool
	eviction  string // the message, once it is evicted
	warned    map[string]time.Time
	published corev1.PodStatus
}

func newPod(n *Node, obj *corev1.Pod, serial int) *pod {
	p := &pod{node: n, obj: obj, ip: fmt.Sprintf("10.244.%d.%d", serial/250%256, serial%250+2), warned: map[string]time.Time{}}
	for _, spec := range obj.Spec.InitContainers {
		p.inits = append(p.inits, newContainer(p, spec, true))
	}
	for _, spec := range obj.Spec.Containers {
		p.apps = append(p.apps, newContainer(p, spec, false))
	}
	return p
}

// sync moves the pod on to the present and reports its status.
func (p *pod) sync(ctx context.Context) error {
	p.now, p.wake = time.Now(), time.Time{}
	if p.bound.IsZero() {
		if err := p.schedule(ctx); err != nil {
			return err
		}
	}
	if node := p.target(); !p.bound.IsZero() && node != nil && node.Annotations[StateAnnotation] == Dead {
		return p.markLost(ctx)
	}
	deleted := p.obj.DeletionTimestamp != nil
	switch {
	case p.bound.IsZero(), p.finished():
	case deleted:
		p.stop(terminated)
	case p.obj.Annotations[BehaviourAnnotation] == Evicted:
		p.evict(nodePressure)
	case p.overrunsItsLimit():
		p.evict(ownLimit)
	default:
		p.run()
	}
	if err := p.publish(ctx); err != nil || !deleted {
		return err
	}
	return p.node.client.CoreV1().Pods(p.obj.Namespace).Delete(ctx, p.obj.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(p.obj.UID)),
	})
}

func (p *pod) schedule(ctx context.Context) error {
	if p.obj.Spec.NodeName == "" {
		if p.obj.DeletionTimestamp != nil {
			return nil
		}
		node := p.target()
		fits := node != nil && node.Annotations[StateAnnotation] != Full
		if !fits || !labels.SelectorFromSet(p.obj.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
			p.keepWarning(nil, failedScheduling, unschedulable)
			return nil
		}
		if err := p.node.client.CoreV1().Pods(p.obj.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: p.obj.Name, UID: p.obj.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: node.Name},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
		p.event(nil, corev1.EventTypeNormal, scheduled, fmt.Sprintf("Successfully assigned %s/%s to %s", p.obj.Namespace, p.obj.Name, node.Name))
	}
	p.bound = p.now
	return nil
}

func (p *pod) run() {
	if !p.mounted {
		if err := p.node.checkVolumes(p.obj); err != nil {
			p.keepWarning(nil, "FailedMount", err.Error())
			return
		}
		p.mounted = true
	}
	started := p.initialized()
	for _, c := range p.inits {
		c.advance()
		if !started && !c.initialized {
			return
		}
	}
	for _, c := range p.apps {
		c.advance()
	}
}

func (p *pod) overrunsItsLimit() bool {
	tag := cmp.Or(p.obj.Annotations[BehaviourAnnotation], tagOf(p.obj.Spec.Containers[0].Image))
	after := parseBehaviour(tag, p.firstOfOwner).overrunsAfter
	return after > 0 && !p.before(p.bound.Add(after))
}

func (p *pod) evict(message string) {
	p.eviction = message
	p.event(nil, corev1.EventTypeWarning, "Evicted", message)
	p.stop(killed)
}

func (p *pod) stop(how exit) {
	p.stopped = true
	for _, c := range slices.Concat(p.inits, p.apps) {
		if c.status.State.Running != nil {
			c.terminate(how)
		}
	}
}

func (p *pod) initialized() bool {
	return len(p.inits) == 0 || p.inits[len(p.inits)-1].initialized
}

func (p *pod) finished() bool {
	phase := p.phase()
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// before reports whether t is still to come, and if so asks for a sync by then.
func (p *pod) before(t time.Time) bool {
	if !p.now.Before(t) {
		return false
	}
	if p.wake.IsZero() || t.Before(p.wake) {
		p.wake = t
	}
	return true
}
