package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// plan is all that wait needs before it starts to watch.
type plan struct {
	client     *kube.Client
	targets    []model.Target
	keys       []model.Ref
	templates  map[model.Ref]expect.Template
	strategies map[model.Ref]expect.Strategy
}

func (in *invocation) wait(ctx context.Context, args []string) {
	o, usageErr := in.options(every, nil)
	s, openErr := in.open(o)
	if err := cmp.Or(usageErr, openErr); err != nil {
		s.finish(ended(err))
		return
	}
	p, err := bounded(ctx, o.judge.Timeout, func(ctx context.Context) (*plan, error) { return s.prepare(ctx, args) })
	if err != nil {
		s.finish(ended(err))
		return
	}
	decoder := decode.New(&in.secrets, slices.Collect(maps.Keys(o.judge.Expect.Annotations)), p.templates)
	decoder.Strategies, decoder.Schemas = p.strategies, p.client.Schemas(ctx)
	source := p.client.Follow(p.keys, decoder, in.start, o.logLines)
	defer source.Close()
	s.finish(s.follow(ctx, source, p.targets))
}

func (s *session) prepare(ctx context.Context, args []string) (*plan, error) {
	o := s.options
	names, err := s.names(args, o)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && o.selector == "" && len(o.filenames) == 0 {
		return nil, errors.New("name a Rollout, or give --selector or --filename")
	}
	client, err := kube.Connect(o.cluster)
	if err != nil {
		return nil, err
	}
	rollouts, notes, err := s.chosen(names, o, client.Namespace)
	if err != nil {
		return nil, err
	}
	s.note(result.NoteLine, fmt.Sprintf("cluster %s, context %s, namespace %s", client.Server(), cmp.Or(client.Context, "none"), client.Namespace))
	for _, note := range notes {
		s.note(result.WarningLine, note)
	}
	if o.selector != "" {
		if names, err = client.Select(ctx, model.KindRollout, client.Namespace, o.selector); err != nil {
			return nil, err
		}
		if len(names) == 0 {
			return nil, result.Problemf(result.NoRollouts, "no Rollout in namespace %q matches %q", client.Namespace, o.selector)
		}
		if rollouts, _, err = s.chosen(names, o, client.Namespace); err != nil {
			return nil, err
		}
	}
	if len(rollouts) > 1 && o.judge.Expect.Revision > 0 {
		return nil, fmt.Errorf("--revision is about one Rollout, and %d are chosen", len(rollouts))
	}
	p := &plan{client: client, templates: map[model.Ref]expect.Template{}, strategies: map[model.Ref]expect.Strategy{}}
	for _, r := range rollouts {
		p.targets = append(p.targets, model.Target{Ref: r.Ref, Manifest: r.Template != nil})
		p.keys, p.templates[r.Ref] = append(p.keys, r.Ref), r.Template
		p.strategies[r.Ref] = r.Strategy
	}
	if err := o.requireExpectation(p.targets); err != nil {
		return nil, err
	}
	if o.writes() {
		err = client.CheckWrites(ctx, p.keys, o.judge.OnFailure == judge.FailureRollback)
	}
	return p, err
}
