package argocd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// maxOpenedAtOnce limits the children that are opened together. Each has Argo CD render several times.
const maxOpenedAtOnce = 4

// child is an Application or an ApplicationSet among an app's manifests.
type child struct {
	digest [sha256.Size]byte
	spec   appSpec
}

func parseChild(key objectKey, manifest string) (c child, isChild bool) {
	kind := model.Kind(key.Kind)
	if key.Group != "argoproj.io" || (kind != model.KindApplication && kind != model.KindApplicationSet) {
		return child{}, false
	}
	var object struct{ Spec appSpec }
	_ = json.Unmarshal([]byte(manifest), &object) // the cluster refuses a malformed one, which fails the sync
	return child{spec: object.Spec}, true
}

func byName(a, b model.ObjectName) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind))
}

// ChangesChildren reports whether the commit adds or changes an app that this one creates.
func (a *App) ChangesChildren() bool { return len(a.changes.children) > 0 }

func (a *App) changesChild(ref model.Ref) bool {
	return slices.Contains(a.changes.children, a.nameOf(ref))
}

func (a *App) nameOf(ref model.Ref) model.ObjectName {
	return model.ObjectName{Kind: string(ref.Kind), Namespace: cmp.Or(ref.Namespace, a.home), Name: ref.Name}
}

// missingChild is the error of a child that the user named, and that cannot be read although its parent has created it.
type missingChild struct{ *result.Problem }

// followChildren adds to the run each child that the commit changes, once the app has applied it. It returns a warning
// for each that it leaves out. The app cannot pass before it has applied them all, so the run cannot end too soon.
func (p *poller) followChildren(ctx context.Context, state *model.App, owners []model.AppOwner) ([]string, error) {
	if slices.ContainsFunc(owners, model.AppOwner.Pending) {
		return nil, nil // its manifests may yet change
	}
	due := slices.DeleteFunc(slices.Clone(p.app.changes.children), func(name model.ObjectName) bool {
		_, decided := p.ungated[name]
		return decided || !hasApplied(state, name)
	})
	children, whyNot := make([]*App, len(due)), make([]string, len(due))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxOpenedAtOnce)
	for i, name := range due {
		group.Go(func() (err error) {
			children[i], whyNot[i], err = p.openChild(ctx, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, name := range due {
		if err := p.adoptChild(children[i]); err != nil {
			return nil, err
		}
		p.ungated[name] = whyNot[i]
	}
	return p.warnOfChildren(state), nil
}

func hasApplied(state *model.App, name model.ObjectName) bool {
	synced := slices.ContainsFunc(state.Resources, func(r model.AppResource) bool { return r.ObjectName == name && r.Synced })
	applied := state.Sync != nil &&
		slices.ContainsFunc(state.Sync.Results, func(r model.SyncResult) bool { return r.ObjectName == name && r.Applied })
	return synced || (applied && state.Sync.Revision.RendersAlike() && !state.Sync.Revision.OtherSpec)
}

// openChild returns the child, or why it is not followed. It returns neither for one that is followed already.
func (p *poller) openChild(ctx context.Context, name model.ObjectName) (app *App, whyNot string, err error) {
	_, followed := p.source.apps.Load(name)
	isNamed := slices.ContainsFunc(p.app.awaited, func(ref model.Ref) bool { return p.app.nameOf(ref) == name })
	switch {
	case followed:
		return nil, "", nil
	case name.Kind != string(model.KindApplication):
		return nil, "it is an ApplicationSet", nil
	case !isNamed && !p.app.expected.children[name].spec.syncsByItself():
		return nil, "it has no automated sync", nil
	}
	app = &App{Ref: p.app.refOf(name), IsChild: true, client: p.app.client, wanted: p.app.wanted}
	err = app.open(ctx, nil)
	problem, _ := errors.AsType[*result.Problem](err)
	switch {
	case result.HasReason(err, result.AppNotFound) && isNamed:
		return nil, "", missingChild{problem}
	case result.HasReason(err, result.AppNotFound):
		return nil, "the token may not read it; `rollout-gate rbac` prints the policy", nil
	case app.name == name && !isNamed && !app.isChildOf(p.app) && !result.HasReason(err, result.ClusterUnreachable):
		return nil, "the app of that name in this Argo CD is not its child", nil // as when it creates apps in another cluster
	}
	return app, "", err
}

func (a *App) isChildOf(parent *App) bool {
	return a.owner != nil && a.owner.kind == model.KindApplication && a.owner.name == parent.refOf(parent.name).AppName()
}

// adoptChild tells the loop of the child before anything else is said of its parent, and starts to poll it.
func (p *poller) adoptChild(app *App) error {
	if app == nil {
		return nil
	}
	if _, followed := p.source.apps.LoadOrStore(app.name, true); followed {
		return nil
	}
	own := p.source.newPoller(app)
	if err := own.announce(); err != nil {
		return err
	}
	p.source.Go(own.run)
	return nil
}

func (p *poller) warnOfChildren(state *model.App) []string {
	const general = "%s creates other apps, whose workloads are not gated; give --argocd-app for each"
	var warnings []string
	for _, name := range p.app.changes.children {
		if why := p.ungated[name]; why != "" {
			warnings = append(warnings, fmt.Sprintf(general+" (the commit changes %s, and %s)", p.app.Ref.AppName(), name.Name, why))
		}
	}
	if state.Untouched && p.leavesOutChildOfSameRepository() {
		warnings = append(warnings, fmt.Sprintf(general+" whose own manifests the commit changes", p.app.Ref.AppName()))
	}
	return warnings
}

// leavesOutChildOfSameRepository reports whether the commit may be meant for a child that takes it straight from git.
func (p *poller) leavesOutChildOfSameRepository() bool {
	inRepository := func(s appSource) bool { return sameRepository(s.RepoURL, p.app.branch.repository) }
	for name, c := range p.app.expected.children {
		_, followed := p.source.apps.Load(name)
		if !followed && slices.ContainsFunc(c.spec.sources(), inRepository) {
			return true
		}
	}
	return false
}
