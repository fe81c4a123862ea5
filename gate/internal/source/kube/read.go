package kube

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// evidenceTime bounds the reading of anything that a failure does not wait for.
const evidenceTime = 5 * time.Second

var errLate = errors.New("no answer in time")

// Read lists a workload afresh, and all that it needs.
func (s *Source) Read(workload model.Ref) {
	if sub, isGroup := s.otherObjects.Load(workload); isGroup {
		s.readObjects(workload, sub.(subscription))
		return
	}
	g := s.groupOf(workload)
	if g == nil || len(g.workloads) < manyWorkloads {
		s.readAlone(workload)
	} else if g.reads.add(workload) {
		s.Go(func() { s.serveReads(g) })
	}
}

// readAlone makes the lists for one workload only. What it owns must not be older than
// its status. That holds if the needs are listed after the workload, and also if they are
// listed beside it and it has not changed since it was last seen, which saves a round trip.
func (s *Source) readAlone(workload model.Ref) (answered <-chan struct{}) {
	return s.runAsync(workload, func(plan access.Plan) (model.Change, bool) {
		seen := s.groupOf(workload).latestNeeds(workload)
		beside, abandon := context.WithCancel(s.ctx)
		defer abandon()
		listedBeside := make(chan []model.Batch, 1)
		s.Go(func() { listedBeside <- s.readNeeds(beside, subscribeToNeeds(seen.needs, workload))[workload] })

		change := model.Change{Op: model.OpRead}
		listed, l, err := s.listUntilAnswered(s.ctx, subscribeToWorkloads(plan, workload))
		if denied(err) {
			s.Fault(workload, s.client.explainDenial(plan, err))
		}
		if err != nil {
			return change, false
		}
		own := *listed[workload]
		change.ServerTime, change.Batches = l.serverTime, []model.Batch{own}
		if seen.version != 0 && own.WorkloadVersion() == seen.version {
			change.Batches = append(change.Batches, <-listedBeside...)
			return change, s.ctx.Err() == nil
		}
		abandon()
		if !plan.Exists(&own.Objects) {
			change.Nearby = s.similarNames(workload)
			change.NoNamespace = s.namespaceIsMissing(workload.Namespace)
		}
		needs := subscribeToNeeds(plan.Needs(workload.Name, &own.Objects), workload)
		change.Batches = append(change.Batches, s.readNeeds(s.ctx, needs)[workload]...)
		return change, s.ctx.Err() == nil
	})
}

// readNeeds lists the needs side by side. The optional ones get only a little
// longer than the rest, so that a slow list of pods cannot hold back a failure.
// A pass waits for them all the same, so each read that they miss gives the next one longer.
func (s *Source) readNeeds(ctx context.Context, needs []subscription) batchesOf {
	var required, optional, podEvents, claimEvents []subscription
	for _, need := range needs {
		switch {
		case need.collection == model.PodEvents:
			podEvents = append(podEvents, need)
		case need.collection == model.ClaimEvents:
			claimEvents = append(claimEvents, need)
		case need.optional:
			optional = append(optional, need)
		default:
			required = append(required, need)
		}
	}
	inTime, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	optionalBatches := make(chan batchesOf, 1)
	go func() { optionalBatches <- s.listAll(inTime, optional) }()
	batches := s.listAll(ctx, required)
	limit := evidenceTime + time.Duration(s.extraEvidenceTime.Load())
	defer time.AfterFunc(limit, func() { cancel(errLate) }).Stop()
	batches.add(<-optionalBatches)
	if errors.Is(context.Cause(inTime), errLate) {
		s.extraEvidenceTime.Store(int64(2*limit - evidenceTime))
	}
	// Pod events cost a scan of the namespace, and explain only pods that are not ready.
	if batches.any(hasUnreadyPod) {
		batches.add(s.listAll(inTime, podEvents))
	}
	if batches.any(func(b model.Batch) bool { return len(b.AwaitedClaims()) > 0 }) {
		batches.add(s.listAll(inTime, claimEvents))
	}
	return batches
}

// batchesOf holds what has been listed for each workload.
type batchesOf map[model.Ref][]model.Batch

func (all batchesOf) add(more batchesOf) {
	for workload, batches := range more {
		all[workload] = append(all[workload], batches...)
	}
}

func (all batchesOf) any(fits func(model.Batch) bool) bool {
	for _, batches := range all {
		if slices.ContainsFunc(batches, fits) {
			return true
		}
	}
	return false
}

func hasUnreadyPod(b model.Batch) bool {
	return slices.ContainsFunc(b.Pods, func(p model.Pod) bool { return !p.Ready })
}

// listAll lists the needs side by side.
func (s *Source) listAll(ctx context.Context, needs []subscription) batchesOf {
	answers := make([]map[model.Ref]*model.Batch, len(needs))
	var all sync.WaitGroup
	for i, need := range needs {
		all.Go(func() { answers[i] = s.listNeed(ctx, need) })
	}
	all.Wait()
	batches := batchesOf{}
	for _, answer := range answers {
		for workload, batch := range answer {
			batches[workload] = append(batches[workload], *batch)
		}
	}
	return batches
}

// listNeed returns a batch for each workload. If the objects cannot be listed, the batches say why.
func (s *Source) listNeed(ctx context.Context, need subscription) map[model.Ref]*model.Batch {
	batches, _, err := s.listUntilAnswered(ctx, need)
	if err == nil {
		return batches
	}
	workloads := need.workloads()
	unread := &model.Batch{Collection: need.collection, Unreadable: s.client.describe(err)}
	if errors.Is(context.Cause(ctx), errLate) && s.contact.denial(need.query) == nil {
		unread.Late = true
		// The snapshots now drop these objects, and a watch would bring only changes.
		s.groupOf(workloads[0]).relist(need.query)
	}
	batches = map[model.Ref]*model.Batch{}
	for _, workload := range workloads {
		batches[workload] = unread
	}
	return batches
}

// listUntilAnswered lists a subscription, until it is answered or denied, or ctx ends.
func (s *Source) listUntilAnswered(ctx context.Context, sub subscription) (listed map[model.Ref]*model.Batch, l listing, err error) {
	if err := s.contact.denial(sub.query); err != nil {
		return nil, l, err
	}
	retry := newRetrier()
	defer s.Recovered(retry)
	last := errLate
	err = retry.do(ctx, func() error {
		batches, answer, err := s.fetch(ctx, sub, retry.silenceLimit)
		if err == nil {
			s.contact.answered(retry, sub.query, false)
			listed, l = batches, answer
			return nil
		}
		if ctx.Err() == nil {
			last = err // the context's own error would hide the real one
		}
		if s.contact.noteDenial(retry, sub.query, false, err) {
			return backoff.Permanent(err)
		}
		return s.handleError(ctx, retry, sub, err)
	})
	if err != nil {
		return nil, l, last
	}
	return listed, l, nil
}
