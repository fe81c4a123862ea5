package job

import (
	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var resource = access.Jobs

// A pod is named JOB-RANDOM, or JOB-INDEX-RANDOM.
var podEvents = access.PodEvents(1, 2)

// MayOwnPod reports whether a pod has the name that the Job would give it.
func MayOwnPod(job, pod string) bool {
	const randomLength = 5
	// Only JOB-RANDOM: with an index allowed too, "db" would claim the pods of "db-migrate".
	return access.PodEvents(1).Owns(job, access.Owner{Name: pod}) && len(pod) == min(len(job)+1+randomLength, 63)
}

// Plan says what a source reads for a Job. Nothing is ever written to one.
var Plan = access.Plan{
	Resource: resource, Collection: model.Builtins, Exists: builtin.Exists,
	Needs: func(name string, o *model.Objects) []access.Need {
		// The events are all that is left of a Job that has been deleted, so they are selected by name.
		events := access.OwnEvents(resource.Kind, "")
		events.Narrow.Fields = events.Shared.Fields + ",involvedObject.name=" + name
		b := o.Builtin()
		if b == nil {
			traces := podEvents
			traces.Optional = false // they tell this release's Job from the last one's
			return []access.Need{events, traces}
		}
		pods := builtin.Selected(b, model.Pods, access.Pods, "job-name", access.OwnedBy(resource.Kind, 0))
		pods.InStatus = b.Job != nil && b.Job.Active > 0
		return append(builtin.Causes(complete(b), events, podEvents), pods)
	},
	Rules: func(use access.Use) []access.Rule { return builtin.Rules(use, resource) },
}
