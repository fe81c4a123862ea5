package access

import "path"

// Resource is a type of object in the Kubernetes API.
type Resource struct {
	Group, Version string
	// Name is the plural that URLs and RBAC rules use.
	Name string
	Kind string
}

// APIVersion returns the group and version, as an object gives them.
func (r Resource) APIVersion() string { return path.Join(r.Group, r.Version) }

// The built-in resources that more than one package uses.
var (
	Deployments         = Resource{"apps", "v1", "deployments", "Deployment"}
	ReplicaSets         = Resource{"apps", "v1", "replicasets", "ReplicaSet"}
	ControllerRevisions = Resource{"apps", "v1", "controllerrevisions", "ControllerRevision"}
	Jobs                = Resource{"batch", "v1", "jobs", "Job"}
	CronJobs            = Resource{"batch", "v1", "cronjobs", "CronJob"}
	PodTemplates        = Resource{"", "v1", "podtemplates", "PodTemplate"}
	ConfigMaps          = Resource{"", "v1", "configmaps", "ConfigMap"}
	Services            = Resource{"", "v1", "services", "Service"}
	Events              = Resource{"", "v1", "events", "Event"}
	Pods                = Resource{"", "v1", "pods", "Pod"}
)
