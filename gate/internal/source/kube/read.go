package kube

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// evidenceTime bounds the collection of anything that is only evidence.
const evidenceTime = 5 * time.Second

// Read reads a Rollout afresh, and then all that it needs. In that order, what
// it owns is never older than its status.
func (s *Source) Read(key model.Ref) {
	s.errand(key, func() (model.Change, bool) {
		change := model.Change{Op: model.OpRead}
		own, l, err := s.fresh(s.ctx, rolloutQuery(key), audience{key.Name: {key.Name}}, key.Name)
		if denied(err) {
			problem := s.client.rolloutsDenied(err)
			s.fault(key, problem.Reason, problem.Message)
		}
		if err != nil {
			return change, false
		}
		change.Batches, change.ServerTime = []model.Batch{own}, l.serverTime
		if len(own.Rollouts) == 0 {
			change.Nearby = s.nearby(key)
			return change, true
		}
		change.Batches = append(change.Batches, s.owned(key.Namespace, &own.Rollouts[0])...)
		return change, s.ctx.Err() == nil
	})
}

// owned reads all that r needs. Pods come last, so that an outage cannot use up their time.
func (s *Source) owned(namespace string, r *model.Rollout) []model.Batch {
	var required []query
	needs := model.Needs(r)
	for _, kind := range needs {
		if q := narrowQuery(kind, namespace, r); !q.kind.Optional() {
			required = append(required, q)
		}
	}
	batches := s.freshAll(s.ctx, required, r)
	if !slices.Contains(needs, model.Pods) {
		return batches
	}
	ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
	defer cancel()
	pods := s.freshAll(ctx, []query{narrowQuery(model.Pods, namespace, r)}, r)
	// Events cost a scan of the namespace, and explain only pods that are not ready.
	if slices.ContainsFunc(pods[0].Pods, func(p model.Pod) bool { return !p.Ready }) {
		pods = append(pods, s.freshAll(ctx, []query{narrowQuery(model.PodEvents, namespace, r)}, r)...)
	}
	return append(batches, pods...)
}

func (s *Source) freshAll(ctx context.Context, queries []query, r *model.Rollout) []model.Batch {
	batches := make([]model.Batch, len(queries))
	var all sync.WaitGroup
	for i, q := range queries {
		all.Go(func() {
			var err error
			if batches[i], _, err = s.fresh(ctx, q, audience{audienceOf(q.kind, r): {r.Name}}, r.Name); err == nil {
				return
			}
			batches[i] = model.Batch{Collection: q.kind, Unreadable: s.client.describe(err)}
			if q.kind.Optional() && s.health.denial(q) == nil {
				s.scopes[q.namespace].relist(q) // the snapshot now drops them, and a watch brings only changes
			}
		})
	}
	all.Wait()
	return batches
}

// fresh lists a query for one Rollout, trying until it is answered, denied or ctx ends.
func (s *Source) fresh(ctx context.Context, q query, to audience, name string) (model.Batch, listing, error) {
	if err := s.health.denial(q); err != nil {
		return model.Batch{}, listing{}, err
	}
	retry := newRetrier()
	defer s.health.forget(retry)
	last := errors.New("no answer in time")
	for {
		batches, l, err := s.fetch(ctx, q, to, retry.patience)
		if err == nil {
			s.health.answered(retry, q, false)
			return *batches[name], l, nil
		}
		if ctx.Err() == nil {
			last = err
		}
		if s.health.deny(q, false, err) || !s.stumble(ctx, retry, q, err) {
			return model.Batch{}, l, last
		}
	}
}
