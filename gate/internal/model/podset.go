package model

import (
	"maps"
	"slices"
	"strings"
)

// PodSet is some of a snapshot's pods, in name order. A nil PodSet is empty.
//
// The judge looks again whenever one pod changes, so a look that went through all
// pods would make an update quadratic. Instead a set remembers the subsets that
// were asked of it, and the snapshot passes each change of a pod down to them.
// Ask for a set anew at each look: a list of pods replaces them all.
type PodSet struct {
	pods    []*Pod
	subsets map[PodFilter]*PodSet
	// changes counts the changes to the set. The last one replaced before with after; either may be nil.
	changes       int
	before, after *Pod
}

// PodFilter chooses pods by their own fields alone. It must be comparable, since it is the key of its subset.
type PodFilter interface{ Keeps(*Pod) bool }

type funcFilter struct{ keeps func(*Pod) bool }

func (f *funcFilter) Keeps(p *Pod) bool { return f.keeps(p) }

// NewPodFilter makes a filter of a function. Each call makes another key, so keep the result in a package variable.
func NewPodFilter(keeps func(*Pod) bool) PodFilter { return &funcFilter{keeps} }

// OwnedBy keeps the pods that the object with this UID controls.
type OwnedBy string

// Keeps implements PodFilter.
func (uid OwnedBy) Keeps(p *Pod) bool { return p.Owner == string(uid) }

var (
	// ReadyPods keeps the pods that are ready and not on their way out.
	ReadyPods = NewPodFilter(func(p *Pod) bool { return p.Ready && !p.Deleting })
	// LivingPods leaves out the pods that are preempted, finished, being deleted or evicted for the node's sake: that is
	// not the update's fault. It keeps a pod that its node rejected, or evicted for its own limits, since that may be.
	LivingPods = NewPodFilter(func(p *Pod) bool {
		leaving := p.Deleting || p.Disrupted
		return !leaving || p.Rejected != "" || p.Evicted != nil
	})
)

// NewPodSet returns a set of copies of the pods, which must be in name order.
func NewPodSet(pods ...Pod) *PodSet {
	set := &PodSet{}
	for _, pod := range pods {
		set.pods = append(set.pods, &pod)
	}
	return set
}

// PodsOf returns the pods that the object with that UID controls.
func (s *Snapshot) PodsOf(ownerUID string) *PodSet {
	if s.podSet == nil {
		s.podSet = NewPodSet(s.Pods...)
	}
	return s.podSet.Where(OwnedBy(ownerUID))
}

// updatePodSet follows a batch that has been merged into s.Pods.
func (s *Snapshot) updatePodSet(m merger, incoming []Pod) {
	if s.podSet == nil || m.listing() {
		s.podSet = nil
		return
	}
	for _, pod := range incoming {
		var held *Pod
		if at, found := find(s.Pods, pod.Name); found {
			held = new(s.Pods[at])
		}
		s.podSet.replace(pod.Name, held)
	}
}

// All returns the pods. The caller must not change the slice, or keep it past this look.
func (set *PodSet) All() []*Pod {
	if set == nil {
		return nil
	}
	return set.pods
}

// Len returns the number of pods.
func (set *PodSet) Len() int { return len(set.All()) }

// Where returns the subset that the filter keeps. Only the first call with a filter goes through the pods.
func (set *PodSet) Where(filter PodFilter) *PodSet {
	if set == nil {
		return nil
	}
	if subset := set.subsets[filter]; subset != nil {
		return subset
	}
	if set.subsets == nil {
		set.subsets = map[PodFilter]*PodSet{}
	}
	set.subsets[filter] = &PodSet{pods: slices.DeleteFunc(slices.Clone(set.pods), func(p *Pod) bool { return !filter.Keeps(p) })}
	return set.subsets[filter]
}

// replace makes pod the set's pod of that name, or removes that one if pod is nil.
func (set *PodSet) replace(name string, pod *Pod) {
	at, found := slices.BinarySearchFunc(set.pods, name, func(p *Pod, name string) int { return strings.Compare(p.Name, name) })
	switch {
	case found && pod != nil:
		set.before, set.pods[at] = set.pods[at], pod
	case found:
		set.before = set.pods[at]
		set.pods = slices.Delete(set.pods, at, at+1)
	case pod != nil:
		set.before, set.pods = nil, slices.Insert(set.pods, at, pod)
	default:
		return
	}
	set.after = pod
	set.changes++
	for filter, subset := range set.subsets {
		if pod != nil && filter.Keeps(pod) {
			subset.replace(name, pod)
		} else {
			subset.replace(name, nil)
		}
	}
}

// PodCursor tells a reader that keeps state for each pod what has changed. The zero value has seen no pod.
type PodCursor struct {
	set     *PodSet
	changes int
	uids    map[string]bool
}

// Advance returns the pods that may have changed since the last call, and the UIDs of those that have left.
// Given another set, or one that has changed more than once, it returns every pod.
func (c *PodCursor) Advance(set *PodSet) (changed []*Pod, gone []string) {
	switch {
	case set == c.set && (set == nil || set.changes == c.changes):
		return nil, nil
	case set == c.set && set.changes == c.changes+1:
		if set.after != nil {
			changed, c.uids[set.after.UID] = []*Pod{set.after}, true
		}
		if set.before != nil && (set.after == nil || set.after.UID != set.before.UID) {
			gone = []string{set.before.UID}
			delete(c.uids, set.before.UID)
		}
	default:
		former := c.uids
		changed, c.uids = set.All(), map[string]bool{}
		for _, pod := range changed {
			c.uids[pod.UID] = true
			delete(former, pod.UID)
		}
		gone = slices.Collect(maps.Keys(former))
	}
	if c.set = set; set != nil {
		c.changes = set.changes
	}
	return changed, gone
}
