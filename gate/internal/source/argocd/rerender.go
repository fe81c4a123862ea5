package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// read returns the app as it is now. If its rendering is out of date, it renders it again, and says so.
// The owners are read first: once one of them has acted, the spec that is read next is the new one.
func (a *App) read(ctx context.Context) (live *application, rendered bool, err error) {
	if err := a.owner.look(ctx, false); err != nil {
		return nil, false, err
	}
	live = &application{}
	if err := a.client.get(ctx, request{app: a.Ref}, live); err != nil {
		return nil, false, err
	}
	switch {
	case live.Metadata.Name != a.Ref.Name:
		return nil, false, errNoApplication
	case live.Spec.fingerprint() != a.spec.fingerprint():
		a.specChanged = true
		if err := a.owner.look(ctx, true); err != nil {
			return nil, false, err
		}
		// Argo CD renders with the spec in its cache. The answer to a refresh comes from that cache too.
		if live, err = a.refresh(ctx); err != nil {
			return nil, false, err
		}
	case !a.otherSourceMoved(live):
		return live, false, nil
	}
	return live, true, a.adopt(ctx, live)
}

// otherSourceMoved reports whether a source that the commit does not fix has gone on, as a chart does within a range of versions.
func (a *App) otherSourceMoved(live *application) bool {
	for i, head := range live.Status.Sync.all() {
		if live.isCompared() && head != a.heads.of(i) && !slices.Contains(a.tracking, i) {
			return true
		}
	}
	return false
}

// refresh returns once Argo CD has looked at git again and rebuilt the tree.
func (a *App) refresh(ctx context.Context) (*application, error) {
	var live application
	if err := a.client.get(ctx, refresh(a.Ref), &live); err != nil {
		return nil, fmt.Errorf("%w%s", err, refreshHint)
	}
	a.refreshed = time.Now()
	return &live, nil
}

// adopt works out what the wanted commit makes of the app with this spec. If that fails, the app stays as it was.
func (a *App) adopt(ctx context.Context, live *application) error {
	next := *a
	next.basis = basis{
		spec: live.Spec, heads: live.Status.Sync.revisions, compared: map[string]model.Commit{}, refused: map[string]time.Time{},
	}
	if err := next.checkSupported(ctx, live.Spec); err != nil {
		return err
	}
	if err := next.placeCommit(ctx, live); err != nil {
		return err
	}
	if err := next.renderExpected(ctx); err != nil {
		return err
	}
	if err := cmp.Or(next.checkHydrated(live), next.findChanges(ctx, live)); err != nil {
		return err
	}
	a.basis, a.Manifests = next.basis, next.expected.set
	return nil
}

// placeCommit decides whether the app takes the wanted commit from git. If it does not, the commit can reach it only through an owner.
func (a *App) placeCommit(ctx context.Context, live *application) error {
	if a.wanted == "" {
		return nil
	}
	err := a.findCommit(ctx, live)
	isElsewhere := result.HasReason(err, result.BadUsage, result.CommitNotFound)
	switch {
	case isElsewhere && (a.only != nil || a.owner.hasCommit()):
		return nil
	case isElsewhere:
		return a.owner.explainMissingCommit(err)
	case err != nil:
		return err
	}
	a.commit = a.wanted
	a.branch = a.branchAt(ctx, live)
	if a.owner.pinsElsewhere(a.branch) {
		a.commit, a.tracking = "", nil
	}
	return nil
}
