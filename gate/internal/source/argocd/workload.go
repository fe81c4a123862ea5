package argocd

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// A change of its status alone does not show in the tree, so a workload is also
	// read by the clock: the longer it has stood still, the more seldom.
	leastReread, mostReread = 3 * time.Second, 15 * time.Second
	// wholeList is the version of every list. Polls are in order, so each replaces all that was known.
	wholeList = 1 << 52
)

// workload is what the poller remembers of one workload, and of what that owns.
type workload struct {
	ref    model.Ref
	plan   access.Plan
	poller *poller

	version         string
	readAt, movedAt time.Time
	treeAtLastRead  string
	objects         objectCache
	// given holds the contents of each collection as the loop last got it.
	given map[model.Collection]string
	// hidden holds the kinds that the project has been found to keep out of the tree.
	hidden map[string]bool
}

func (w *workload) key() objectKey {
	return objectKey{w.plan.Resource.Group, w.plan.Resource.Kind, w.ref.Namespace, w.ref.Name}
}

// inTree returns a text that changes whenever the workload's part of the tree does.
func (w *workload) inTree() string {
	own := w.poller.tree.find(w.key())
	if own == nil {
		return ""
	}
	versions := own.ResourceVersion
	for _, n := range w.poller.tree.below(own.UID) {
		versions += " " + n.ResourceVersion
	}
	return versions
}

// due reports whether the tree shows a change, or it is time to read by the clock.
func (w *workload) due() bool {
	return w.inTree() != w.treeAtLastRead || time.Since(w.readAt) >= min(max(w.readAt.Sub(w.movedAt)/2, leastReread), mostReread)
}

// owned returns the nodes of one kind below the workload.
func (w *workload) owned(resource access.Resource) []node {
	own := w.poller.tree.find(w.key())
	if own == nil {
		return nil
	}
	return slices.DeleteFunc(w.poller.tree.below(own.UID), func(n node) bool { return n.Group != resource.Group || n.Kind != resource.Kind })
}

// lackingKinds lists the kinds of which the workload's status says that it has
// objects, and the tree has none. A project hides the kinds that it does not allow, with no sign.
func (w *workload) lackingKinds(own *model.Objects) []string {
	var kinds []string
	for _, need := range w.plan.Needs(w.ref.Name, own) {
		if kind := need.Resource.Kind; len(w.owned(need.Resource)) > 0 {
			delete(w.hidden, kind)
		} else if !w.hidden[kind] && need.InStatus {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func hiddenByProject(kind string) string {
	return fmt.Sprintf("Argo CD shows no %s of it; the project's namespaceResourceWhitelist must allow that kind, and each that owns one", kind)
}
