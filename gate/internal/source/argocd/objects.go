package argocd

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Each read of an object or of its events leaves a connection open in Argo CD for 90 s, so they are rationed.
const (
	maxReadsAtOnce = 16
	// eventsEvery is how often a workload's events are read while it stands still.
	eventsEvery = 30 * time.Second
	// maxPodsExplained is how many unready pods have their events read.
	maxPodsExplained = 3
)

// list is a batch that is being filled.
type list struct {
	model.Batch
	workload *workload
	// contents names each object and its version, and newest is the highest of those.
	contents string
	newest   uint64
}

func (w *workload) newList(collection model.Collection) list {
	return list{Batch: model.Batch{Collection: collection, Version: wholeList}, workload: w}
}

func (l *list) add(objects ...json.RawMessage) error {
	for _, raw := range objects {
		head, err := decode.Peek(raw)
		if err == nil && !head.Irrelevant {
			l.contents += head.Name + "@" + head.ResourceVersion + " "
			l.newest = max(l.newest, decode.Version(head.ResourceVersion))
			err = l.workload.poller.source.decoder.Append(&l.Batch, l.workload.ref, raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// objectCache holds what was last read about each node of the tree.
type objectCache map[cacheKey]cached

type cacheKey struct {
	uid    string
	events bool
}

type cached struct {
	// version is that of the node at the time.
	version string
	at      time.Time
	objects []json.RawMessage
	// refusal is set in place of objects if Kubernetes forbids the read.
	refusal string
}

func (c objectCache) dropUnused(t tree) {
	inTree := map[string]bool{}
	for _, n := range t.Nodes {
		inTree[n.UID] = true
	}
	maps.DeleteFunc(c, func(key cacheKey, _ cached) bool { return !inTree[key.uid] })
}

// readNeed reads one collection. earlier holds those that were read before it, and moved says that the workload has changed.
func (w *workload) readNeed(ctx context.Context, need access.Need, earlier []list, fresh, moved bool) (list, error) {
	l, objects := w.newList(need.Collection), w.poller.tree
	var nodes []node
	maxAge, events := forever, need.Resource == access.Events
	switch {
	case need.Collection == model.PodEvents:
		nodes, maxAge = w.unreadyPods(earlier), mostReread
	case need.Collection == model.ClaimEvents:
		nodes = w.awaitedClaims(earlier)
	case events:
		if own := objects.find(w.key()); own != nil {
			nodes, maxAge = []node{*own}, eventsEvery
		}
	case need.Name != "":
		key := objectKey{need.Resource.Group, need.Resource.Kind, w.ref.Namespace, need.Name}
		if n := objects.find(key); n != nil {
			nodes = []node{*n}
		} else if !w.poller.app.renders(key) {
			l.Unreadable = fmt.Sprintf("%s is not part of the app, so Argo CD does not show it", key.name())
		}
	case w.hidden[need.Resource.Kind]:
		l.Unreadable = hiddenByProject(need.Resource.Kind)
	default:
		nodes = slices.DeleteFunc(w.owned(need.Resource), func(n node) bool {
			return !need.Owns(w.ref.Name, access.Owner{Kind: n.ParentRefs[0].Kind, Name: n.ParentRefs[0].Name})
		})
	}
	// The tree shows every change to what a workload owns, but a moment late. So a fresh read, on which
	// a verdict rests, does not use the cache, except for ControllerRevisions, whose templates never change.
	if fresh && need.Collection != model.Revisions || moved && (need.Collection == model.Events || need.Name != "") {
		maxAge = 0
	}
	if err := w.fetch(ctx, nodes, events, maxAge); err != nil {
		return l, err
	}
	for _, n := range nodes {
		held := w.objects[cacheKey{n.UID, events}]
		if held.refusal != "" {
			l = w.newList(need.Collection)
			l.Unreadable = held.refusal
			break
		}
		if err := l.add(held.objects...); err != nil {
			return l, err
		}
	}
	return l, nil
}

const forever = time.Duration(1<<63 - 1)

// renders reports whether the app's manifests have the object. There it may lack its namespace.
func (a *App) renders(key objectKey) bool {
	_, withNamespace := a.expected.digests[key.name()]
	_, without := a.expected.digests[model.ObjectName{Kind: key.Kind, Name: key.Name}]
	return withNamespace || without && key.Namespace == a.spec.Destination.Namespace
}

// unreadyPods returns the newest few of the pods that are not ready, going by the lists read so far.
func (w *workload) unreadyPods(lists []list) []node {
	nodes := slices.DeleteFunc(w.owned(access.Pods), func(n node) bool {
		return !slices.ContainsFunc(lists, func(l list) bool {
			return slices.ContainsFunc(l.Pods, func(p model.Pod) bool { return p.UID == n.UID && !p.Ready && !p.Deleting })
		})
	})
	slices.SortStableFunc(nodes, func(a, b node) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return nodes[:min(len(nodes), maxPodsExplained)]
}

// fetch brings the cache up to date, for the nodes that have changed or were read too long ago.
func (w *workload) fetch(ctx context.Context, nodes []node, events bool, maxAge time.Duration) error {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n node) bool {
		held, ok := w.objects[cacheKey{n.UID, events}]
		return ok && held.version == n.ResourceVersion && time.Since(held.at) < maxAge
	})
	answers := make([]cached, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, n := range nodes {
		group.Go(func() (err error) {
			answers[i], err = w.poller.app.readNode(ctx, n, events)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, n := range nodes {
		w.objects[cacheKey{n.UID, events}] = answers[i]
	}
	return nil
}

// readNode reads the object of a node, or its events.
func (a *App) readNode(ctx context.Context, n node, events bool) (answer cached, err error) {
	var raw json.RawMessage
	if events {
		if answer.objects, err = a.events(ctx, n); forbiddenByKubernetes(err) {
			answer.refusal, err = err.Error(), nil
		}
	} else if raw, err = a.object(ctx, n.objectKey, n.Version); raw != nil {
		answer.objects = []json.RawMessage{raw}
	}
	answer.version, answer.at = n.ResourceVersion, time.Now()
	return answer, err
}

// forbiddenByKubernetes reports a right that Argo CD's own account lacks in the cluster.
// The status cannot show that, since Argo CD also answers 403 when Kubernetes fails it.
func forbiddenByKubernetes(err error) bool {
	return hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), " is forbidden")
}

// gone reports the answer for an object that has been deleted, or is not in the tree.
func gone(err error) bool {
	return hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "not found as part of application")
}

// object reads an object live. It returns nil if there is none.
func (a *App) object(ctx context.Context, key objectKey, version string) (json.RawMessage, error) {
	var answer struct{ Manifest string }
	query := url.Values{"group": {key.Group}, "version": {version}, "kind": {key.Kind}, "namespace": {key.Namespace}, "resourceName": {key.Name}}
	switch err := a.client.getLive(ctx, request{app: a.Ref, path: "resource", query: query}, &answer); {
	case gone(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return json.RawMessage(answer.Manifest), nil
}

func (a *App) events(ctx context.Context, n node) ([]json.RawMessage, error) {
	var answer struct{ Items []json.RawMessage }
	query := url.Values{"resourceNamespace": {n.Namespace}, "resourceName": {n.Name}, "resourceUID": {n.UID}}
	if err := a.client.getLive(ctx, request{app: a.Ref, path: "events", query: query}, &answer); err != nil && !gone(err) {
		return nil, err
	}
	return answer.Items, nil
}

// awaitedClaims returns a few of the claims that unscheduled pods mount, if the app's tree has them.
func (w *workload) awaitedClaims(lists []list) []node {
	var names []string
	for _, l := range lists {
		names = append(names, l.AwaitedClaims()...)
	}
	slices.Sort(names)
	var nodes []node
	for _, name := range slices.Compact(names) {
		n := w.poller.tree.find(objectKey{"", "PersistentVolumeClaim", w.ref.Namespace, name})
		if n != nil && len(nodes) < maxPodsExplained {
			nodes = append(nodes, *n)
		}
	}
	return nodes
}
