package argocd

import (
	"errors"
	"net/http"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

// loginTries is how many refusals of the token in a row end a run that has begun.
const loginTries = 3

// Source feeds the loop from Argo CD.
type Source struct {
	*feed.Feed
	client   *Client
	decoder  *decode.Decoder
	logLines int
	// pollers holds the poller of each app and of each workload.
	pollers map[model.Ref]*poller
}

// Follow starts to poll the apps, and those of their workloads that are targets. Times are counted from start.
func (c *Client) Follow(apps []*App, targets []model.Target, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{Feed: feed.New(start), client: c, decoder: decoder, logLines: logLines, pollers: map[model.Ref]*poller{}}
	for _, app := range apps {
		p := &poller{source: s, app: app, nudge: make(chan struct{}, 1)}
		s.pollers[app.Ref] = p
		for _, t := range targets {
			if t.App == app.Ref.AppName() && t.Ref != app.Ref {
				p.workloads = append(p.workloads, &workload{ref: t.Ref, plan: c.plans[t.Kind], poller: p, objects: objectCache{}, given: map[model.Collection]string{}, hidden: map[string]bool{}})
				s.pollers[t.Ref] = p
			}
		}
		s.Go(p.run)
	}
	return s
}

// Close ends every request.
func (s *Source) Close() {
	s.Feed.Close()
	s.client.http.CloseIdleConnections()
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
	s.Go(func() {
		s.Emit(model.Change{Op: model.OpWrote, Target: ref, Wrote: &model.Wrote{Verb: w.Verb, Refused: true, Error: "the gate only reads through Argo CD"}})
	})
}

// Forget stops the reading of a workload that has its verdict.
func (s *Source) Forget(ref model.Ref) { s.pollers[ref].forgotten.Store(ref, true) }

// noteContact tells the loop whether it is blind: it is while any app's poll fails.
// Argo CD also answers 403 when Kubernetes fails it, so that is an outage here.
func (p *poller) noteContact(err error) {
	s := p.source
	if err == nil {
		p.failures = 0
		s.Recovered(p)
		return
	}
	p.failures++
	problem, isLasting := errors.AsType[*result.Problem](s.client.lasting(p.app.Ref, err))
	if isLasting && hasStatus(err, http.StatusUnauthorized) && p.failures >= loginTries {
		s.Fault(model.Ref{}, problem)
		return
	}
	s.Failed(p, err, s.client.cannotUse(err))
}
