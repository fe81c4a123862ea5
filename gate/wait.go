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
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// plan is all that wait needs before it starts to watch.
type plan struct {
	client     *kube.Client
	targets    []model.Target
	keys       []model.Ref
	templates  map[model.Ref]expect.TemplateJSON
	strategies map[model.Ref]expect.Strategy
}

// run is the commands wait, abort, retry and rollback.
func (in *invocation) run(ctx context.Context, command string, args []string) {
	o, usageErr := in.options(scopes[command], nil)
	o.judge.Command = commandNamed(command)
	s, openErr := in.open(o)
	if err := cmp.Or(usageErr, openErr, in.checkInputs(command)); err != nil {
		s.finish(ended(err))
		return
	}
	if o.argo.used() {
		s.finish(s.waitThroughArgoCD(ctx, args))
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
	deployer := &deployer{session: s, client: p.client, source: source}
	run := s.follow(ctx, source, p.targets, func(model.Command) { deployer.start(ctx) })
	deployer.stop()
	s.finish(run)
}

func (s *session) prepare(ctx context.Context, args []string) (*plan, error) {
	o := s.options
	names, err := s.names(args, o)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 && o.selector == "" && len(o.filenames) == 0 {
		return nil, errors.New("name a workload, or give --selector or --filename")
	}
	client, err := kube.Connect(o.cluster)
	if err != nil {
		return nil, err
	}
	c, err := s.chosen(names, o, client.Namespace)
	if err != nil {
		return nil, err
	}
	s.cluster = cmp.Or(client.Context, client.Server())
	if override := o.cluster.Overrides; override.ClusterInfo.Server != "" || override.Context.Cluster != "" {
		s.cluster = client.Server() // the context's name would mislead
	}
	s.note(result.NoteLine, fmt.Sprintf("cluster %s, context %s, namespace %s", client.Server(), cmp.Or(client.Context, "none"), client.Namespace))
	return s.choose(ctx, client, c, o.judge.Deploy && o.selector != "")
}

// choose completes the choice of workloads with what only the cluster knows, and checks
// it against the flags. A provisional choice is made again after the deploy command.
func (s *session) choose(ctx context.Context, client *kube.Client, c *choice, provisional bool) (*plan, error) {
	o := s.options
	var err error
	if o.selector != "" {
		if c, err = s.chosenBySelector(ctx, client); err != nil {
			return nil, err
		}
		if err := c.checkNotEmpty("no %s in namespace %q matches %q", o.describeKinds(), client.Namespace, o.selector); err != nil && !provisional {
			return nil, err
		}
	}
	if o.judge.Command.Undoes() {
		c.workloads = slices.DeleteFunc(c.workloads, func(w manifest.Workload) bool { return w.Kind == model.KindJob })
	}
	if err := s.followReferrers(ctx, client, c); err != nil {
		return nil, err
	}
	if provisional {
		c.notes, c.warnings, c.leftOut = nil, nil, nil
	}
	for _, note := range c.notes {
		s.note(result.WarningLine, note)
	}
	if err := s.warn(c.allWarnings()...); err != nil {
		return nil, err
	}
	p := &plan{client: client, templates: map[model.Ref]expect.TemplateJSON{}, strategies: map[model.Ref]expect.Strategy{}}
	slices.SortStableFunc(c.workloads, byKind)
	for _, w := range c.workloads {
		target := model.Target{Ref: w.Ref, Manifest: w.Template != nil, Hook: w.Hook, Expires: w.Expires}
		if w.Kind == model.KindJob {
			target.Images = w.Template.Decode().Images()
		}
		p.targets = append(p.targets, target)
		p.keys, p.templates[w.Ref], p.strategies[w.Ref] = append(p.keys, w.Ref), w.Template, w.Strategy
	}
	if err := assignRevisions(p.targets, o.revisions); err != nil {
		return nil, err
	}
	if err := o.requireExpectation(p.targets); err != nil {
		return nil, err
	}
	if o.writes() {
		err = client.CheckWrites(ctx, p.keys, o.rollsBack())
	}
	return p, err
}
