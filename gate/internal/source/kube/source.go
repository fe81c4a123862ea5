package kube

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// maxErrands bounds the fresh reads and writes under way, when many Rollouts end at once.
const maxErrands = 8

// Source feeds the loop from a live cluster.
type Source struct {
	client   *Client
	decoder  *decode.Decoder
	start    time.Time
	logLines int

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	changes chan model.Change
	errands chan struct{}
	health  *health
	scopes  map[string]*scope
}

// Follow starts to watch the Rollouts. Times are counted from start.
func (c *Client) Follow(keys []model.Ref, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{
		client: c, decoder: decoder, start: start, logLines: logLines,
		changes: make(chan model.Change, 64), errands: make(chan struct{}, maxErrands), scopes: map[string]*scope{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.health = newHealth(s.emit)
	for _, key := range keys {
		if s.scopes[key.Namespace] == nil {
			s.scopes[key.Namespace] = newScope(s, key.Namespace)
		}
		s.scopes[key.Namespace].targets[key.Name] = []string{key.Name}
	}
	for _, scope := range s.scopes {
		scope.begin()
	}
	s.workers.Go(s.awaitContact)
	return s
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

func (s *Source) fault(target model.Ref, reason result.Reason, message string) {
	s.emit(model.Change{Op: model.OpFault, Target: target, Reason: string(reason), Message: message})
}

func (s *Source) awaitContact() {
	select {
	case <-time.After(firstContact):
		if contacted, lastError := s.health.status(); !contacted {
			s.fault(model.Ref{}, result.ClusterUnreachable, cmp.Or(lastError, s.client.cannotReach(&silenceError{firstContact})))
		}
	case <-s.ctx.Done():
	}
}

// errand runs a job in the background, and emits the change that it returns.
func (s *Source) errand(key model.Ref, job func() (model.Change, bool)) {
	s.workers.Go(func() {
		select {
		case s.errands <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		change, ok := job()
		<-s.errands
		if change.Target = key; ok {
			s.emit(change)
		}
	})
}

// stumble handles a failed request, and reports whether to try again.
func (s *Source) stumble(ctx context.Context, retry *retrier, q query, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	if !q.kind.Optional() {
		contacted, _ := s.health.status()
		if reason := retry.hopeless(err, contacted); reason != "" {
			s.fault(model.Ref{}, reason, s.client.cannotReach(err))
			return false
		}
		s.health.failed(retry, err, s.client.cannotReach(err))
	}
	return retry.wait(ctx, err)
}

// fetch lists a query, and sorts its objects into a batch for each Rollout of the audience.
func (s *Source) fetch(ctx context.Context, q query, to audience, patience time.Duration) (map[string]*model.Batch, listing, error) {
	batches := map[string]*model.Batch{}
	for _, names := range to {
		for _, name := range names {
			batches[name] = &model.Batch{Collection: q.kind}
		}
	}
	r := q.request()
	r.patience = patience
	l, err := s.client.list(ctx, r, func(head decode.Head, raw []byte) error {
		for _, name := range to.route(q.kind, head) {
			if err := s.decoder.Append(batches[name], model.Ref{Kind: model.KindRollout, Namespace: q.namespace, Name: name}, raw); err != nil {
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
