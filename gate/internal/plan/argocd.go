package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/argocd"
)

// ArgoCDOptions are the flags of a run through Argo CD.
type ArgoCDOptions struct {
	Apps                  []model.Ref
	Commit, Server, Token string
}

// Used reports whether the run is meant to go through Argo CD.
func (a ArgoCDOptions) Used() bool { return len(a.Apps) > 0 || a.Commit != "" }

// ParseApp reads an app's NAME or NAMESPACE/NAME.
func ParseApp(spelt string) (model.Ref, error) {
	ref := model.Ref{Kind: model.KindApplication, Name: spelt}
	namespace, name, qualified := strings.Cut(spelt, "/")
	if qualified {
		ref.Namespace, ref.Name = namespace, name
	}
	lacksNamespace := qualified && namespace == ""
	if lacksNamespace || !isValid(ref) {
		return ref, fmt.Errorf("%q is not an app's NAME or NAMESPACE/NAME", spelt)
	}
	return ref, nil
}

// checkArgoCD refuses the flags that cannot work through Argo CD.
func (o *Options) checkArgoCD() error {
	switch {
	case len(o.ArgoCD.Apps) == 0:
		return errors.New("--git-revision needs --argocd-app")
	case o.Writes():
		return errors.New("through Argo CD the gate only reads, since Argo CD cannot make a promote or an abort conditional, " +
			"and one could hit somebody else's update; in place of --on-pause promote, --on-failure, abort, retry or rollback, " +
			"revert the commit, use `argocd app actions run`, or give the gate a kubeconfig")
	case len(NamedHelmReleases(o.Arguments)) > 0:
		return errors.New("helm/NAME does not apply with --argocd-app: Argo CD renders a chart by itself, and stores no Helm release")
	case o.Judge.Run:
		return errors.New("run does not apply with --argocd-app: push first, and then give the commit to wait --git-revision")
	case o.Judge.Deploy:
		return errors.New("--deploy does not apply with --argocd-app: push first, and then give the commit to --git-revision")
	case o.Selector != "" || len(o.Filenames) > 0:
		return errors.New("--argocd-app chooses the app's workloads, so --selector and --filename do not apply; narrow it with names or --kinds")
	}
	return nil
}

// CheckCommit refuses a strict run through Argo CD that does not say which update it means. It needs no answer from Argo CD.
func (o *Options) CheckCommit() error {
	named := o.ArgoCD.Commit != "" || len(o.Revisions) > 0 || o.namesUpdate(nil)
	if o.Judge.Strict && !named {
		return errors.New("--strict needs to know which update you mean: give --git-revision, or --image")
	}
	return nil
}

// ForApps plans a run that follows Argo CD's apps, and their workloads.
func (p *Planner) ForApps(apps []*argocd.App) (*Plan, error) {
	o, c, planned := p.options, &Choice{}, &Plan{}
	for _, app := range apps {
		for _, w := range p.chooseFromApp(app, c) {
			target := model.Target{Ref: w.Ref, App: app.Ref.AppName(), Manifest: o.ArgoCD.Commit != "" && w.Template != nil}
			if len(apps) > 1 {
				target.Scope = target.App // apps for different clusters often give their workloads the same names
			}
			planned.Targets = append(planned.Targets, target)
			if target.Manifest {
				w.Ref = target.Ref
				planned.Manifests = append(planned.Manifests, w)
			}
		}
	}
	for _, app := range apps {
		planned.Targets = append(planned.Targets, model.Target{Ref: app.Ref, App: app.Ref.AppName(), Commit: o.ArgoCD.Commit})
	}
	if slices.ContainsFunc(apps, (*argocd.App).Broken) {
		return planned, nil // an app that has no manifests gets a verdict of its own, which says why
	}
	return planned, cmp.Or(p.announce(c), p.checkChosenFromApps(Workloads(planned.Targets)), o.Expect(planned.Targets))
}

// chooseFromApp returns the app's workloads that names and --kinds leave, and adds its warnings to the choice.
func (p *Planner) chooseFromApp(app *argocd.App, c *Choice) []manifest.Workload {
	kinds := p.options.Kinds
	var chosen []manifest.Workload
	var leftOut []string
	for _, w := range inOrderOfKinds(app.Manifests.Workloads) {
		switch {
		case len(p.names) > 0 && !p.isNamed(w.Ref):
		case len(p.names) == 0 && len(kinds) > 0 && !slices.Contains(kinds, w.Kind):
			leftOut = append(leftOut, w.KindAndName())
		default:
			c.warnOfFlagger(w)
			chosen = append(chosen, w)
		}
	}
	if len(leftOut) > 0 {
		c.warn(result.NotGated, "not gated: %s; without --kinds, the whole app is", strings.Join(leftOut, ", "))
	}
	if slices.Contains(app.Manifests.Others, string(app.Ref.Kind)) {
		c.warn(result.NotGated, "%s creates other apps, whose workloads are not gated; give --argocd-app for each", app.Ref.AppName())
	}
	return chosen
}

// isNamed reports whether an argument names the workload, in whichever namespace it is.
func (p *Planner) isNamed(ref model.Ref) bool {
	return slices.Contains(p.names, model.Ref{Kind: ref.Kind, Name: ref.Name})
}

// checkChosenFromApps refuses a name or an expectation that has no workload to apply to.
func (p *Planner) checkChosenFromApps(workloads []model.Target) error {
	for _, name := range p.names {
		if !slices.ContainsFunc(workloads, func(t model.Target) bool { return t.Kind == name.Kind && t.Name == name.Name }) {
			return result.Problemf(result.NoRollouts, "the app's manifests have no %s %q", name.Kind, name.Name)
		}
	}
	o := p.options
	needsWorkload := len(o.Kinds) > 0 || o.Judge.Expect.Any() || len(o.Revisions) > 0
	if len(workloads) == 0 && needsWorkload {
		return result.Problemf(result.NoRollouts, "the app's manifests have no workload that these flags could apply to")
	}
	return nil
}

// argoCDPolicy returns the lines of Argo CD's RBAC policy that the token needs.
func (o *Options) argoCDPolicy() string {
	var b strings.Builder
	b.WriteString("# For policy.csv in argocd-rbac-cm, and an account called rollout-gate.\n")
	b.WriteString("# To narrow it, put the app's project in place of the *.\n")
	for _, app := range o.ArgoCD.Apps {
		fmt.Fprintf(&b, "p, rollout-gate, applications, get, */%s, allow\n", app.AppName())
		if o.LogLines > 0 {
			fmt.Fprintf(&b, "p, rollout-gate, logs, get, */%s, allow\n", app.AppName())
		}
	}
	return b.String()
}
