package argocd

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// App is an Application, and what the expected commit makes of it.
type App struct {
	Ref model.Ref
	// Manifests holds the workloads that the commit renders.
	Manifests manifest.Set
	// IsChild is set for an app that has joined the run through its parent.
	IsChild bool

	client *Client
	// wanted is the commit that the user named, or "".
	wanted string
	// name is that of the Application object, and home is the namespace of Argo CD itself.
	name model.ObjectName
	home string
	// only is set if the app is read as another object's owner. All but that object is then left out.
	only *model.ObjectName
	// owner writes the app's spec. It is nil if nothing does, or if no commit is wanted.
	owner *owner
	// awaited lists the children that the user named, and that did not exist at the start.
	awaited []model.Ref
	// specChanged is set once the spec has changed during the run.
	specChanged bool
	refreshed   time.Time
	basis
}

// basis is all that was worked out from one version of an app's spec.
type basis struct {
	spec appSpec
	// commit is the wanted one if the app itself takes it from git, and otherwise "". date is when it was written.
	commit string
	date   time.Time
	// tracking lists the sources that follow the commit's branch, counted from 0.
	tracking []int
	branch   branch
	// heads holds the revision that each source was at.
	heads revisions
	// expected is the rendering of commit, or if there is none, of heads.
	expected    rendering
	renderError string
	changes     changes
	// compared remembers the facts about other commits.
	compared map[string]model.Commit
	// refused holds when a commit last failed to render.
	refused map[string]time.Time
}

var errNoApplication = errors.New("its answer is JSON, but not an Application")

// OpenAll opens the apps side by side. One that does not exist is left to its parent, if that is among them and the commit creates it.
func (c *Client) OpenAll(ctx context.Context, refs []model.Ref, commit string) ([]*App, error) {
	apps, missing := make([]*App, len(refs)), make([]error, len(refs))
	all, opening := errgroup.WithContext(ctx)
	for i, ref := range refs {
		all.Go(func() error {
			app, err := c.Open(opening, ref, commit)
			if result.HasReason(err, result.AppNotFound) {
				missing[i] = err
				return nil
			}
			apps[i] = app
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, func(a *App) bool { return a == nil })
	for _, app := range apps {
		if err := app.findUnmarkedParent(ctx, apps); err != nil {
			return nil, err
		}
	}
	for i, err := range missing {
		if err == nil {
			continue
		}
		parent := slices.IndexFunc(apps, func(a *App) bool { return a.changesChild(refs[i]) })
		if parent < 0 {
			return nil, err
		}
		apps[parent].awaited = append(apps[parent].awaited, refs[i])
	}
	return apps, nil
}

// Open has Argo CD look at git again, and renders the commit, or with none, what the app tracks.
func (c *Client) Open(ctx context.Context, ref model.Ref, commit string) (*App, error) {
	a := &App{Ref: ref, client: c, wanted: commit}
	return a, a.open(ctx, nil)
}

// open reads the app for the first time. owned lists the objects that led to it as their owner.
func (a *App) open(ctx context.Context, owned []model.ObjectName) error {
	var live application
	// A plain read comes first, since it fails fast.
	if err := a.client.getAtStart(ctx, request{app: a.Ref}, &live, nil); err != nil {
		return err
	}
	if live.Metadata.Name != a.Ref.Name {
		return result.Problemf(result.BadArgoCDServer, "%s", a.client.cannotUse(errNoApplication))
	}
	a.name = model.ObjectName{Kind: string(model.KindApplication), Namespace: live.Metadata.Namespace, Name: a.Ref.Name}
	a.home = live.Status.ControllerNamespace
	if a.Ref.Namespace == "" {
		a.home = live.Metadata.Namespace
	}
	if a.wanted != "" {
		var err error
		if a.owner, err = a.findOwner(ctx, a.name, live.Metadata, owned); err != nil {
			return err
		}
	}
	live = application{}
	if err := a.client.getAtStart(ctx, refresh(a.Ref), &live, nil); err != nil {
		return explainRefresh(err)
	}
	a.refreshed = time.Now()
	return a.adopt(ctx, &live)
}

// Broken reports whether the commit gives no manifests.
func (a *App) Broken() bool { return a.renderError != "" }

func refresh(app model.Ref) request {
	return request{app: app, query: url.Values{"refresh": {"normal"}}, slow: true}
}

const refreshHint = "; a refresh needs Argo CD's application controller, which may be down"

func explainRefresh(err error) error {
	if problem, ok := errors.AsType[*result.Problem](err); ok && problem.Reason == result.ClusterUnreachable {
		problem.Message += refreshHint
	}
	return err
}

// twice returns a test that holds from the second refusal on, since one may be a passing fault.
func twice(refused func(error) bool) func(error) bool {
	count := 0
	return func(err error) bool {
		if !refused(err) {
			return false
		}
		count++
		return count >= 2
	}
}

// refusedByRepoServer tells an answer of the repo server from a failure to get one. Both are mostly a 500.
func refusedByRepoServer(err error) bool {
	const canceled, deadlineExceeded, unavailable = 1, 4, 14
	refusal, ok := errors.AsType[*apiError](err)
	return ok && hasStatus(err, http.StatusBadRequest, http.StatusInternalServerError) && !slices.Contains([]int{canceled, deadlineExceeded, unavailable}, refusal.Code)
}

// doesNotRender leaves out the API server's own errors, which come before rendering,
// as when the app's cluster is out of reach. Only their wording tells them apart.
func doesNotRender(err error) bool {
	return refusedByRepoServer(err) && !beforeRendering.MatchString(err.Error())
}

var beforeRendering = regexp.MustCompile(`^(error (getting|creating|listing|retrieving)|failed to (get|list)) `)

func (a *App) metadata(commit string, source int) request {
	return request{app: a.Ref, path: "revisions/" + commit + "/metadata", query: url.Values{"sourceIndex": {strconv.Itoa(source)}}, slow: true}
}

// findCommit works out which of the app's sources the commit is meant for.
func (a *App) findCommit(ctx context.Context, live *application) error {
	sources := live.Spec.sources()
	var candidates []int
	var refusals []string
	for i, source := range sources {
		if !source.isGit() {
			continue
		}
		var about struct{ Date time.Time }
		switch err := a.client.getAtStart(ctx, a.metadata(a.wanted, i), &about, twice(refusedByRepoServer)); {
		case refusedByRepoServer(err):
			refusals = append(refusals, err.Error())
		case err != nil:
			return err
		default:
			candidates, a.date = append(candidates, i), about.Date
		}
	}
	switch conditions := errorConditions(live); {
	case len(candidates) > 0:
	case len(refusals) == 0:
		return result.Problemf(result.BadUsage, "the app %s tracks no git repository, so --git-revision cannot apply; say which update you mean with --image", a.Ref.AppName())
	case len(conditions) > 0:
		return result.Problemf(result.CommitNotFound,
			"Argo CD cannot find commit %s, and may be unable to read the repository: %s", a.wanted, conditions[0])
	default:
		return result.Problemf(result.CommitNotFound,
			"the repository of the app %s has no commit %s: %s", a.Ref.AppName(), a.wanted, strings.Join(refusals, "; "))
	}
	// One repository may serve several sources, some of them pinned. Best is one that
	// is at the commit now, and next best one that follows a branch.
	rank := func(i int) int {
		switch {
		case sameCommit(live.Status.Sync.of(i), a.wanted):
			return 0
		case !IsCommit(sources[i].TargetRevision):
			return 1
		}
		return 2
	}
	best := sources[slices.MinFunc(candidates, func(i, j int) int { return rank(i) - rank(j) })]
	a.tracking = slices.DeleteFunc(candidates, func(i int) bool { return sources[i].TargetRevision != best.TargetRevision })
	return nil
}

func (a *App) renderExpected(ctx context.Context) error {
	var answer manifests
	err := a.client.getAtStart(ctx, a.manifestsAt(a.commit), &answer, twice(doesNotRender))
	if doesNotRender(err) {
		a.renderError = strings.TrimPrefix(err.Error(), "Manifest generation error (cached): ")
		return nil
	}
	if err != nil {
		return err
	}
	if a.expected, err = a.parse(answer); err != nil {
		a.renderError = err.Error()
	}
	return nil
}
