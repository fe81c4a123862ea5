package argocd

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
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
	// pollers holds the *poller of each app and of each workload, by model.Ref.
	pollers sync.Map
	// apps is the set of the apps that are followed, by model.ObjectName.
	apps     sync.Map
	appCount atomic.Int32
}

// Chooser returns those workloads of an app's present rendering that are to be gated.
// It is called for several apps at once.
type Chooser func(*App) ([]model.Target, error)

// Target returns the app's own entry in the run.
func (a *App) Target() model.Target {
	return model.Target{Ref: a.Ref, App: a.Ref.AppName(), Commit: a.wanted}
}

// Follow starts to poll the apps, and those of their workloads that are targets. Times are counted from start.
func (c *Client) Follow(apps []*App, targets []model.Target, decoder *decode.Decoder, start time.Time, logLines int) *Source {
	s := &Source{Feed: feed.New(start), client: c, decoder: decoder, logLines: logLines}
	var pollers []*poller
	for _, app := range apps {
		p := s.newPoller(app)
		own := slices.DeleteFunc(slices.Clone(targets), func(t model.Target) bool { return t.App != app.Ref.AppName() || t.Ref == app.Ref })
		p.setWorkloads(own)
		p.expected = app.manifestsOf(own)
		pollers = append(pollers, p)
	}
	for _, p := range pollers { // only now, so that no parent takes a child that was named for a new one
		s.Go(p.run)
	}
	return s
}

// manifestsOf returns the manifests that are expected of the targets.
func (a *App) manifestsOf(targets []model.Target) map[model.Ref]manifest.Workload {
	rendered := map[model.Ref]manifest.Workload{}
	for _, w := range a.Manifests.Workloads {
		rendered[w.Ref] = w
	}
	expected := map[model.Ref]manifest.Workload{}
	for _, t := range targets {
		if t.Manifest {
			expected[t.Ref] = rendered[model.Ref{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name}]
		}
	}
	return expected
}

func (s *Source) newPoller(app *App) *poller {
	p := &poller{source: s, app: app, nudge: make(chan struct{}, 1), ungated: map[model.ObjectName]string{}}
	s.pollers.Store(app.Ref, p)
	s.apps.Store(app.name, true)
	s.appCount.Add(1)
	return p
}

func (s *Source) pollerOf(ref model.Ref) *poller {
	p, _ := s.pollers.Load(ref)
	return p.(*poller)
}

// Next returns the next change. A new rendering may reopen workloads that the loop had no more use for, so it undoes Forget.
func (s *Source) Next(ctx context.Context, wake time.Duration) (model.Change, time.Duration) {
	change, now := s.Feed.Next(ctx, wake)
	if change.Rendering != nil {
		s.pollerOf(change.Rendering.App.Ref).forgotten.Clear()
	}
	return change, now
}

// Close ends every request.
func (s *Source) Close() {
	s.Feed.Close()
	s.client.http.CloseIdleConnections()
}

// Read has a workload or an app read afresh.
func (s *Source) Read(ref model.Ref) {
	p := s.pollerOf(ref)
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
func (s *Source) Forget(ref model.Ref) { s.pollerOf(ref).forgotten.Store(ref, true) }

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
