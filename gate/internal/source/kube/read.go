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

// Read lists a workload afresh, and all that it needs. What it owns must not be older than
// its status. That holds if the needs are listed after the workload, and also if they are
// listed beside it and it has not changed since it was last seen, which saves a round trip.
func (s *Source) Read(workload model.Ref) {
	s.runAsync(workload, func(plan access.Plan) (model.Change, bool) {
		seen := s.groupOf(workload).latestNeeds(workload)
		beside, abandon := context.WithCancel(s.ctx)
		defer abandon()
		listedBeside := make(chan []model.Batch, 1)
		s.Go(func() { listedBeside <- s.readNeeds(beside, workload, seen.needs) })

		change := model.Change{Op: model.OpRead}
		own, l, err := s.listUntilAnswered(s.ctx, subscribeToWorkloads(plan, workload), workload)
		if denied(err) {
			s.Fault(workload, s.client.explainDenial(plan, err))
		}
		if err != nil {
			return change, false
		}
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
		change.Batches = append(change.Batches, s.readNeeds(s.ctx, workload, plan.Needs(workload.Name, &own.Objects))...)
		return change, s.ctx.Err() == nil
	})
}

// readNeeds lists the needs side by side. The optional ones get only a little
// longer than the rest, so that a slow list of pods cannot hold back a failure.
// A pass waits for them all the same, so each read that they miss gives the next one longer.
func (s *Source) readNeeds(ctx context.Context, workload model.Ref, needs []access.Need) []model.Batch {
	var required, optional, podEvents, claimEvents []access.Need
	for _, need := range needs {
		switch {
		case need.Collection == model.PodEvents:
			podEvents = append(podEvents, need)
		case need.Collection == model.ClaimEvents:
			claimEvents = append(claimEvents, need)
		case need.Optional:
			optional = append(optional, need)
		default:
			required = append(required, need)
		}
	}
	inTime, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	optionalBatches := make(chan []model.Batch, 1)
	go func() { optionalBatches <- s.listAll(inTime, workload, optional) }()
	batches := s.listAll(ctx, workload, required)
	limit := evidenceTime + time.Duration(s.extraEvidenceTime.Load())
	defer time.AfterFunc(limit, func() { cancel(errLate) }).Stop()
	batches = append(batches, <-optionalBatches...)
	if errors.Is(context.Cause(inTime), errLate) {
		s.extraEvidenceTime.Store(int64(2*limit - evidenceTime))
	}
	// Pod events cost a scan of the namespace, and explain only pods that are not ready.
	if slices.ContainsFunc(batches, hasUnreadyPod) {
		batches = append(batches, s.listAll(inTime, workload, podEvents)...)
	}
	if slices.ContainsFunc(batches, func(b model.Batch) bool { return len(b.AwaitedClaims()) > 0 }) {
		batches = append(batches, s.listAll(inTime, workload, claimEvents)...)
	}
	return batches
}

func hasUnreadyPod(b model.Batch) bool {
	return slices.ContainsFunc(b.Pods, func(p model.Pod) bool { return !p.Ready })
}

// listAll lists the needs side by side. One that cannot be listed gives a batch that says why.
func (s *Source) listAll(ctx context.Context, workload model.Ref, needs []access.Need) []model.Batch {
	batches := make([]model.Batch, len(needs))
	var all sync.WaitGroup
	for i, need := range needs {
		all.Go(func() {
			sub := subscribeToNeed(need, workload)
			var err error
			if batches[i], _, err = s.listUntilAnswered(ctx, sub, workload); err == nil {
				return
			}
			batches[i] = model.Batch{Collection: need.Collection, Unreadable: s.client.describe(err)}
			if errors.Is(context.Cause(ctx), errLate) && s.contact.denial(sub.query) == nil {
				batches[i].Late = true
				// The snapshot now drops these objects, and a watch would bring only changes.
				s.groupOf(workload).relist(sub.query)
			}
		})
	}
	all.Wait()
	return batches
}

// listUntilAnswered lists objects for one workload, until it is answered or denied, or ctx ends.
func (s *Source) listUntilAnswered(ctx context.Context, sub subscription, workload model.Ref) (batch model.Batch, l listing, err error) {
	if err := s.contact.denial(sub.query); err != nil {
		return batch, l, err
	}
	retry := newRetrier()
	defer s.Recovered(retry)
	last := errLate
	err = retry.do(ctx, func() error {
		batches, answer, err := s.fetch(ctx, sub, retry.silenceLimit)
		if err == nil {
			s.contact.answered(retry, sub.query, false)
			batch, l = *batches[workload], answer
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
		return batch, l, last
	}
	return batch, l, nil
}
