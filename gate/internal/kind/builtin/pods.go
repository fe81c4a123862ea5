package builtin

import "github.com/OWNER/rollout-gate/gate/internal/model"

var (
	notEnded    = model.NewPodFilter(func(p *model.Pod) bool { return !p.Disrupted || p.Deleting })
	onceReady   = model.NewPodFilter(func(p *model.Pod) bool { return p.Ready || p.WasReady })
	terminating = model.NewPodFilter(func(p *model.Pod) bool { return p.Deleting })
)

// ofRevision keeps the pods that have this controller-revision-hash.
type ofRevision string

func (hash ofRevision) Keeps(p *model.Pod) bool { return p.Hash == string(hash) }

// Pods is the pods of several revisions.
type Pods []*model.PodSet

// Where returns those that the filter keeps.
func (sets Pods) Where(filter model.PodFilter) Pods {
	kept := make(Pods, len(sets))
	for i, set := range sets {
		kept[i] = set.Where(filter)
	}
	return kept
}

// Len returns their number.
func (sets Pods) Len() int {
	n := 0
	for _, set := range sets {
		n += set.Len()
	}
	return n
}

// First returns the first of them, or nil.
func (sets Pods) First() *model.Pod {
	for _, set := range sets {
		if set.Len() > 0 {
			return set.All()[0]
		}
	}
	return nil
}
