package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// WaitFor returns the first state of an object that satisfies done. The object
// need not exist yet, and an empty name means any object of the kind. It
// watches, so it also sees a state that lasts only a moment.
func (n *Namespace) WaitFor(kind Kind, name string, done func(*Object) bool) (*Object, error) {
	var selector string
	if name != "" {
		selector = "metadata.name=" + name
	}
	var last *Object
	err := n.with(kind, func(ctx context.Context, client dynamic.ResourceInterface) error {
		source := &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				// A cached list could predate the caller's own last write.
				options.FieldSelector, options.ResourceVersion = selector, ""
				return client.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = selector
				return client.Watch(ctx, options)
			},
		}
		_, err := watchtools.UntilWithSync(ctx, source, &Object{}, nil, func(event watch.Event) (bool, error) {
			obj, ok := event.Object.(*Object)
			if !ok || event.Type == watch.Deleted {
				return false, nil
			}
			last = obj
			return done(obj), nil
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("wait up to %s for %s %s/%s: %w; %s", n.Timeout, kind, n.Name, name, err, describe(last))
	}
	return last, nil
}

func describe(obj *Object) string {
	if obj == nil {
		return "it was never seen"
	}
	status, _ := json.Marshal(obj.Object["status"]) // it was decoded from JSON
	return fmt.Sprintf("last status of %s at generation %d: %s", obj.GetName(), obj.GetGeneration(), status)
}
