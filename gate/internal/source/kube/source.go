package kube

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

// maxAsync bounds the fresh reads and writes under way, when many workloads end at once.
const maxAsync = 16

// Source feeds the loop from a live cluster.
type Source struct {
	*feed.Feed
	client   *Client
	decoder  *decode.Decoder
	logLines int

	ctx        context.Context
	asyncSlots chan struct{}
	contact    *contact
	heartbeat  *heartbeat
	// extraEvidenceTime is how much longer than evidenceTime optional lists have been found to need.
	extraEvidenceTime atomic.Int64

	// otherObjects holds the subscription of each group of other objects, by its model.Ref.
	otherObjects sync.Map

	mu     sync.Mutex
	groups map[model.Ref]*watchGroup
}

// Follow starts to watch the workloads. Times are counted from start.
func (c *Client) Follow(workloads []model.Ref, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{
		Feed: feed.New(start), client: c, decoder: decoder, logLines: logLines, heartbeat: newHeartbeat(),
		asyncSlots: make(chan struct{}, maxAsync), groups: map[model.Ref]*watchGroup{},
	}
	s.ctx, s.contact = s.Context(), newContact(s.Feed)
	s.Add(workloads)
	return s
}

// Add starts to watch those of the workloads that are not watched yet. They get
// watches of their own, so that the others' history has no gap.
func (s *Source) Add(workloads []model.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.groups) == 0 && len(workloads) > 0 {
		s.Go(s.awaitContact)
	}
	added := map[model.Ref]*watchGroup{}
	for _, w := range workloads {
		if s.groups[w] != nil {
			continue
		}
		plan, err := s.client.plans(w.Kind)
		if err != nil {
			s.Go(func() { s.Fault(w, &result.Problem{Reason: result.BadUsage, Message: err.Error()}) })
			continue
		}
		key := model.Ref{Kind: w.Kind, Namespace: w.Namespace}
		if added[key] == nil {
			added[key] = &watchGroup{source: s, plan: plan, watches: map[watchKey]*runningWatch{}, latest: map[model.Ref]versionedNeeds{}}
		}
		added[key].workloads = append(added[key].workloads, w)
		s.groups[w] = added[key]
	}
	for _, group := range added {
		group.start()
	}
}

func (s *Source) groupOf(workload model.Ref) *watchGroup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups[workload]
}

// awaitContact ends the run if the cluster has not answered once within firstContact.
func (s *Source) awaitContact() {
	allowed, cancel := s.client.link.untilFirstContact(s.ctx)
	defer cancel()
	<-allowed.Done()
	if !s.contact.made() && s.ctx.Err() == nil {
		message := cmp.Or(s.Outage(), s.client.cannotReach(silentFor(firstContact)))
		s.Fault(model.Ref{}, &result.Problem{Reason: result.ClusterUnreachable, Message: message})
	}
}

// runAsync runs a job for a watched workload in the background, and emits the change that it returns.
// The channel is closed after that.
func (s *Source) runAsync(workload model.Ref, job func(access.Plan) (model.Change, bool)) <-chan struct{} {
	done := make(chan struct{})
	s.Go(func() {
		defer close(done)
		select {
		case s.asyncSlots <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		change, ok := job(s.groupOf(workload).plan)
		<-s.asyncSlots
		if change.Target = workload; ok {
			s.Emit(change)
		}
	})
	return done
}

// handleError reports a failed list or watch, unless its objects are optional.
// It returns the error, made permanent if trying again will not help.
func (s *Source) handleError(ctx context.Context, retry *retrier, sub subscription, err error) error {
	if ctx.Err() != nil || sub.optional {
		return err
	}
	if reason := retry.countFailure(err, s.contact.made()); reason != "" {
		s.Fault(model.Ref{}, &result.Problem{Reason: reason, Message: s.client.cannotReach(err)})
		return backoff.Permanent(err)
	}
	s.Failed(retry, err, s.client.cannotReach(err))
	return err
}

// fetch lists a subscription once, and sorts its objects into a batch for each workload.
func (s *Source) fetch(ctx context.Context, sub subscription, silenceLimit time.Duration) (map[model.Ref]*model.Batch, listing, error) {
	batches := map[model.Ref]*model.Batch{}
	for _, workload := range sub.workloads() {
		batches[workload] = &model.Batch{Collection: sub.collection}
	}
	r := sub.request()
	r.silenceLimit = silenceLimit
	l, err := s.client.list(ctx, r, func(head decode.Head, raw []byte) error {
		for _, workload := range sub.recipients(head) {
			if err := s.decoder.Append(batches[workload], workload, raw); err != nil {
				return err
			}
		}
		return nil
	})
	for _, b := range batches {
		b.Version = decode.Version(l.version)
	}
	return batches, l, err
}
