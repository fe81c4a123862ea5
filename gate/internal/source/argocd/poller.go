package argocd

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// The app and its tree are polled every busyPoll, and every quietPoll once nothing has moved for quietAfter.
	busyPoll, quietPoll, quietAfter = 2 * time.Second, 5 * time.Second, 10 * time.Second
	// Several apps share the budget of requests, so each is polled less often while it is quiet: up to this many times less.
	slowestQuietPoll = 3
	// refreshEvery is how often Argo CD is asked to look at git again, while it lacks the commit or has an error.
	refreshEvery = 30 * time.Second
)

// poller reads one app and its workloads, one poll after the other, so that no change overtakes another.
type poller struct {
	source    *Source
	app       *App
	workloads []*workload
	// asked and forgotten are sets of model.Ref, to which the loop adds by Read and Forget. nudge starts a poll at once.
	asked, forgotten sync.Map
	nudge            chan struct{}
	// hookLogs holds the lines of failed hooks, by model.LogRef.
	hookLogs sync.Map

	tree   tree
	state  *model.App
	owners []model.AppOwner
	moved  time.Time
	// expected holds the manifest of each workload as the loop was last told of it.
	expected map[model.Ref]manifest.Workload
	// ungated says of each changed child that is not followed why that is so. It holds "" for one that is.
	ungated map[model.ObjectName]string
	// failures counts the polls that have failed in a row.
	failures int
}

func (p *poller) run() {
	ctx, retries := p.source.Context(), delays()
	for {
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		problem := endsRun(err)
		if problem != nil {
			p.source.Fault(model.Ref{}, problem)
			return
		}
		p.noteContact(err)
		wait := busyPoll
		if err != nil {
			wait = retries.NextBackOff()
		} else if retries.Reset(); p.quiet() {
			wait = quietPoll * time.Duration(min(p.source.appCount.Load(), slowestQuietPoll))
		}
		select {
		case <-time.After(wait):
		case <-p.nudge:
		case <-ctx.Done():
			return
		}
	}
}

// poll reads the app before its workloads, and gives it after them. So when the
// loop learns that a workload was applied, it already holds that workload.
func (p *poller) poll(ctx context.Context) error {
	asked := p.askedNow()
	if p.app.needsRefresh(p.state) {
		if _, err := p.app.refresh(ctx); err != nil {
			return err
		}
	}
	live, rendered, err := p.app.read(ctx)
	if err != nil {
		return err
	}
	if rendered {
		if err := p.announce(); err != nil {
			return err
		}
	}
	// The tree tells only of workloads and hooks, and a parent app often has neither.
	onlyParent := len(p.app.expected.children) > 0 && len(p.workloads) == 0 && len(p.app.expected.hooks) == 0
	if !onlyParent || live.Operation != nil {
		if err := p.readTree(ctx); err != nil {
			return err
		}
	}
	state, err := p.app.state(ctx, live, p.tree)
	if err != nil {
		return err
	}
	owners := p.app.owners()
	if err := p.readWorkloads(ctx, state, asked); err != nil {
		return err
	}
	if state.Ungated, err = p.followChildren(ctx, state, owners); err != nil {
		return err
	}
	changed := !reflect.DeepEqual(state, p.state) || !reflect.DeepEqual(owners, p.owners)
	if changed || asked[p.app.Ref] {
		p.keepHookLogs(ctx, state)
		p.state, p.owners, p.moved = state, owners, time.Now()
		p.give(model.Change{Op: listOrRead(asked[p.app.Ref]), Target: p.app.Ref, App: state, Owners: owners})
	}
	return nil
}

// endsRun returns the error if it is one that no retry can help, such as an app that has changed to a form that the gate cannot follow.
func endsRun(err error) *result.Problem {
	if missing, isMissing := errors.AsType[missingChild](err); isMissing {
		return missing.Problem
	}
	if result.HasReason(err, result.ClusterUnreachable, result.BadArgoCDServer, result.BadArgoCDToken, result.AppNotFound) {
		return nil
	}
	problem, _ := errors.AsType[*result.Problem](err)
	return problem
}

// needsRefresh reports whether it is time to look at git again, because that could bring Argo CD to the expected commit.
func (a *App) needsRefresh(last *model.App) bool {
	if last == nil || time.Since(a.refreshed) <= refreshEvery {
		return false
	}
	head := last.Revision
	isLater := head.Comparison != nil && (head.Comparison.Descendant || head.Comparison.Authored.After(last.Committed))
	return len(last.Errors) > 0 || (head.Relation != model.Expected && !isLater)
}

// announce chooses the workloads of the app's present rendering, and tells the loop.
func (p *poller) announce() error {
	targets, err := p.source.client.choose(p.app)
	if err != nil {
		return err
	}
	news := &model.Rendering{App: p.app.Target(), Workloads: targets}
	before := p.expected
	p.expected = p.app.manifestsOf(targets)
	for _, t := range targets {
		w := p.expected[t.Ref]
		p.source.decoder.Expect(t.Ref, w.Template, w.Strategy)
		if earlier, known := before[t.Ref]; known && !reflect.DeepEqual(earlier, w) {
			news.Rewritten = append(news.Rewritten, t.Ref)
		}
	}
	p.setWorkloads(targets)
	p.state = nil
	p.source.Emit(model.Change{Op: model.OpRendered, Rendering: news})
	return nil
}

// setWorkloads has those workloads read from now on, each as if for the first time.
func (p *poller) setWorkloads(targets []model.Target) {
	p.workloads = nil
	for _, t := range targets {
		p.workloads = append(p.workloads, &workload{
			ref: t.Ref, plan: p.source.client.plans[t.Kind], poller: p,
			objects: objectCache{}, given: map[model.Collection]string{}, hidden: map[string]bool{},
		})
		p.source.pollers.Store(t.Ref, p)
	}
}

func (p *poller) askedNow() map[model.Ref]bool {
	asked := map[model.Ref]bool{}
	for ref := range p.asked.Range {
		asked[ref.(model.Ref)] = true
	}
	return asked
}

// readWorkloads reads, a group at a time, first those for which a verdict waits, and then those that may have changed.
// asked holds the reads that were asked for before the tree was read.
func (p *poller) readWorkloads(ctx context.Context, state *model.App, asked map[model.Ref]bool) error {
	var awaited, due []*workload
	for _, w := range p.workloads {
		switch _, over := p.forgotten.Load(w.ref); {
		case over && !w.readAt.IsZero():
		case asked[w.ref]:
			awaited = append(awaited, w)
		case w.due() || syncState(state, w.ref) != syncState(p.state, w.ref):
			due = append(due, w)
		}
	}
	for group := range slices.Chunk(append(awaited, due...), maxReadsAtOnce) {
		// The poll of a large app is long. A read that is asked for meanwhile need not wait for the next.
		if now := p.askedNow(); slices.ContainsFunc(group, func(w *workload) bool { return now[w.ref] && !asked[w.ref] }) {
			if err := p.readTree(ctx); err != nil {
				return err
			}
			asked = now
		}
		var readings []*reading
		for _, w := range group {
			readings = append(readings, &reading{workload: w, fresh: asked[w.ref]})
		}
		if err := p.readTogether(ctx, readings); err != nil {
			return err
		}
	}
	return nil
}

// quiet reports whether neither the app nor a workload has moved for quietAfter.
func (p *poller) quiet() bool {
	return time.Since(p.moved) > quietAfter && !slices.ContainsFunc(p.workloads, func(w *workload) bool { return time.Since(w.movedAt) <= quietAfter })
}

func listOrRead(fresh bool) model.Op {
	if fresh {
		return model.OpRead
	}
	return model.OpList
}

func (p *poller) give(change model.Change) {
	if change.Op == model.OpRead {
		p.asked.Delete(change.Target) // before the loop can ask again
	}
	if change.App != nil || len(change.Batches) > 0 {
		p.source.Emit(change)
	}
}

// syncState changes whenever the app says that Argo CD may have written to the workload.
func syncState(a *model.App, ref model.Ref) string {
	if a == nil {
		return ""
	}
	synced := slices.ContainsFunc(a.Resources, func(r model.AppResource) bool { return r.Is(ref) && r.Synced })
	applied := a.Sync != nil && slices.ContainsFunc(a.Sync.Results, func(r model.SyncResult) bool { return r.Is(ref) && r.Applied })
	if applied {
		return fmt.Sprint(a.Revision.ID, synced, a.Sync.Revision.ID)
	}
	return fmt.Sprint(a.Revision.ID, synced)
}

func (p *poller) readTree(ctx context.Context) error {
	if p.app.renderError != "" {
		return nil
	}
	var objects tree
	if err := p.app.client.get(ctx, request{app: p.app.Ref, path: "resource-tree"}, &objects); err != nil {
		return err
	}
	p.tree = objects
	return nil
}

// refresh has Argo CD rebuild the tree, and reads that.
func (p *poller) refresh(ctx context.Context) error {
	if _, err := p.app.refresh(ctx); err != nil {
		return err
	}
	return p.readTree(ctx)
}
