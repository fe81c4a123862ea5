package kube

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Resource is a type of object in the API.
type Resource struct{ Group, Version, Name string }

// The resources that the gate uses.
var (
	Rollouts     = Resource{"argoproj.io", "v1alpha1", "rollouts"}
	AnalysisRuns = Resource{"argoproj.io", "v1alpha1", "analysisruns"}
	Experiments  = Resource{"argoproj.io", "v1alpha1", "experiments"}
	ReplicaSets  = Resource{"apps", "v1", "replicasets"}
	Services     = Resource{"", "v1", "services"}
	Events       = Resource{"", "v1", "events"}
	Pods         = Resource{"", "v1", "pods"}
	// Workloads holds, by kind, those that a workloadRef may name.
	Workloads = map[string]Resource{
		"Deployment": {"apps", "v1", "deployments"}, "ReplicaSet": ReplicaSets, "PodTemplate": {"", "v1", "podtemplates"},
	}
)

func (r Resource) path(namespace string, rest ...string) string {
	root := "/api"
	if r.Group != "" {
		root = "/apis/" + r.Group
	}
	return path.Join(append([]string{root, r.Version, "namespaces", namespace, r.Name}, rest...)...)
}

// query selects objects of one kind in a namespace.
type query struct {
	kind           model.Collection
	resource       Resource
	namespace      string
	labels, fields string
}

func (q query) request() request {
	values := url.Values{}
	if q.labels != "" {
		values.Set("labelSelector", q.labels)
	}
	if q.fields != "" {
		values.Set("fieldSelector", q.fields)
	}
	return request{method: http.MethodGet, path: q.resource.path(q.namespace), query: values}
}

// right is the part of a query that RBAC rules on.
func (q query) right() query {
	q.labels = ""
	if !strings.HasPrefix(q.fields, "metadata.name=") {
		q.fields = ""
	}
	return q
}

func rolloutQuery(key model.Ref) query {
	return query{kind: model.Rollouts, resource: Rollouts, namespace: key.Namespace, fields: "metadata.name=" + key.Name}
}

// wideQuery selects the objects of that kind of every Rollout in the namespace.
func wideQuery(kind model.Collection, namespace string, r *model.Rollout) query {
	q := query{kind: kind, namespace: namespace}
	switch kind {
	case model.Rollouts:
		q.resource = Rollouts
	case model.Workloads:
		q.resource = Workloads[r.WorkloadRef.Kind]
	case model.ReplicaSets:
		q.resource, q.labels = ReplicaSets, decode.HashLabel
	case model.Services:
		q.resource = Services
	case model.Runs:
		q.resource = AnalysisRuns // an experiment's runs have no labels
	case model.Experiments:
		q.resource = Experiments
	case model.Events:
		q.resource, q.fields = Events, "involvedObject.kind=Rollout"
	case model.Pods:
		q.resource, q.labels = Pods, decode.HashLabel
	case model.PodEvents:
		q.resource, q.fields = Events, "involvedObject.kind=Pod"
	}
	return q
}

// narrowQuery selects as little beyond the objects of r as the API allows.
func narrowQuery(kind model.Collection, namespace string, r *model.Rollout) query {
	q := wideQuery(kind, namespace, r)
	switch {
	case referenced(kind):
		q.fields = "metadata.name=" + audienceOf(kind, r)
	case kind == model.ReplicaSets && r.Selector != "":
		q.labels = r.Selector
	case kind == model.Pods, kind == model.Runs && !r.HasStep(model.StepExperiment):
		q.labels = decode.HashLabel + "=" + r.Status.Hash
	case kind == model.Events:
		q.fields = "involvedObject.uid=" + r.UID
	}
	return q
}
