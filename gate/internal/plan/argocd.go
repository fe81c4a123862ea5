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
	c, planned := &Choice{}, &Plan{}
	for _, app := range apps {
		for _, w := range p.chooseFromApp(app, c) {
			target := p.targetInApp(app, w)
			planned.Targets = append(planned.Targets, target)
			if target.Manifest {
				w.Ref = target.Ref
				planned.Manifests = append(planned.Manifests, w)
			}
		}
	}
	p.inApps = slices.Clone(planned.Targets)
	for _, app := range apps {
		planned.Targets = append(planned.Targets, app.Target())
	}
	if slices.ContainsFunc(apps, (*argocd.App).Broken) {
		return planned, nil // an app that has no manifests gets a verdict of its own, which says why
	}
	mayGainWorkloads := slices.ContainsFunc(apps, (*argocd.App).ChangesChildren)
	return planned, cmp.Or(p.announce(c), p.checkNamed(), p.checkAnyChosen(mayGainWorkloads), p.options.Expect(planned.Targets))
}

// ChooseAgain is the argocd.Chooser of the run.
func (p *Planner) ChooseAgain(app *argocd.App) ([]model.Target, error) {
	p.choosing.Lock()
	defer p.choosing.Unlock()
	c := &Choice{}
	var targets []model.Target
	for _, w := range p.chooseFromApp(app, c) {
		targets = append(targets, p.targetInApp(app, w))
	}
	if app.Broken() {
		return targets, nil
	}
	ofOtherApps := slices.DeleteFunc(p.inApps, func(t model.Target) bool { return t.App == app.Ref.AppName() })
	p.inApps = slices.Concat(ofOtherApps, targets)
	return targets, cmp.Or(p.announce(c), p.checkNamed(), p.checkAnyChosen(true))
}

func (p *Planner) targetInApp(app *argocd.App, w manifest.Workload) model.Target {
	o := p.options.ArgoCD
	target := model.Target{Ref: w.Ref, App: app.Ref.AppName(), Manifest: o.Commit != "" && w.Template != nil}
	if len(o.Apps) > 1 || app.IsChild {
		target.Scope = target.App // apps for different clusters often give their workloads the same names
	}
	if target.Manifest {
		target.Images = w.Template.Decode().Images()
	}
	return target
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
	// With a commit, the source knows which of them it changes.
	if p.options.ArgoCD.Commit == "" && slices.Contains(app.Manifests.Others, string(app.Ref.Kind)) {
		c.warn(result.NotGated, "%s creates other apps, whose workloads are not gated; give --argocd-app for each", app.Ref.AppName())
	}
	return chosen
}

// isNamed reports whether an argument names the workload, in whichever namespace it is.
func (p *Planner) isNamed(ref model.Ref) bool {
	return slices.Contains(p.names, model.Ref{Kind: ref.Kind, Name: ref.Name})
}

// checkNamed refuses a name that no app's manifests have.
func (p *Planner) checkNamed() error {
	for _, name := range p.names {
		if !slices.ContainsFunc(p.inApps, func(t model.Target) bool { return t.Kind == name.Kind && t.Name == name.Name }) {
			return result.Problemf(result.NoRollouts, "the app's manifests have no %s %q", name.Kind, name.Name)
		}
	}
	return nil
}

// checkAnyChosen refuses an expectation that has no workload to apply to. An image may wait for one: the run cannot pass without it.
func (p *Planner) checkAnyChosen(mayGainWorkloads bool) error {
	o := p.options
	needsOneNow := len(o.Judge.Expect.Annotations) > 0 || o.Judge.Expect.Revision > 0 || len(o.Revisions) > 0
	needsOne := len(o.Kinds) > 0 || o.Judge.Expect.Any()
	if len(p.inApps) == 0 && (needsOneNow || (needsOne && !mayGainWorkloads)) {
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
	b.WriteString("# The gate also follows an app's parent, and the child apps that a commit changes. To let it,\n")
	b.WriteString("# give rbac --argocd-app for each of them, or put a pattern such as shop-* in place of a name.\n")
	b.WriteString("# If an ApplicationSet generates the app, add this line with its name:\n")
	b.WriteString("# p, rollout-gate, applicationsets, get, */NAME, allow\n")
	return b.String()
}
