package access

// Resource is a type of object in the Kubernetes API.
type Resource struct {
	Group, Version string
	// Name is the plural that URLs and RBAC rules use.
	Name string
	Kind string
}

// The built-in resources that more than one package uses.
var (
	Deployments         = Resource{"apps", "v1", "deployments", "Deployment"}
	ReplicaSets         = Resource{"apps", "v1", "replicasets", "ReplicaSet"}
	ControllerRevisions = Resource{"apps", "v1", "controllerrevisions", "ControllerRevision"}
	Jobs                = Resource{"batch", "v1", "jobs", "Job"}
	PodTemplates        = Resource{"", "v1", "podtemplates", "PodTemplate"}
	Services            = Resource{"", "v1", "services", "Service"}
	Events              = Resource{"", "v1", "events", "Event"}
	Pods                = Resource{"", "v1", "pods", "Pod"}
)
