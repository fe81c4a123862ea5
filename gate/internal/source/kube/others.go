package kube

import (
	"context"
	"errors"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// FollowObjects starts to watch a group of a release's other objects. It costs one
// list and one watch, however many they are. A kind that has no status is not read.
func (s *Source) FollowObjects(group model.ObjectGroup) {
	s.Go(func() {
		kind, err := s.discover(group)
		if s.ctx.Err() != nil {
			return
		}
		served := &model.Served{ClusterScoped: !kind.Namespaced, HasStatus: kind.HasStatus}
		if err != nil {
			served = &model.Served{Unreadable: s.client.describe(err)}
		}
		s.Emit(model.Change{Op: model.OpServed, Target: group.Ref, Served: served})
		if served.HasStatus && group.WantStatus {
			sub := subscribeToObjects(group, kind)
			s.otherObjects.Store(group.Ref, sub)
			(&watchGroup{source: s}).launch(sub)
		}
	})
}

// discover asks until the cluster answers. The gate is blind meanwhile, so --max-outage ends that.
func (s *Source) discover(group model.ObjectGroup) (Discovered, error) {
	defer s.Recovered(group.Ref)
	for {
		kind, err := s.client.Resource(s.ctx, group.APIVersion, group.ObjectKind)
		if !result.HasReason(err, result.ClusterUnreachable) || s.ctx.Err() != nil {
			problem, fatal := errors.AsType[*result.Problem](err)
			if fatal {
				s.Fault(model.Ref{}, problem)
			}
			return kind, err
		}
		s.Failed(group.Ref, err, err.Error())
	}
}

func subscribeToObjects(group model.ObjectGroup, kind Discovered) subscription {
	sub := subscription{query: query{collection: model.Statuses, resource: kind.Resource}, byName: map[string][]model.Ref{}}
	if kind.Namespaced {
		sub.namespace = group.Namespace
	}
	for _, name := range group.Names {
		sub.byName[name] = []model.Ref{group.Ref}
	}
	if len(group.Names) == 1 {
		sub.selector = access.ByName(group.Names[0])
	}
	return sub
}

// readObjects lists a group afresh. The Warning events come with it, since a load balancer reports its errors nowhere else.
func (s *Source) readObjects(group model.Ref, sub subscription) {
	s.Go(func() {
		warnings := make(chan model.Batch, 1)
		s.Go(func() { warnings <- s.readWarnings(group, sub) })
		listed, l, err := s.listUntilAnswered(s.ctx, sub)
		statuses := listed[group]
		if denied(err) {
			statuses = &model.Batch{Collection: model.Statuses, Unreadable: s.client.describe(err)}
		}
		if statuses != nil { // any other error ends the run
			s.Emit(model.Change{Op: model.OpRead, Target: group, ServerTime: l.serverTime, Batches: []model.Batch{*statuses, <-warnings}})
		}
	})
}

func (s *Source) readWarnings(group model.Ref, objects subscription) model.Batch {
	ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
	defer cancel()
	need := access.Need{
		Collection: model.Events, Resource: access.Events, Optional: true,
		Narrow: access.Selector{Fields: "type=Warning,involvedObject.kind=" + objects.resource.Kind},
		Owns:   func(_ string, subject access.Owner) bool { return objects.byName[subject.Name] != nil },
	}
	return *s.listNeed(ctx, subscribeToNeed(need, group))[group]
}
