package kube

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// watchGroup runs the watches for workloads of one kind and namespace. A single
// workload gets narrow watches; several share one for each collection. A
// collection is watched from the moment when some workload needs it.
type watchGroup struct {
	source    *Source
	plan      access.Plan
	workloads []model.Ref
	reads     readQueue

	mu      sync.Mutex
	watches map[watchKey]*runningWatch
	// latest holds what each workload needed when it was last seen.
	latest map[model.Ref]versionedNeeds
}

// versionedNeeds is what one resourceVersion of a workload needs.
type versionedNeeds struct {
	version uint64
	needs   []access.Need
}

// watchKey has the resource too, since workloadRefs may name several.
type watchKey struct {
	collection model.Collection
	resource   access.Resource
}

type runningWatch struct {
	subscription
	stop context.CancelFunc
}

func (g *watchGroup) shared() bool { return len(g.workloads) > 1 }

func (g *watchGroup) start() { g.launch(subscribeToWorkloads(g.plan, g.workloads...)) }

// watchEachByName is for a Role that names each workload, and so allows no wider watch.
func (g *watchGroup) watchEachByName() {
	for _, w := range g.workloads {
		g.launch(subscribeToWorkloads(g.plan, w))
	}
}

func (g *watchGroup) launch(s subscription) *runningWatch {
	ctx, stop := context.WithCancel(g.source.ctx)
	lw := &listWatch{source: g.source, group: g, subscription: s, retry: newRetrier(), longLength: longWatch()}
	g.source.Go(func() { lw.run(ctx) })
	return &runningWatch{s, stop}
}

// watchNeeds takes the latest state of some workloads. It starts the watches that
// they need, and replaces any whose selector or recipients no longer fit.
func (g *watchGroup) watchNeeds(states map[model.Ref]*model.Batch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	changed := map[watchKey]subscription{}
	for workload, state := range states {
		g.latest[workload] = versionedNeeds{state.WorkloadVersion(), g.plan.Needs(workload.Name, &state.Objects)}
		for _, need := range g.latest[workload].needs {
			key := watchKey{need.Collection, need.Resource}
			current, exists := changed[key]
			if running := g.watches[key]; !exists && running != nil {
				current = running.subscription
			}
			if need.OnDemand {
				continue
			}
			if wanted, differs := g.extend(current, need, workload); differs {
				changed[key] = wanted
			}
		}
	}
	for key, wanted := range changed {
		g.replace(key, wanted)
	}
}

func (g *watchGroup) latestNeeds(workload model.Ref) versionedNeeds {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.latest[workload]
}

// extend returns a subscription that also serves this need, and whether it differs from the current one.
func (g *watchGroup) extend(current subscription, need access.Need, workload model.Ref) (subscription, bool) {
	wanted := subscribeToNeed(need, workload)
	if g.shared() {
		wanted.selector = need.Shared
	}
	if need.Owns != nil {
		wanted.owners = g.workloads
		return wanted, wanted.query != current.query
	}
	if wanted.query == current.query && slices.Contains(current.byName[need.Name], workload) {
		return current, false
	}
	if g.shared() {
		maps.Copy(wanted.byName, current.byName)
		wanted.byName[need.Name] = append(slices.Clone(current.byName[need.Name]), workload)
	}
	return wanted, true
}

func (g *watchGroup) replace(key watchKey, s subscription) {
	if old := g.watches[key]; old != nil {
		old.stop()
	}
	g.watches[key] = g.launch(s)
}

// relist makes the watch on the query's collection start again from a list.
func (g *watchGroup) relist(q query) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if key := (watchKey{q.collection, q.resource}); g.watches[key] != nil {
		g.replace(key, g.watches[key].subscription)
	}
}
