package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// owner is the parent app or the ApplicationSet that writes an object's spec. A nil *owner stands for none.
type owner struct {
	kind model.Kind
	name string
	// unreadable is set if the token may not read it, and opaque if it can be read, but not followed.
	unreadable, opaque bool
	// generators are those of an ApplicationSet.
	generators []generator
	// parent is the parent app, which tells only of the object that it owns, and state is how it stood at the last look.
	parent *App
	state  *model.App
	// overtaken is set if the spec changed during the run, and the parent had gone on to a commit that gives it another.
	overtaken bool
	// above is its own owner.
	above *owner
}

// findOwner returns the owner of an app or an ApplicationSet. owned lists the objects that led here, since an app may manage itself.
func (a *App) findOwner(ctx context.Context, object model.ObjectName, meta metadata, owned []model.ObjectName) (*owner, error) {
	owned = append(slices.Clone(owned), object)
	for _, ref := range meta.OwnerReferences {
		if ref.Kind == string(model.KindApplicationSet) {
			return a.openApplicationSet(ctx, model.ObjectName{Kind: ref.Kind, Namespace: object.Namespace, Name: ref.Name}, owned)
		}
	}
	instance, err := a.managingApp(ctx, object, meta)
	if instance == "" || err != nil {
		return nil, err
	}
	name := model.ObjectName{Kind: string(model.KindApplication), Namespace: a.home, Name: instance}
	if namespace, rest, qualified := strings.Cut(instance, "_"); qualified {
		name.Namespace, name.Name = namespace, rest
	}
	if slices.Contains(owned, name) {
		return nil, nil
	}
	return a.openParent(ctx, name, object, owned)
}

func (a *App) openParent(ctx context.Context, name, object model.ObjectName, owned []model.ObjectName) (*owner, error) {
	parent := &App{Ref: a.refOf(name), client: a.client, wanted: a.wanted, only: &object}
	o := &owner{kind: model.KindApplication, name: parent.Ref.AppName()}
	err := parent.open(ctx, owned)
	switch {
	case result.HasReason(err, result.AppNotFound):
		o.unreadable = true
	case result.HasReason(err, result.UnsupportedApp):
		o.opaque = true
	case err != nil:
		return nil, err
	default:
		o.parent, o.above = parent, parent.owner
		if err := o.look(ctx, false); err != nil {
			return nil, result.Problemf(result.ClusterUnreachable, "%s", a.client.cannotUse(err))
		}
	}
	return o, nil
}

// findUnmarkedParent looks among the named apps for one that takes this app over with the commit, and so has not marked it yet.
func (a *App) findUnmarkedParent(ctx context.Context, named []*App) (err error) {
	at := slices.IndexFunc(named, func(other *App) bool { return other != a && other.changesChild(a.Ref) })
	if at >= 0 && !a.isChildOf(named[at]) {
		a.owner, err = a.openParent(ctx, named[at].name, a.name, []model.ObjectName{a.name})
	}
	return err
}

// managingApp returns the app that Argo CD has marked an object with, as NAME or NAMESPACE_NAME, or "".
func (a *App) managingApp(ctx context.Context, object model.ObjectName, meta metadata) (string, error) {
	// The annotation names the object too. One that was copied from another object counts for nothing.
	instance, rest, _ := strings.Cut(meta.Annotations["argocd.argoproj.io/tracking-id"], ":")
	if !strings.HasSuffix(rest, "/"+object.Name) {
		instance = ""
	}
	if instance == "" && len(meta.Labels) > 0 {
		var settings struct{ AppLabelKey, TrackingMethod string }
		if err := a.client.getAtStart(ctx, request{app: a.Ref, endpoint: "api/v1/settings"}, &settings, nil); err != nil {
			return "", err
		}
		// Argo CD 2 marks with a label, and by default with the one that Helm's charts set too.
		label := meta.Labels[settings.AppLabelKey]
		if cmp.Or(settings.TrackingMethod, "label") == "label" && label != meta.Annotations["meta.helm.sh/release-name"] {
			instance = label
		}
	}
	if !instanceName.MatchString(instance) {
		return "", nil
	}
	return instance, nil
}

var instanceName = regexp.MustCompile(`^([a-z0-9][a-z0-9-]*_)?[a-z0-9][a-z0-9.-]*$`)

// refOf returns an app's name as the API takes it.
func (a *App) refOf(name model.ObjectName) model.Ref {
	if name.Namespace == a.home {
		name.Namespace = ""
	}
	return model.Ref{Kind: model.KindApplication, Namespace: name.Namespace, Name: name.Name}
}

func (a *App) openApplicationSet(ctx context.Context, name model.ObjectName, owned []model.ObjectName) (*owner, error) {
	o := &owner{kind: model.KindApplicationSet, name: name.Name}
	var set struct {
		Metadata metadata
		Spec     struct{ Generators []generator }
	}
	r := request{app: a.Ref, endpoint: "api/v1/applicationsets/" + name.Name, query: url.Values{"appsetNamespace": {name.Namespace}}}
	// A missing ApplicationSet is a 404 or a 500, by version.
	refused := func(err error) bool {
		return hasStatus(err, http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError)
	}
	err := a.client.getAtStart(ctx, r, &set, refused)
	if refused(err) {
		o.unreadable = true
		return o, nil
	}
	if err != nil {
		return nil, err
	}
	o.generators = set.Spec.Generators
	o.above, err = a.findOwner(ctx, name, set.Metadata, owned)
	return o, err
}

// look reads the parent apps that have yet to act. Once a spec has changed it reads all of them, to learn whose change that was.
func (o *owner) look(ctx context.Context, specChanged bool) error {
	switch {
	case o == nil:
		return nil
	case o.parent == nil:
		return o.above.look(ctx, specChanged)
	case o.state != nil && !specChanged && !o.isBusy():
		return nil
	}
	if o.parent.needsRefresh(o.state) {
		if _, err := o.parent.refresh(ctx); err != nil {
			return err
		}
	}
	live, _, err := o.parent.read(ctx)
	if err != nil {
		return err
	}
	state, err := o.parent.state(ctx, live, tree{})
	if err != nil {
		return err
	}
	o.state = state
	o.overtaken = o.overtaken || (specChanged && len(state.Revision.Differences) > 0)
	if o.parent.commit != "" {
		o.parent.branch = o.parent.branchAt(ctx, live)
	}
	return nil
}

// isBusy reports whether this owner, or one above it, is a parent app that has not synced what the commit gives it.
func (o *owner) isBusy() bool {
	return o != nil && ((o.hasWork() && model.AppOwner{Parent: o.state}.Pending()) || o.above.isBusy())
}

// hasWork reports whether it is a parent app in which the commit changes the object that it owns.
// The parent has no say if the commit does not give it that object at all.
func (o *owner) hasWork() bool {
	if o.parent == nil {
		return false
	}
	brokenByCommit := o.parent.Broken() && o.parent.changes.some
	return o.overtaken || brokenByCommit || o.parent.ChangesChildren()
}

// changesSpec reports whether the commit changes the app through this owner.
func (o *owner) changesSpec() bool {
	return o != nil && (o.hasWork() || (o.parent == nil && o.above.changesSpec()))
}

// hasCommit reports whether this owner, or one above it, is an app whose repository has the commit.
func (o *owner) hasCommit() bool {
	return o != nil && ((o.parent != nil && o.parent.branch != branch{}) || o.above.hasCommit())
}

func (o *owner) committed() time.Time {
	switch {
	case o == nil:
		return time.Time{}
	case o.parent != nil && !o.parent.date.IsZero():
		return o.parent.date
	}
	return o.above.committed()
}

// explainMissingCommit adds a hint to the error of an app that lacks the commit, if an owner that may have it cannot be read.
func (o *owner) explainMissingCommit(err error) error {
	problem, isProblem := errors.AsType[*result.Problem](err)
	if isProblem && o != nil && o.unreadable && o.kind == model.KindApplication {
		problem.Message += fmt.Sprintf("; if the commit is for its parent app %s, let the token read that", o.name)
	}
	return err
}

// owners gives the facts about those of the app's owners that bear on the commit, the topmost first.
func (a *App) owners() []model.AppOwner {
	var repositories []string
	for _, app := range a.lineage() {
		if app.branch.repository != "" {
			repositories = append(repositories, app.branch.repository)
		}
	}
	var facts []model.AppOwner
	below := a
	for o := a.owner; o != nil; o = o.above {
		fact := model.AppOwner{Kind: o.kind, Name: o.name, Unreadable: o.unreadable, MayAct: o.unreadable || o.opaque}
		switch {
		case o.parent == nil:
			fact.MayAct = fact.MayAct || o.above.changesSpec() || mayRead(o.generators, repositories)
		case !o.hasWork():
			fact.MayAct = o.parent.Broken()
		case o.takesCommit(below.branch):
			given, isGiven := o.parent.expected.children[below.name]
			fact.Parent, fact.SpecMatches = o.state, isGiven && given.spec.fingerprint() == below.spec.fingerprint()
		default:
			fact.MayAct = !below.branch.hasCommit
		}
		if fact.MayAct || fact.Parent != nil {
			facts = slices.Insert(facts, 0, fact)
		}
		below = cmp.Or(o.parent, below)
	}
	return facts
}

// lineage lists the app, and the apps above it that can be read.
func (a *App) lineage() []*App {
	apps := []*App{a}
	for o := a.owner; o != nil; o = o.above {
		if o.parent != nil {
			apps = append(apps, o.parent)
		}
	}
	return apps
}
