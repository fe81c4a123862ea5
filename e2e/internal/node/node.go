package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const (
	hostIP  = "127.0.0.1"
	workers = 16
)

// Node is a running simulated node.
type Node struct {
	client kubernetes.Interface
	logs   *httptest.Server
	queue  workqueue.TypedDelayingInterface[string]
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	kubelet, scheduler               record.EventRecorder
	pods, nodes, secrets, configMaps cache.Store

	// The queue gives a key to one worker at a time, so only the maps need a lock.
	mu     sync.Mutex
	known  map[string]*pod
	owners map[types.UID]bool
	serial int
}

// Start registers the node and runs pods until Stop. It logs to the context's logger.
func Start(ctx context.Context, client kubernetes.Interface) (*Node, error) {
	ctx, cancel := context.WithCancel(ctx)
	n := &Node{
		client: client,
		cancel: cancel,
		queue:  workqueue.NewTypedDelayingQueue[string](),
		known:  map[string]*pod{},
		owners: map[types.UID]bool{},
	}
	n.logs = httptest.NewTLSServer(n.logHandler())

	// Time runs faster here, so the usual limit on events would soon drop them all.
	events := record.NewBroadcaster(record.WithContext(ctx),
		record.WithCorrelatorOptions(record.CorrelatorOptions{QPS: 100, BurstSize: 1000}))
	events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	logger := klog.FromContext(ctx)
	n.kubelet = events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet", Host: Name}).WithLogger(logger)
	n.scheduler = events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "default-scheduler"}).WithLogger(logger)

	if err := errors.Join(n.register(ctx), n.watch(ctx)); err != nil {
		n.Stop()
		return nil, fmt.Errorf("start the node: %w", err)
	}
	for range workers {
		n.tasks.Go(func() { n.work(ctx) })
	}
	return n, nil
}

// Stop leaves the pods as they are. It may be called more than once.
func (n *Node) Stop() {
	n.cancel()
	n.queue.ShutDown()
	n.tasks.Wait()
	n.logs.Close()
}

// register tells the API server where to send requests for logs.
func (n *Node) register(ctx context.Context) error {
	port := n.logs.Listener.Addr().(*net.TCPAddr).AddrPort().Port()
	_, err := n.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{corev1.LabelHostname: Name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: hostIP}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}, metav1.CreateOptions{})
	return err
}

func (n *Node) watch(ctx context.Context) error {
	var synced []cache.InformerSynced
	inform := func(resource, selector string, kind runtime.Object, handler cache.ResourceEventHandlerFuncs) cache.Store {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewFilteredListWatchFromClient(n.client.CoreV1().RESTClient(), resource, metav1.NamespaceAll,
				func(options *metav1.ListOptions) { options.LabelSelector = selector }),
			ObjectType: kind,
			Handler:    handler,
		})
		n.tasks.Go(func() { informer.RunWithContext(ctx) })
		synced = append(synced, informer.HasSynced)
		return store
	}
	enqueue := func(obj any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
			n.queue.Add(key)
		}
	}
	n.pods = inform("pods", "!"+IgnoreLabel, &corev1.Pod{}, cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, obj any) { enqueue(obj) },
		DeleteFunc: enqueue,
	})
	n.nodes = inform("nodes", "", &corev1.Node{}, cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, obj any) {
		for _, each := range n.pods.List() {
			if each.(*corev1.Pod).Spec.NodeName == obj.(*corev1.Node).Name {
				enqueue(each)
			}
		}
	}})
	// A pod that waits for one of these looks again by itself.
	n.secrets = inform("secrets", "", &corev1.Secret{}, cache.ResourceEventHandlerFuncs{})
	n.configMaps = inform("configmaps", "", &corev1.ConfigMap{}, cache.ResourceEventHandlerFuncs{})

	limit, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if !cache.WaitForCacheSync(limit.Done(), synced...) {
		return errors.New("its caches did not fill")
	}
	return nil
}

func (n *Node) work(ctx context.Context) {
	for {
		key, stopped := n.queue.Get()
		if stopped {
			return
		}
		if p := n.track(key); p != nil && ctx.Err() == nil {
			if err := p.sync(ctx); err != nil && !apierrors.IsNotFound(err) {
				klog.FromContext(ctx).Error(err, "Will retry", "pod", key)
				n.queue.AddAfter(key, retryPeriod)
			} else if !p.wake.IsZero() {
				n.queue.AddAfter(key, time.Until(p.wake))
			}
		}
		n.queue.Done(key)
	}
}

// track returns the state of a pod with its latest object, or nil if it is gone.
func (n *Node) track(key string) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	obj := lookup[corev1.Pod](n.pods, key)
	if obj == nil {
		delete(n.known, key)
		return nil
	}
	p := n.known[key]
	if p == nil || p.obj.UID != obj.UID {
		n.serial++
		p = newPod(n, obj, n.serial)
		if owner := metav1.GetControllerOf(obj); owner != nil {
			p.firstOfOwner = !n.owners[owner.UID]
			n.owners[owner.UID] = true
		}
		n.known[key] = p
	}
	p.obj = obj
	return p
}

func lookup[T any](store cache.Store, key string) *T {
	item, _, _ := store.GetByKey(key) // a store in memory cannot fail
	obj, _ := item.(*T)
	return obj
}
