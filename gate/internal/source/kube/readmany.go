package kube

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// manyWorkloads is the size of a group from which its fresh reads are gathered, and fewestShared how many of
	// them are worth a list of the whole namespace.
	manyWorkloads, fewestShared = 10, 4
	// workloadsPerRead raises fewestShared in a large group: listing this many workloads costs about as much as reading one alone.
	workloadsPerRead = 10
	// gatherTime lets the loop ask for all the reads that one change has made necessary. It starts again while more come, up to longestGather.
	gatherTime, longestGather = 20 * time.Millisecond, 500 * time.Millisecond
	// patienceWithFew bounds how long a slow read of one workload holds up those of the others.
	patienceWithFew = time.Second
)

// readQueue holds the fresh reads of a group that have been asked for and not begun.
// None joins a list that is under way, because that may have begun before the claim that the read is to confirm.
type readQueue struct {
	mu      sync.Mutex
	waiting []model.Ref
	serving bool
}

// add reports whether the caller must start to serve the queue.
func (q *readQueue) add(workload model.Ref) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	wasServing := q.serving
	q.waiting, q.serving = append(q.waiting, workload), true
	return !wasServing
}

func (q *readQueue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// gather returns once the loop has stopped asking for reads.
func (q *readQueue) gather() {
	for range longestGather / gatherTime {
		before := q.length()
		time.Sleep(gatherTime)
		if q.length() == before {
			return
		}
	}
}

// take empties the queue. A caller that gets nothing must stop serving it.
func (q *readQueue) take() []model.Ref {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.waiting
	q.waiting, q.serving = nil, len(taken) > 0
	return taken
}

// serveReads answers one batch after another. So the slower the cluster or the loop, the larger the batches.
func (s *Source) serveReads(g *watchGroup) {
	for s.ctx.Err() == nil {
		g.reads.gather()
		workloads := g.reads.take()
		if len(workloads) == 0 {
			return
		}
		if len(workloads) >= max(fewestShared, len(g.workloads)/workloadsPerRead) {
			workloads = s.readTogether(g.plan, workloads)
		}
		s.readEach(workloads)
	}
}

func (s *Source) readEach(workloads []model.Ref) {
	var answers []<-chan struct{}
	for _, workload := range workloads {
		answers = append(answers, s.readAlone(workload))
	}
	patience := time.After(patienceWithFew)
	for _, answered := range answers {
		select {
		case <-answered:
		case <-patience:
			return
		}
	}
}

// readTogether answers the reads with one list of the workloads, and then one of each collection that they need.
// It returns the workloads that must be read alone: those that are missing, and all if the Role allows only lists by name.
func (s *Source) readTogether(plan access.Plan, workloads []model.Ref) (alone []model.Ref) {
	own, l, err := s.listUntilAnswered(s.ctx, subscribeToWorkloads(plan, workloads...))
	if err != nil {
		return workloads
	}
	var present []model.Ref
	needs := map[model.Ref][]access.Need{}
	for _, workload := range workloads {
		if objects := &own[workload].Objects; plan.Exists(objects) {
			present, needs[workload] = append(present, workload), plan.Needs(workload.Name, objects)
		} else {
			alone = append(alone, workload)
		}
	}
	batches := s.readNeeds(s.ctx, s.shareNeeds(needs))
	for _, workload := range present {
		if s.ctx.Err() == nil {
			all := append([]model.Batch{*own[workload]}, batches[workload]...)
			s.Emit(model.Change{Op: model.OpRead, Target: workload, ServerTime: l.serverTime, Batches: all})
		}
	}
	return alone
}

// shareNeeds returns one subscription for all the workloads that need the same collection.
func (s *Source) shareNeeds(needs map[model.Ref][]access.Need) []subscription {
	var narrow []subscription
	shared := map[query]subscription{}
	for workload, own := range needs {
		for _, need := range own {
			q := query{need.Collection, need.Resource, workload.Namespace, need.Shared}
			if need.Owns == nil && s.contact.denial(q) != nil {
				narrow = append(narrow, subscribeToNeed(need, workload)) // the Role may allow it by name
				continue
			}
			sub, known := shared[q]
			if !known {
				sub = subscription{query: q, optional: true, owns: need.Owns, byName: map[string][]model.Ref{}}
			}
			sub.optional = sub.optional && need.Optional
			if need.Owns == nil {
				sub.byName[need.Name] = append(sub.byName[need.Name], workload)
			} else {
				sub.owners = append(sub.owners, workload)
			}
			shared[q] = sub
		}
	}
	return slices.AppendSeq(narrow, maps.Values(shared))
}
