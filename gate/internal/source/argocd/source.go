package argocd

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// loginTries is how many refusals of the token in a row end a run that has begun.
const loginTries = 3

// Source feeds the loop from Argo CD.
type Source struct {
	client   *Client
	decoder  *decode.Decoder
	start    time.Time
	logLines int

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	changes chan model.Change
	// pollers holds the poller of each app and of each workload.
	pollers map[model.Ref]*poller

	mu sync.Mutex
	// failing counts, for each poller, its failures in a row.
	failing   map[*poller]int
	lastError string
}

// Follow starts to poll the apps, and those of their workloads that are targets. Times are counted from start.
func (c *Client) Follow(apps []*App, targets []model.Target, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{
		client: c, decoder: decoder, start: start, logLines: logLines,
		changes: make(chan model.Change, 64), pollers: map[model.Ref]*poller{}, failing: map[*poller]int{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	for _, app := range apps {
		p := &poller{source: s, app: app, nudge: make(chan struct{}, 1)}
		s.pollers[app.Ref] = p
		for _, t := range targets {
			if t.App == app.Ref.AppName() && t.Ref != app.Ref {
				p.workloads = append(p.workloads, &workload{ref: t.Ref, plan: c.plans[t.Kind], poller: p, objects: objectCache{}, given: map[model.Collection]string{}, hidden: map[string]bool{}})
				s.pollers[t.Ref] = p
			}
		}
		s.workers.Go(p.run)
	}
	return s
}

// Close ends every request.
func (s *Source) Close() {
	s.stop()
	s.workers.Wait()
	s.client.http.CloseIdleConnections()
}

// Next returns the next change and its time, or a tick at wake. When ctx ends it returns at once.
func (s *Source) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	now := func() time.Duration { return time.Since(s.start).Truncate(time.Millisecond) } // as a recording holds it
	var change model.Change
	select {
	case change = <-s.changes:
	case <-time.After(wake - now()):
	case <-ctx.Done():
	}
	return change, now()
}

// Read has a workload or an app read afresh.
func (s *Source) Read(ref model.Ref) {
	p := s.pollers[ref]
	p.asked.Store(ref, true)
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

// Write refuses. Argo CD cannot make a write conditional, so the command never asks for one.
func (s *Source) Write(ref model.Ref, w model.Write) {
	s.workers.Go(func() {
		s.emit(model.Change{Op: model.OpWrote, Target: ref, Wrote: &model.Wrote{Verb: w.Verb, Refused: true, Error: "the gate only reads through Argo CD"}})
	})
}

// Forget stops the reading of a workload that has its verdict.
func (s *Source) Forget(ref model.Ref) { s.pollers[ref].forgotten.Store(ref, true) }

func (s *Source) emit(c model.Change) {
	select {
	case s.changes <- c:
	case <-s.ctx.Done():
	}
}

// noteContact tells the loop whether it is blind: it is while any app's poll fails.
// Argo CD also answers 403 when Kubernetes fails it, so that is an outage here.
func (s *Source) noteContact(p *poller, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		if delete(s.failing, p); len(s.failing) == 0 && s.lastError != "" {
			s.lastError = ""
			s.emit(model.Change{Op: model.OpSight})
		}
		return
	}
	s.failing[p]++
	if problem, ok := errors.AsType[*result.Problem](s.client.lasting(p.app.Ref, err)); ok && hasStatus(err, http.StatusUnauthorized) && s.failing[p] >= loginTries {
		s.emit(model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: problem.Message})
	} else if message := s.client.cannotUse(err); message != s.lastError {
		s.lastError = message
		s.emit(model.Change{Op: model.OpBlind, Message: message, Stale: silence(err)})
	}
}
