package runner

import (
	"context"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// prepareTool asks the tool what it is going to deliver, and plans the run by that.
func (c *clusterConnection) prepareTool(ctx context.Context, found *deployer.Found) error {
	s := c.session
	s.tool = found.Tool
	c.host = &deployer.Host{
		Options: &s.options.Options, Client: c.client, Secrets: &s.Secrets, Env: s.options.deployEnv(), Stdin: s.commandInput,
		Note:   func(text string) { s.Note(result.NoteLine, text) },
		Warn:   func(w result.Warning) { _ = s.Warn(w) }, // --strict refuses none of a tool's warnings
		Follow: c.follower(false),
		Choose: c.follower(true),
		WatchAll: func(set manifest.Set) []model.Target {
			planned := plan.Of(set)
			c.source.Add(planned.Refs())
			return planned.Targets
		},
		Fault: func(err error) { c.host.Tell(faultOf(err)) },
	}
	set, err := s.tool.Prepare(ctx, c.host)
	if err != nil {
		return err
	}
	// A selector can match a new workload only once the command has created it.
	c.prepared = plan.Release{Set: set, Whole: found.KnowsWorkloads}
	first := plan.Release{Set: set, Whole: c.prepared.Whole && !s.options.ChoosesAgain(), First: true}
	c.planned, err = c.planner.ForRelease(ctx, c.client, c.targets, first)
	return err
}

func (c *clusterConnection) follower(whole bool) func(context.Context, manifest.Set) ([]model.Target, error) {
	return func(ctx context.Context, set manifest.Set) ([]model.Target, error) {
		planned, err := c.planner.ForRelease(ctx, c.client, c.targets, plan.Release{Set: set, Whole: whole})
		if err != nil {
			return nil, err
		}
		c.add(planned)
		return plan.Workloads(planned.Targets), nil
	}
}

func (c *clusterConnection) watch(commands *commands) {
	if c.host == nil {
		return
	}
	c.host.Run = commands.run
	c.host.Tell = func(change model.Change) {
		for i := range change.Contents {
			change.Contents[i].LeftOut = change.Op == model.OpContents && c.session.options.NarrowsRelease()
		}
		commands.tell(change)
	}
	commands.running.Go(func() { c.session.tool.Watch(commands.untilEnd) })
}

func (c *clusterConnection) deployWithTool(ctx context.Context, command shell.Command) model.Change {
	exit, set, err := c.session.tool.Deploy(ctx, command)
	exit.Lines = transcriptOf(ctx, c.session).lastLines() // the tool may have held some back until now
	if set == nil && c.prepared.Whole && c.session.options.ChoosesAgain() {
		set = &c.prepared.Set
	}
	switch {
	case err != nil:
		return faultOf(err)
	case set == nil || ctx.Err() != nil:
		return deployed(exit)
	}
	planned, err := c.planner.ForRelease(ctx, c.client, c.targets, plan.Release{Set: *set, Whole: true})
	return c.deployedAndChosen(exit, planned, err)
}

func faultOf(err error) model.Change {
	problem := problemOf(err)
	return model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: problem.Message}
}
