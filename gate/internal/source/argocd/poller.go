package argocd

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// The app and its tree are polled every busyPoll, and every quietPoll once nothing has moved for quietAfter.
	busyPoll, quietPoll, quietAfter = 2 * time.Second, 5 * time.Second, 10 * time.Second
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

	tree             tree
	state            *model.App
	moved, refreshed time.Time
	// failures counts the polls that have failed in a row.
	failures int
}

func (p *poller) run() {
	ctx, retries := p.source.Context(), delays()
	p.refreshed = time.Now() // by Open
	for {
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		p.noteContact(err)
		wait := busyPoll
		if err != nil {
			wait = retries.NextBackOff()
		} else if retries.Reset(); p.quiet() {
			wait = quietPoll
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
	if p.mayLackCommit() && time.Since(p.refreshed) > refreshEvery {
		if err := p.refresh(ctx); err != nil {
			return err
		}
	}
	var live application
	if err := p.app.client.get(ctx, request{app: p.app.Ref}, &live); err != nil {
		return err
	}
	if live.Metadata.Name != p.app.Ref.Name {
		return errNoApplication
	}
	if err := p.readTree(ctx); err != nil {
		return err
	}
	state, err := p.app.state(ctx, &live, p.tree)
	if err != nil {
		return err
	}
	if err := p.readWorkloads(ctx, state, asked); err != nil {
		return err
	}
	if changed := !reflect.DeepEqual(state, p.state); changed || asked[p.app.Ref] {
		p.keepHookLogs(ctx, state)
		p.state, p.moved = state, time.Now()
		p.give(model.Change{Op: listOrRead(asked[p.app.Ref]), Target: p.app.Ref, App: state})
	}
	return nil
}

// mayLackCommit reports whether looking at git again could bring Argo CD to the expected commit.
func (p *poller) mayLackCommit() bool {
	if p.state == nil {
		return false
	}
	head := p.state.Revision
	isLater := head.Comparison != nil && (head.Comparison.Descendant || head.Comparison.Authored.After(p.state.Committed))
	return len(p.state.Errors) > 0 || (head.Relation != model.Expected && !isLater)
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
		case over:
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

// refresh returns once Argo CD has looked at git again and rebuilt the tree.
func (p *poller) refresh(ctx context.Context) error {
	if err := p.app.client.get(ctx, refresh(p.app.Ref), &struct{}{}); err != nil {
		return fmt.Errorf("%w%s", err, refreshHint)
	}
	p.refreshed = time.Now()
	return p.readTree(ctx)
}
