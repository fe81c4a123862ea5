package access

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// OwnedBy returns a Need.Owns for objects whose owner is of that kind, and is named
// after the workload: its name is the workload's, and then that many dash-separated parts.
func OwnedBy(kind string, suffixes int) func(string, Owner) bool {
	return func(workload string, owner Owner) bool {
		return owner.Kind == kind && named(owner.Name, workload, suffixes)
	}
}

func named(name, workload string, suffixes int) bool {
	rest, ok := strings.CutPrefix(name, workload)
	return ok && (rest == "" || rest[0] == '-') && strings.Count(rest, "-") == suffixes
}

// OwnEvents needs the events about the workload with that UID.
func OwnEvents(kind, uid string) Need {
	return Need{
		Collection: model.Events, Resource: Events, Owns: OwnedBy(kind, 0),
		Narrow: Selector{Fields: "involvedObject.uid=" + uid}, Shared: Selector{Fields: "involvedObject.kind=" + kind},
	}
}

// ClaimEvents needs the events that say why a PersistentVolumeClaim is not bound. They take
// no right but that to read events. A source reads them only if a pod may be waiting for a claim.
func ClaimEvents() Need {
	aboutClaims := Selector{Fields: "involvedObject.kind=PersistentVolumeClaim"}
	return Need{
		Collection: model.ClaimEvents, Resource: Events, Narrow: aboutClaims, Shared: aboutClaims, Optional: true, OnDemand: true,
		Owns: func(string, Owner) bool { return true }, // only the pods know which claims are theirs
	}
}

// PodEvents needs the events about a workload's pods. An event has no labels, and
// does not name the pod's owner, so it is recognised by the pod's name: the
// workload's, and then any of these numbers of dash-separated parts.
func PodEvents(suffixes ...int) Need {
	// The API server cuts the start of a generated name, to leave room for its random end.
	const longestName, longestStart = 63, 58
	aboutPods := Selector{Fields: "involvedObject.kind=Pod"}
	return Need{
		Collection: model.PodEvents, Resource: Events, Narrow: aboutPods, Shared: aboutPods, Optional: true,
		Owns: func(workload string, pod Owner) bool {
			if len(pod.Name) >= longestName {
				return strings.HasPrefix(pod.Name, workload[:min(len(workload), longestStart)])
			}
			for _, count := range suffixes {
				if named(pod.Name, workload, count) {
					return true
				}
			}
			return false
		},
	}
}
