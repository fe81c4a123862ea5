package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// clusterConnection reads the cluster through a kubeconfig.
type clusterConnection struct {
	session *Session
	planner *plan.Planner
	client  *kube.Client
	// targets is what the user's names or manifests choose.
	targets *plan.Choice
	planned *plan.Plan
	// host is nil unless the run has a tool.
	host *deployer.Host
	// prepared is what that tool knew before the deploy.
	prepared plan.Release
	// decoder and source are set by open.
	decoder *decode.Decoder
	source  *kube.Source
}

func (s *Session) connectToCluster(ctx context.Context, planner *plan.Planner, found *deployer.Found) (connection, error) {
	o := s.options
	if found == nil && !o.HasTargets() {
		return nil, o.errNoTargets()
	}
	client, err := s.newClient(found)
	if err != nil {
		return nil, err
	}
	c := &clusterConnection{session: s, planner: planner, client: client}
	c.targets, err = planner.Choose(client.Namespace)
	if err != nil {
		return nil, err
	}
	s.nameCluster(client)
	if found != nil {
		return c, c.prepareTool(ctx, found)
	}
	c.planned, err = planner.BeforeDeploy(ctx, client, c.targets)
	return c, err
}

func (o *Options) errNoTargets() error {
	const how = "name a workload, or give --selector or --filename"
	switch {
	case !o.Judge.Run:
		return errors.New(how)
	case len(o.Deploy.Args) == 0:
		return errors.New("the command needs a shell, since it has a pipe, a redirection, a $(...) or several commands, " +
			"so the gate cannot tell what it deploys: " + how)
	}
	return fmt.Errorf("the gate can tell what helm upgrade, helm install and kubectl apply deploy, but not what this %s command does: %s",
		filepath.Base(o.Deploy.Args[0]), how)
}

// newClient connects to the cluster that the flags name, or else to the one that the tool would use.
func (s *Session) newClient(found *deployer.Found) (*kube.Client, error) {
	o := s.options
	config := o.Cluster
	config.Secrets, config.Plugins, config.Plans = &s.Secrets, &s.plugins, o.AccessPlan
	config.UserAgent, config.RequestTimeout = s.userAgent(), o.requestTimeout()
	if found == nil {
		return kube.Connect(config)
	}
	s.Secrets.Add(found.Connection.Overrides.AuthInfo.Token)
	if found.RunsCommand {
		config.KubeconfigEnv = o.deployEnv().Get("KUBECONFIG")
		if err := found.Connection.CheckAgainst(config); err != nil {
			return nil, err
		}
	}
	found.Connection.FillIn(&config)
	o.Cluster.Kubeconfig, o.Cluster.Overrides = config.Kubeconfig, config.Overrides // the tool's own commands use them too
	return kube.Connect(config)
}

// nameCluster says in the log which cluster this is, and keeps its name for the reports.
func (s *Session) nameCluster(client *kube.Client) {
	s.cluster = cmp.Or(client.Context, client.Server())
	overrides := s.options.Cluster.Overrides
	s.address = address{kubeconfig: s.options.Cluster.Kubeconfig, context: client.Context, server: overrides.ClusterInfo.Server}
	if overrides.ClusterInfo.Server != "" || overrides.Context.Cluster != "" {
		s.cluster = client.Server() // the context's name would mislead
	}
	contextName := cmp.Or(client.Context, "none")
	s.Note(result.NoteLine, fmt.Sprintf("cluster %s, context %s, namespace %s", client.Server(), contextName, client.Namespace))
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
	if c.session.tool != nil {
		return c.deployWithTool(ctx, commands.deployCommand(ctx))
	}
	exit := commands.run(ctx, commands.deployCommand(ctx))
	if !c.session.options.ChoosesAgain() || ctx.Err() != nil {
		return deployed(exit)
	}
	planned, err := c.planner.AfterDeploy(ctx, c.client)
	return c.deployedAndChosen(exit, planned, err)
}

// deployedAndChosen tells the loop how the deploy command ended, and which workloads were chosen after it.
func (c *clusterConnection) deployedAndChosen(exit shell.Exit, planned *plan.Plan, err error) model.Change {
	change := deployed(exit)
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
