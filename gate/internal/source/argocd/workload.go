package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// A change of its status alone does not show in the tree, so a workload is also
	// read by the clock: the longer it has stood still, the more seldom.
	leastReread, mostReread = 3 * time.Second, 15 * time.Second
	// The tree gets treeTries reads, treeLag apart, to catch up with a workload.
	treeTries, treeLag = 4, 700 * time.Millisecond
	// wholeList is the version of every list. Polls are in order, so each replaces all that was known.
	wholeList = 1 << 52
)

// workload reads one workload, and what it owns.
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

// inTree sums up the workload's part of the tree.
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

func (w *workload) due() bool {
	return w.inTree() != w.treeAtLastRead || time.Since(w.readAt) >= min(max(w.readAt.Sub(w.movedAt)/2, leastReread), mostReread)
}

// read reads the workload live, and then what it needs. A fresh read gives every
// collection, and any other only those that have changed.
func (w *workload) read(ctx context.Context, fresh bool) (model.Change, error) {
	change := model.Change{Op: listOrRead(fresh), Target: w.ref}
	own, err := w.readOwn(ctx, fresh)
	if err != nil {
		return change, err
	}
	moved := own.contents != w.version
	lists := []list{own}
	for _, need := range ordered(w.plan.Needs(w.ref.Name, &own.Objects)) {
		if need.OnDemand && !fresh {
			continue
		}
		l, err := w.readNeed(ctx, need, lists, fresh, moved)
		if err != nil {
			return change, err
		}
		lists = append(lists, l)
	}
	if w.readAt, w.treeAtLastRead = time.Now(), w.inTree(); moved {
		w.version, w.movedAt, w.poller.moved = own.contents, w.readAt, w.readAt
	}
	w.objects.dropUnused(w.poller.tree)
	for _, l := range lists {
		if given, ok := w.given[l.Collection]; fresh || !ok || given != l.contents+l.Unreadable {
			w.given[l.Collection], change.Batches = l.contents+l.Unreadable, append(change.Batches, l.Batch)
		}
	}
	change.ServerTime = w.poller.app.client.serverTime()
	return change, nil
}

// ordered puts the pods' events last, since the pods say which are worth reading.
func ordered(needs []access.Need) []access.Need {
	if at := slices.IndexFunc(needs, func(n access.Need) bool { return n.Collection == model.PodEvents }); at >= 0 {
		return slices.Concat(needs[:at], needs[at+1:], needs[at:at+1])
	}
	return needs
}

// readOwn reads the workload itself, and gives the tree time to show what it owns.
// For a fresh read, the tree must have been built since that version of the workload.
func (w *workload) readOwn(ctx context.Context, fresh bool) (list, error) {
	p := w.poller
	for try := 1; ; try++ {
		own := w.newList(w.plan.Collection)
		raw, err := p.app.object(ctx, w.key(), w.plan.Resource.Version)
		if err == nil && raw != nil {
			err = own.add(raw)
		}
		if err != nil {
			return own, err
		}
		// Argo CD serves only what is in the tree, so an object that seems absent may just be new.
		behind := func() bool {
			n := p.tree.find(w.key())
			return fresh && (n == nil) != (raw == nil) || fresh && n != nil && decode.Version(n.ResourceVersion) < own.newest
		}
		if behind() || fresh && raw == nil && try == 1 || try > 2 {
			if err := p.refresh(ctx); err != nil {
				return own, err
			}
		}
		lacking := w.lackingKinds(&own.Objects)
		switch {
		case !behind() && len(lacking) == 0:
			return own, nil
		case try == treeTries && behind():
			return own, errors.New("its view of " + w.ref.String() + " stays behind the cluster")
		case try == treeTries:
			for _, kind := range lacking {
				w.hidden[kind] = true
			}
			return own, nil
		}
		select {
		case <-time.After(treeLag):
		case <-ctx.Done():
		}
		if err := p.readTree(ctx); err != nil {
			return own, err
		}
	}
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
		} else if !w.hidden[kind] && statusShows(own, need.Collection) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func statusShows(own *model.Objects, collection model.Collection) bool {
	pods, runs := 0, map[model.Collection]bool{}
	for _, r := range own.Rollouts {
		pods = r.Status.Pods
		for role, run := range r.Status.Current {
			if role == model.RoleExperiment {
				runs[model.Experiments] = run.Name != ""
			} else if run.Name != "" {
				runs[model.Runs] = true
			}
		}
	}
	if b := own.Builtin(); b != nil {
		if pods = b.Pods; b.Job != nil {
			pods = b.Job.Active
		}
	}
	return runs[collection] || pods > 0 && slices.Contains([]model.Collection{model.Pods, model.ReplicaSets, model.Revisions}, collection)
}

func hiddenByProject(kind string) string {
	return fmt.Sprintf("Argo CD shows no %s of it; the project's namespaceResourceWhitelist must allow that kind, and each that owns one", kind)
}
