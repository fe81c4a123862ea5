package kube

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// scope runs the watches of one namespace. A single Rollout gets narrow ones;
// several share one for each kind. A kind is watched once some Rollout needs it.
type scope struct {
	*Source
	namespace string
	targets   audience

	mu    sync.Mutex
	feeds map[slot]*running
}

// slot is a place for one feed. Workloads have one for each resource.
type slot struct {
	kind     model.Collection
	resource Resource
}

type running struct {
	query query
	to    audience
	stop  context.CancelFunc
}

func newScope(s *Source, namespace string) *scope {
	return &scope{Source: s, namespace: namespace, targets: audience{}, feeds: map[slot]*running{}}
}

func (s *scope) key(name string) model.Ref {
	return model.Ref{Kind: model.KindRollout, Namespace: s.namespace, Name: name}
}

func (s *scope) shared() bool { return len(s.targets) > 1 }

func (s *scope) begin() {
	if s.shared() {
		s.launch(wideQuery(model.Rollouts, s.namespace, nil), s.targets)
	} else {
		s.watchByName()
	}
}

func (s *scope) watchByName() {
	for name, only := range s.targets {
		s.launch(rolloutQuery(s.key(name)), audience{name: only})
	}
}

func (s *scope) launch(q query, to audience) *running {
	ctx, stop := context.WithCancel(s.ctx)
	f := &feed{scope: s, query: q, to: to, retry: newRetrier()}
	s.workers.Go(func() { f.run(ctx) })
	return &running{q, to, stop}
}

// cover starts the feeds that these Rollouts need, and replaces any that no longer fit.
func (s *scope) cover(rollouts []model.Rollout) {
	if len(rollouts) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stale := map[slot]*running{}
	for i := range rollouts {
		r := &rollouts[i]
		for _, kind := range s.kinds(r) {
			q := narrowQuery(kind, s.namespace, r)
			if s.shared() {
				q = wideQuery(kind, s.namespace, r)
			}
			at := slot{kind, q.resource}
			have := stale[at]
			if have == nil {
				have = s.feeds[at]
			}
			if want := s.extend(have, q, r); want != have {
				stale[at] = want
			}
		}
	}
	for at, want := range stale {
		s.replace(at, want)
	}
}

// kinds adds to what r needs the kinds that a single Rollout needed earlier:
// their selectors must follow its pod hash.
func (s *scope) kinds(r *model.Rollout) []model.Collection {
	kinds := model.Needs(r)
	if !s.shared() && s.feeds[slot{model.Pods, Pods}] != nil && !slices.Contains(kinds, model.Pods) {
		kinds = append(kinds, model.Pods)
	}
	return kinds
}

// extend returns have if it serves r with that query, and what would if not.
func (s *scope) extend(have *running, q query, r *model.Rollout) *running {
	name := audienceOf(q.kind, r)
	if have != nil && have.query == q && slices.Contains(have.to[name], r.Name) {
		return have
	}
	if !referenced(q.kind) {
		return &running{query: q, to: s.targets}
	}
	to := audience{}
	if have != nil && s.shared() {
		to = maps.Clone(have.to)
	}
	to[name] = append(slices.Clone(to[name]), r.Name)
	return &running{query: q, to: to}
}

func (s *scope) replace(at slot, want *running) {
	if old := s.feeds[at]; old != nil {
		old.stop()
	}
	s.feeds[at] = s.launch(want.query, want.to)
}

// relist makes a kind's feed start again from a list.
func (s *scope) relist(q query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := (slot{q.kind, q.resource}); s.feeds[at] != nil {
		s.replace(at, s.feeds[at])
	}
}
