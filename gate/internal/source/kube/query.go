package kube

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func resourcePath(r access.Resource, namespace string, rest ...string) string {
	root := "/api"
	if r.Group != "" {
		root = "/apis/" + r.Group
	}
	scope := ""
	if namespace != "" {
		scope = "namespaces/" + namespace
	}
	return path.Join(append([]string{root, r.Version, scope, r.Name}, rest...)...)
}

// query selects objects of one resource in a namespace.
type query struct {
	collection model.Collection
	resource   access.Resource
	namespace  string
	selector   access.Selector
}

func (q query) request() request {
	values := url.Values{}
	if q.selector.Labels != "" {
		values.Set("labelSelector", q.selector.Labels)
	}
	if q.selector.Fields != "" {
		values.Set("fieldSelector", q.selector.Fields)
	}
	return request{method: http.MethodGet, path: resourcePath(q.resource, q.namespace), query: values}
}

// forRBAC drops the selectors that RBAC does not look at: all but one of a name.
func (q query) forRBAC() query {
	q.selector.Labels = ""
	if !strings.HasPrefix(q.selector.Fields, "metadata.name=") {
		q.selector.Fields = ""
	}
	return q
}

// subscription is a query, and the workloads that get its objects.
type subscription struct {
	query
	// optional is set when no verdict waits for the objects.
	optional bool
	// byName maps the name of an object to the workloads that are it, or refer to it.
	byName map[string][]model.Ref
	// owners and owns are set instead for objects that workloads own.
	owners []model.Ref
	owns   func(workload string, owner access.Owner) bool
}

// subscribeToWorkloads reads the workloads themselves, which are of one kind and namespace.
func subscribeToWorkloads(plan access.Plan, workloads ...model.Ref) subscription {
	s := subscription{
		query:  query{collection: plan.Collection, resource: plan.Resource, namespace: workloads[0].Namespace},
		byName: map[string][]model.Ref{},
	}
	for _, w := range workloads {
		s.byName[w.Name] = []model.Ref{w}
	}
	if len(workloads) == 1 {
		s.selector = access.ByName(workloads[0].Name)
	}
	return s
}

// subscribeToNeed reads one need of one workload, narrowly.
func subscribeToNeed(need access.Need, workload model.Ref) subscription {
	s := subscription{query: query{need.Collection, need.Resource, workload.Namespace, need.Narrow}, optional: need.Optional}
	if need.Owns == nil {
		s.byName = map[string][]model.Ref{need.Name: {workload}}
	} else {
		s.owners, s.owns = []model.Ref{workload}, need.Owns
	}
	return s
}

func subscribeToNeeds(needs []access.Need, workload model.Ref) []subscription {
	subscriptions := make([]subscription, len(needs))
	for i, need := range needs {
		subscriptions[i] = subscribeToNeed(need, workload)
	}
	return subscriptions
}

// workloads lists every workload that gets objects.
func (s subscription) workloads() []model.Ref {
	all := append([]model.Ref(nil), s.owners...)
	for _, workloads := range s.byName {
		all = append(all, workloads...)
	}
	return slices.Compact(all) // a group of other objects has many names
}

// recipients returns the workloads that an object may belong to.
func (s subscription) recipients(head decode.Head) []model.Ref {
	if head.Irrelevant {
		return nil
	}
	if s.owns == nil {
		return s.byName[head.Name]
	}
	var workloads []model.Ref
	for _, w := range s.owners {
		if s.owns(w.Name, access.Owner{Kind: head.OwnerKind, Name: head.OwnerName}) {
			workloads = append(workloads, w)
		}
	}
	return workloads
}
