package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/argocd"
)

// argoOptions are the flags of a run through Argo CD.
type argoOptions struct {
	apps                  []model.Ref
	commit, server, token string
}

// used reports whether the run is meant to go through Argo CD.
func (a argoOptions) used() bool { return len(a.apps) > 0 || a.commit != "" }

func addApps(o *options, list string) error {
	for spelt := range strings.FieldsFuncSeq(list, isListSeparator) {
		ref := model.Ref{Kind: model.KindApplication, Name: spelt}
		namespace, name, qualified := strings.Cut(spelt, "/")
		if qualified {
			ref.Namespace, ref.Name = namespace, name
		}
		if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("%q is not an app's NAME or NAMESPACE/NAME", spelt)
		}
		if !slices.Contains(o.argo.apps, ref) {
			o.argo.apps = append(o.argo.apps, ref)
		}
	}
	if len(o.argo.apps) == 0 {
		return fmt.Errorf("%q names no app", list)
	}
	return nil
}

func setCommit(o *options, value string) error {
	if o.argo.commit = strings.ToLower(strings.TrimSpace(value)); !argocd.IsCommit(o.argo.commit) {
		return fmt.Errorf("%q is not a commit's SHA; a branch or a tag can move, so give what `git rev-parse` prints", value)
	}
	return nil
}

// checkArgoCD refuses the flags that cannot work through Argo CD.
func (o *options) checkArgoCD() error {
	switch {
	case len(o.argo.apps) == 0:
		return errors.New("--git-revision needs --argocd-app")
	case o.writes() || o.judge.Command != judge.Wait:
		return errors.New("through Argo CD the gate only reads, since Argo CD cannot make a promote or an abort conditional, and one could hit somebody else's update; " +
			"in place of --on-pause promote, --on-failure, abort, retry or rollback, revert the commit, use `argocd app actions run`, or give the gate a kubeconfig")
	case o.judge.Deploy:
		return errors.New("--deploy does not apply with --argocd-app: push first, and then give the commit to --git-revision")
	case o.selector != "" || len(o.filenames) > 0:
		return errors.New("--argocd-app chooses the app's workloads, so --selector and --filename do not apply; narrow it with names or --kinds")
	}
	return nil
}

// argoPlan is all that a run through Argo CD needs before it starts to poll.
type argoPlan struct {
	client *argocd.Client
	apps   []*argocd.App
	// targets holds the workloads, and then the apps.
	targets    []model.Target
	templates  map[model.Ref]expect.TemplateJSON
	strategies map[model.Ref]expect.Strategy
}

func (s *session) waitThroughArgoCD(ctx context.Context, args []string) result.Run {
	o := s.options
	p, err := bounded(ctx, o.judge.Timeout, func(ctx context.Context) (*argoPlan, error) { return s.prepareArgoCD(ctx, args) })
	if err != nil {
		return ended(err)
	}
	decoder := decode.New(&s.secrets, slices.Collect(maps.Keys(o.judge.Expect.Annotations)), p.templates)
	decoder.Strategies = p.strategies
	source := p.client.Follow(p.apps, p.targets, decoder, s.start, o.logLines)
	defer source.Close()
	return s.follow(ctx, source, p.targets, nil)
}

func (s *session) prepareArgoCD(ctx context.Context, args []string) (*argoPlan, error) {
	o := s.options
	names, err := s.names(args, o)
	if err := cmp.Or(o.checkArgoCD(), err); err != nil {
		return nil, err
	}
	if o.argo.commit == "" && len(o.revisions) == 0 && o.requireExpectation(nil) != nil {
		return nil, errors.New("--strict needs to know which update you mean: give --git-revision, or --image")
	}
	p := &argoPlan{templates: map[model.Ref]expect.TemplateJSON{}, strategies: map[model.Ref]expect.Strategy{}}
	plans := map[model.Kind]access.Plan{}
	for _, k := range kind.All() {
		plans[k.Name] = k.Plan
	}
	p.client, err = argocd.Connect(argocd.Config{
		Server: cmp.Or(o.argo.server, s.getenv("ARGOCD_SERVER")), Token: cmp.Or(o.argo.token, s.getenv("ARGOCD_AUTH_TOKEN")), Opts: s.getenv("ARGOCD_OPTS"),
		UserAgent: o.cluster.UserAgent, RequestTimeout: o.cluster.RequestTimeout, Secrets: &s.secrets, Plans: plans,
	})
	if err != nil {
		return nil, err
	}
	s.note(result.NoteLine, "reading through Argo CD at "+p.client.Server())
	p.apps = make([]*argocd.App, len(o.argo.apps))
	all, ctx := errgroup.WithContext(ctx)
	for i, ref := range o.argo.apps {
		all.Go(func() (err error) {
			p.apps[i], err = p.client.Open(ctx, ref, o.argo.commit)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	c := &choice{}
	for _, app := range p.apps {
		p.addWorkloads(app, names, o, c)
	}
	if !slices.ContainsFunc(p.apps, (*argocd.App).Broken) {
		if err := cmp.Or(p.checkChosen(names, o), assignRevisions(p.targets, o.revisions), s.warn(c.warnings...)); err != nil {
			return nil, err
		}
	}
	for _, app := range p.apps {
		p.targets = append(p.targets, model.Target{Ref: app.Ref, App: app.Ref.AppName(), Commit: o.argo.commit})
	}
	return p, nil
}

// addWorkloads adds those of an app that names and --kinds leave, Rollouts first.
func (p *argoPlan) addWorkloads(app *argocd.App, names []model.Ref, o *options, c *choice) {
	workloads := slices.SortedStableFunc(slices.Values(app.Manifests.Workloads), byKind)
	var leftOut []string
	for _, w := range workloads {
		if len(names) > 0 && !slices.Contains(names, model.Ref{Kind: w.Kind, Name: w.Name}) {
			continue
		}
		if len(names) == 0 && len(o.kinds) > 0 && !slices.Contains(o.kinds, w.Kind) {
			leftOut = append(leftOut, w.KindAndName())
			continue
		}
		c.warnOfFlagger(w)
		target := model.Target{Ref: w.Ref, App: app.Ref.AppName(), Manifest: o.argo.commit != "" && w.Template != nil}
		if len(p.apps) > 1 {
			target.Scope = target.App // apps for different clusters often give their workloads the same names
		}
		if target.Manifest {
			p.templates[target.Ref], p.strategies[target.Ref] = w.Template, w.Strategy
		}
		p.targets = append(p.targets, target)
	}
	if len(leftOut) > 0 {
		c.warn(result.NotGated, "not gated: %s; without --kinds, the whole app is", strings.Join(leftOut, ", "))
	}
	if slices.Contains(app.Manifests.Others, string(model.KindApplication)) {
		c.warn(result.NotGated, "%s creates other apps, whose workloads are not gated; give --argocd-app for each", app.Ref.AppName())
	}
}

// checkChosen refuses a name or an expectation that has no workload to apply to.
func (p *argoPlan) checkChosen(names []model.Ref, o *options) error {
	for _, name := range names {
		if !slices.ContainsFunc(p.targets, func(t model.Target) bool { return t.Kind == name.Kind && t.Name == name.Name }) {
			return result.Problemf(result.NoRollouts, "the app's manifests have no %s %q", name.Kind, name.Name)
		}
	}
	if len(p.targets) == 0 && (len(o.kinds) > 0 || o.judge.Expect.Any() || len(o.revisions) > 0) {
		return result.Problemf(result.NoRollouts, "the app's manifests have no workload that these flags could apply to")
	}
	return nil
}

// argoPolicy returns the lines of Argo CD's RBAC policy that the token needs.
func argoPolicy(o *options) string {
	var b strings.Builder
	b.WriteString("# For policy.csv in argocd-rbac-cm, and an account called rollout-gate.\n# To narrow it, put the app's project in place of the *.\n")
	for _, app := range o.argo.apps {
		fmt.Fprintf(&b, "p, rollout-gate, applications, get, */%s, allow\n", app.AppName())
		if o.logLines > 0 {
			fmt.Fprintf(&b, "p, rollout-gate, logs, get, */%s, allow\n", app.AppName())
		}
	}
	return b.String()
}

// workloadsOf returns the targets that are no apps, which come first. It does not copy them.
func workloadsOf(targets []model.Target) []model.Target {
	if at := slices.IndexFunc(targets, func(t model.Target) bool { return t.Kind == model.KindApplication }); at >= 0 {
		return targets[:at]
	}
	return targets
}
