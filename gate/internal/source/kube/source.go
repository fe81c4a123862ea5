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
)

// maxAsync bounds the fresh reads and writes under way, when many workloads end at once.
const maxAsync = 16

// Source feeds the loop from a live cluster.
type Source struct {
	client   *Client
	decoder  *decode.Decoder
	start    time.Time
	logLines int

	ctx        context.Context
	stop       context.CancelFunc
	workers    sync.WaitGroup
	changes    chan model.Change
	asyncSlots chan struct{}
	contact    *contact
	heartbeat  *heartbeat
	// extraEvidenceTime is how much longer than evidenceTime optional lists have been found to need.
	extraEvidenceTime atomic.Int64

	mu     sync.Mutex
	groups map[model.Ref]*watchGroup
}

// Follow starts to watch the workloads. Times are counted from start.
func (c *Client) Follow(workloads []model.Ref, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{
		client: c, decoder: decoder, start: start, logLines: logLines, heartbeat: newHeartbeat(),
		changes: make(chan model.Change, 64), asyncSlots: make(chan struct{}, maxAsync), groups: map[model.Ref]*watchGroup{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.contact = newContact(s.emit)
	s.Add(workloads)
	return s
}

// Add starts to watch those of the workloads that are not watched yet. They get
// watches of their own, so that the others' history has no gap.
func (s *Source) Add(workloads []model.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.groups) == 0 && len(workloads) > 0 {
		s.workers.Go(s.awaitContact)
	}
	added := map[model.Ref]*watchGroup{}
	for _, w := range workloads {
		if s.groups[w] != nil {
			continue
		}
		plan, err := s.client.plans(w.Kind)
		if err != nil {
			s.workers.Go(func() { s.fault(w, &result.Problem{Reason: result.BadUsage, Message: err.Error()}) })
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

// Close ends every request.
func (s *Source) Close() {
	s.stop()
	s.workers.Wait()
}

// Next returns the next change and its time, or a tick at wake. When ctx ends it returns at once.
func (s *Source) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	// A recording holds milliseconds, and must replay to the same decisions.
	now := func() time.Duration { return time.Since(s.start).Truncate(time.Millisecond) }
	alarm := time.NewTimer(wake - now())
	defer alarm.Stop()
	var change model.Change
	select {
	case change = <-s.changes:
	case <-alarm.C:
	case <-ctx.Done():
	}
	return change, now()
}

func (s *Source) emit(c model.Change) {
	select {
	case s.changes <- c:
	case <-s.ctx.Done():
	}
}

// Tell hands the loop a change that does not come from the cluster, unless ctx ends first.
func (s *Source) Tell(ctx context.Context, c model.Change) {
	select {
	case s.changes <- c:
	case <-ctx.Done():
	}
}

// fault ends one workload, or the whole run if the Ref is zero.
func (s *Source) fault(workload model.Ref, problem *result.Problem) {
	s.emit(model.Change{Op: model.OpFault, Target: workload, Reason: string(problem.Reason), Message: problem.Message})
}

// awaitContact ends the run if the cluster has not answered once within firstContact.
func (s *Source) awaitContact() {
	allowed, cancel := s.client.link.untilFirstContact(s.ctx)
	defer cancel()
	<-allowed.Done()
	if contacted, lastError := s.contact.status(); !contacted && s.ctx.Err() == nil {
		message := cmp.Or(lastError, s.client.cannotReach(&silenceError{firstContact}))
		s.fault(model.Ref{}, &result.Problem{Reason: result.ClusterUnreachable, Message: message})
	}
}

// runAsync runs a job for a watched workload in the background, and emits the change that it returns.
func (s *Source) runAsync(workload model.Ref, job func(access.Plan) (model.Change, bool)) {
	s.workers.Go(func() {
		select {
		case s.asyncSlots <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		change, ok := job(s.groupOf(workload).plan)
		<-s.asyncSlots
		if change.Target = workload; ok {
			s.emit(change)
		}
	})
}

// handleError reports a failed list or watch, unless its objects are optional.
// It returns the error, made permanent if trying again will not help.
func (s *Source) handleError(ctx context.Context, retry *retrier, sub subscription, err error) error {
	if ctx.Err() != nil || sub.optional {
		return err
	}
	contacted, _ := s.contact.status()
	if reason := retry.countFailure(err, contacted); reason != "" {
		s.fault(model.Ref{}, &result.Problem{Reason: reason, Message: s.client.cannotReach(err)})
		return backoff.Permanent(err)
	}
	s.contact.failed(retry, err, s.client.cannotReach(err))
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
