package runner

import (
	"cmp"
	"context"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/argocd"
)

// argoCDConnection reads the cluster through Argo CD's API.
type argoCDConnection struct {
	session *Session
	client  *argocd.Client
	apps    []*argocd.App
	planned *plan.Plan
}

func (s *Session) connectToArgoCD(ctx context.Context, planner *plan.Planner) (connection, error) {
	o := s.options
	if err := o.CheckCommit(); err != nil {
		return nil, err
	}
	plans := map[model.Kind]access.Plan{}
	for _, k := range kind.All() {
		plans[k.Name] = k.Plan
	}
	client, err := argocd.Connect(argocd.Config{
		Server:    cmp.Or(o.ArgoCD.Server, s.Env.Get("ARGOCD_SERVER")),
		Token:     cmp.Or(o.ArgoCD.Token, s.Env.Get("ARGOCD_AUTH_TOKEN")),
		Opts:      s.Env.Get("ARGOCD_OPTS"),
		UserAgent: s.userAgent(), RequestTimeout: o.requestTimeout(), Secrets: &s.Secrets, Plans: plans, Choose: planner.ChooseAgain,
	})
	if err != nil {
		return nil, err
	}
	s.Note(result.NoteLine, "reading through Argo CD at "+client.Server())
	apps, err := client.OpenAll(ctx, o.ArgoCD.Apps, o.ArgoCD.Commit)
	if err != nil {
		return nil, err
	}
	planned, err := planner.ForApps(apps)
	return &argoCDConnection{session: s, client: client, apps: apps, planned: planned}, err
}

func (c *argoCDConnection) open(context.Context) (liveSource, []model.Target) {
	s, targets := c.session, c.planned.Targets
	return c.client.Follow(c.apps, targets, s.newDecoder(c.planned), s.start, s.options.LogLines), targets
}

func (*argoCDConnection) watch(*commands) {}

func (c *argoCDConnection) deploy(ctx context.Context, commands *commands) model.Change {
	return deployed(commands.run(ctx, commands.deployCommand(ctx)))
}
