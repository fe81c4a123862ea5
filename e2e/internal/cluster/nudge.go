package cluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
)

const (
	// NudgeLabel is the label that the harness changes to touch an object. See startNudging.
	NudgeLabel = "e2e.rollout-gate/nudge"
	nudgeAfter = time.Second
)

// startNudging works around a race in controllers up to 1.9. Each writes its own
// copies of Rollouts and ReplicaSets into its caches, sometimes over newer ones,
// and then misses that change for good. Tests react within milliseconds, so on a
// busy machine they hit this often. Touching each object once, after it has gone
// quiet, repairs the cache. It takes a label: annotations are copied to ReplicaSets.
func (c *Cluster) startNudging() error {
	client, err := metadata.NewForConfig(c.config)
	if err != nil {
		return err
	}
	for kind, selector := range map[Kind]string{Rollout: "", ReplicaSet: "rollouts-pod-template-hash"} {
		mapping, err := c.mapping(kind)
		if err != nil {
			return err
		}
		go c.nudge(client.Resource(mapping.Resource), kind, selector)
	}
	return nil
}

// HoldNudges leaves the namespace's Rollouts untouched until the test itself next
// writes there. A user has no harness, so the gate's writes must work without its help.
func (n *Namespace) HoldNudges() { n.cluster.unnudged.Store(n.Name, true) }

func (n *Namespace) resumeNudges() { n.cluster.unnudged.Delete(n.Name) }

func (c *Cluster) nudge(client metadata.Getter, kind Kind, selector string) {
	ctx := c.life
	timers := map[types.UID]*time.Timer{} // the informer calls one handler at a time
	changed := func(obj *metav1.PartialObjectMetadata) {
		if timer := timers[obj.UID]; timer != nil {
			timer.Stop()
		}
		timers[obj.UID] = time.AfterFunc(nudgeAfter, func() {
			if _, held := c.unnudged.Load(obj.Namespace); held && kind == Rollout {
				return
			}
			patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, NudgeLabel, obj.ResourceVersion)
			// It fails if the object or the API server is gone, and then no cache needs it.
			_, _ = client.Namespace(obj.Namespace).Patch(ctx, obj.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		})
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = selector
				return client.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = selector
				return client.Watch(ctx, options)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { changed(obj.(*metav1.PartialObjectMetadata)) },
			UpdateFunc: func(oldObj, newObj any) {
				before, after := oldObj.(*metav1.PartialObjectMetadata), newObj.(*metav1.PartialObjectMetadata)
				if ownNudge := after.Labels[NudgeLabel] == before.ResourceVersion; !ownNudge {
					changed(after)
				}
			},
		},
	})
	informer.RunWithContext(ctx)
}
