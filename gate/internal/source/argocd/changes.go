package argocd

import (
	"context"
	"maps"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// changes is what the commit changes in an app, beside the revision that the app synced before it.
type changes struct {
	// unknown is set if that revision cannot be rendered as it was then. Every object counts as changed.
	unknown bool
	some    bool
	// children lists the child apps and ApplicationSets that it adds or changes.
	children []model.ObjectName
}

func (c changes) none() bool { return !c.unknown && !c.some }

func (a *App) findChanges(ctx context.Context, live *application) error {
	if a.wanted == "" {
		return nil
	}
	before, err := a.renderingBefore(ctx, live)
	if err != nil {
		return err
	}
	a.changes.unknown = before == nil
	a.changes.some = before != nil && len(a.expected.differences(*before)) > 0
	for _, name := range slices.SortedFunc(maps.Keys(a.expected.children), byName) {
		if before == nil || before.children[name].digest != a.expected.children[name].digest {
			a.changes.children = append(a.changes.children, name)
		}
	}
	return nil
}

// renderingBefore returns the app's manifests as they were before the commit, or nil if they cannot be had.
// Argo CD renders only with the live spec.
func (a *App) renderingBefore(ctx context.Context, live *application) (*rendering, error) {
	if a.commit == "" && a.owner.changesSpec() {
		return nil, nil
	}
	if a.commit == "" {
		return &a.expected, nil
	}
	history := live.Status.History
	at := a.lastSyncBefore(ctx, live)
	hasWork := live.Status.Sync.Status != "Synced" || live.Operation != nil
	if at < 0 {
		if hasWork || live.Status.OperationState != nil {
			return nil, nil
		}
		return &a.expected, nil // it has been in sync from its first day
	}
	// A change of the spec that led to no sync has changed nothing.
	if a.hasOtherSpec(history[at].sourceList) && (hasWork || at < len(history)-1) {
		return nil, nil
	}
	return a.render(ctx, history[at].of(a.tracking[0]))
}

// placeInHistory returns the position of the commit's first sync in the app's history, or -1.
func (a *App) placeInHistory(live *application) int {
	return slices.IndexFunc(live.Status.History, func(past pastSync) bool {
		return a.commit != "" && sameCommit(past.of(a.tracking[0]), a.commit)
	})
}

// lastSyncBefore returns the position in the app's history of the last sync that is known to precede the commit, or -1.
func (a *App) lastSyncBefore(ctx context.Context, live *application) int {
	own := a.placeInHistory(live)
	if own >= 0 {
		return own - 1
	}
	isHead := sameCommit(live.Status.Sync.of(a.tracking[0]), a.commit)
	for at, past := range slices.Backward(live.Status.History) {
		id := past.of(a.tracking[0])
		if IsCommit(id) && (isHead || past.DeployedAt.Before(a.date) || isAncestor(ctx, id, a.commit)) {
			return at
		}
	}
	return -1
}
