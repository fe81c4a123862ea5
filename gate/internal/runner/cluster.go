package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// clusterConnection reads the cluster through a kubeconfig.
type clusterConnection struct {
	session *Session
	planner *plan.Planner
	client  *kube.Client
	planned *plan.Plan
	// decoder and source are set by open.
	decoder *decode.Decoder
	source  *kube.Source
}

func (s *Session) connectToCluster(ctx context.Context, planner *plan.Planner) (connection, error) {
	o := s.options
	if !o.HasTargets() {
		return nil, errors.New("name a workload, or give --selector or --filename")
	}
	config := o.Cluster
	config.Secrets, config.Plugins, config.Plans = &s.Secrets, &s.plugins, o.AccessPlan
	config.UserAgent, config.RequestTimeout = s.userAgent(), o.requestTimeout()
	client, err := kube.Connect(config)
	if err != nil {
		return nil, err
	}
	choice, err := planner.Choose(client.Namespace)
	if err != nil {
		return nil, err
	}
	s.nameCluster(client)
	planned, err := planner.BeforeDeploy(ctx, client, choice)
	return &clusterConnection{session: s, planner: planner, client: client, planned: planned}, err
}

// nameCluster says in the log which cluster this is, and keeps its name for the reports.
func (s *Session) nameCluster(client *kube.Client) {
	s.cluster = cmp.Or(client.Context, client.Server())
	overrides := s.options.Cluster.Overrides
	if overrides.ClusterInfo.Server != "" || overrides.Context.Cluster != "" {
		s.cluster = client.Server() // the context's name would mislead
	}
	s.Note(result.NoteLine, fmt.Sprintf("cluster %s, context %s, namespace %s", client.Server(), cmp.Or(client.Context, "none"), client.Namespace))
}

func (c *clusterConnection) open(ctx context.Context) (liveSource, []model.Target) {
	s := c.session
	c.decoder = s.newDecoder(c.planned)
	c.decoder.Schemas = c.client.Schemas(ctx)
	c.source = c.client.Follow(c.planned.Refs(), c.decoder, s.start, s.options.LogLines)
	return c.source, c.planned.Targets
}

// add starts to watch the plan's workloads that are not watched yet.
func (c *clusterConnection) add(planned *plan.Plan) {
	expectManifests(c.decoder, planned)
	c.source.Add(planned.Refs())
}

func (c *clusterConnection) deploy(ctx context.Context, commands *commands) model.Change {
	exit := commands.run(ctx, commands.deployCommand())
	change := deployed(exit)
	if !c.session.options.ChoosesAgain() || ctx.Err() != nil {
		return change
	}
	planned, err := c.planner.AfterDeploy(ctx, c.client)
	switch {
	case err == nil:
		c.add(planned)
		change.Deployed.Chosen, change.Deployed.Targets = true, planned.Targets
	case exit.Failure == "": // otherwise the command's own failure is the cause
		problem := problemOf(err)
		return model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: "after the deploy command, " + problem.Message}
	}
	return change
}
