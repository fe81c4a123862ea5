package argocd

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// The tree gets treeTries reads, treeLag apart, to catch up with a workload.
const treeTries, treeLag = 4, 700 * time.Millisecond

// reading is one read of a workload. It is fresh if the loop has asked for it.
type reading struct {
	workload *workload
	fresh    bool
	// own holds the workload itself, if it exists.
	own    list
	exists bool
	// inTree is the workload's part of the tree, as it was when it had caught up with own.
	inTree string
}

// readTogether reads several workloads at once, and gives each to the loop. They
// share the tree, which is replaced only between the steps that run side by side.
func (p *poller) readTogether(ctx context.Context, readings []*reading) error {
	if err := p.readUntilTreeAgrees(ctx, slices.Clone(readings)); err != nil {
		return err
	}
	return sideBySide(ctx, readings, func(ctx context.Context, r *reading) error {
		change, err := r.readRest(ctx)
		if err == nil {
			p.give(change)
		}
		return err
	})
}

func sideBySide(ctx context.Context, readings []*reading, step func(context.Context, *reading) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range readings {
		group.Go(func() error { return step(ctx, r) })
	}
	return group.Wait()
}

// readUntilTreeAgrees reads the workloads themselves, and gives the tree time to show what they own.
func (p *poller) readUntilTreeAgrees(ctx context.Context, open []*reading) error {
	for try := 1; ; try++ {
		if err := sideBySide(ctx, open, readOwn); err != nil {
			return err
		}
		// Argo CD serves only what is in the tree, so an object that seems absent may just be new.
		if try > 2 || slices.ContainsFunc(open, func(r *reading) bool { return r.treeIsBehind() || r.fresh && !r.exists && try == 1 }) {
			if err := p.refresh(ctx); err != nil {
				return err
			}
		}
		if open = slices.DeleteFunc(open, func(r *reading) bool { return r.acceptTree(try == treeTries) }); len(open) == 0 {
			return nil
		}
		if try == treeTries {
			return errors.New("its view of " + open[0].workload.ref.String() + " stays behind the cluster")
		}
		select {
		case <-time.After(treeLag):
		case <-ctx.Done():
		}
		if err := p.readTree(ctx); err != nil {
			return err
		}
	}
}

func readOwn(ctx context.Context, r *reading) error {
	w := r.workload
	raw, err := w.poller.app.object(ctx, w.key(), w.plan.Resource.Version)
	if r.own, r.exists = w.newList(w.plan.Collection), raw != nil; !r.exists {
		return err
	}
	return r.own.add(raw)
}

// treeIsBehind holds for a fresh read until the tree has been built since that version of the workload.
func (r *reading) treeIsBehind() bool {
	n := r.workload.poller.tree.find(r.workload.key())
	return r.fresh && ((n != nil) != r.exists || n != nil && decode.Version(n.ResourceVersion) < r.own.newest)
}

// acceptTree reports whether the read can go on with the present tree. At the
// last try, the kinds that it still lacks are taken for hidden.
func (r *reading) acceptTree(lastTry bool) bool {
	lacking := r.workload.lackingKinds(&r.own.Objects)
	if r.treeIsBehind() || len(lacking) > 0 && !lastTry {
		return false
	}
	for _, kind := range lacking {
		r.workload.hidden[kind] = true
	}
	r.inTree = r.workload.inTree()
	return true
}

// readRest reads what the workload needs, beside itself. A fresh read gives every
// collection, and any other only those that have changed.
func (r *reading) readRest(ctx context.Context) (model.Change, error) {
	w, own, fresh := r.workload, r.own, r.fresh
	change := model.Change{Op: listOrRead(fresh), Target: w.ref}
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
	if w.readAt, w.treeAtLastRead = time.Now(), r.inTree; moved {
		w.version, w.movedAt = own.contents, w.readAt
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

// ordered puts the events of pods and of their claims last, since the pods say which are worth reading.
func ordered(needs []access.Need) []access.Need {
	var first, last []access.Need
	for _, need := range needs {
		if need.Collection == model.PodEvents || need.Collection == model.ClaimEvents {
			last = append(last, need)
		} else {
			first = append(first, need)
		}
	}
	return slices.Concat(first, last)
}
