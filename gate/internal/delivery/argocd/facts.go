package argocd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// facts is all that the rules go by.
type facts struct {
	*model.App
	Workloads
	owners []model.AppOwner
	// headIsLater is set if the commit that the app is at is known to come after the expected one.
	headIsLater bool
	// commit is the expected one. Its ID is "" if there is none.
	commit model.Commit
	name   string
	opts   judge.Options
	// These are those of the Input.
	expectedBy                            time.Duration
	endsAtPause, namesImage, runUntouched bool
	now                                   time.Duration
	timers                                timers
}

type timers struct {
	// failing runs from a sync's first failed attempt, through its retries.
	failing                                     clock.Timer
	hookStuck, inError, drifted, held, awaiting clock.Timer
}

func (t *timers) update(now clock.Time, f facts) {
	sync := f.ownSync()
	t.failing.Update(now, sync != nil && sync.Running && (sync.Retries > 0 || len(failures(sync)) > 0))
	t.hookStuck.Update(now, sync != nil && stuckHook(sync) != nil)
	t.inError.Update(now, len(f.Errors) > 0 && !f.Busy)
	t.drifted.Update(now, f.drifted() && !f.Busy)
	t.held.Update(now, f.Unfinished != "" && !f.Busy)
	t.awaiting.Update(now, f.awaitsPerson() != "" && !f.Busy)
}

// ownRelease reports whether the app's state is about the update that the user
// means. Without a commit, that is known only once the workloads have it.
func (f facts) ownRelease() bool { return f.commit.ID != "" || !f.Unmet }

func (f facts) outOfTime() bool { return f.opts.Timeout > 0 && f.now >= f.opts.Timeout }

// ownSync returns the last sync if it is about the user's update, and otherwise nil.
func (f facts) ownSync() *model.Sync {
	if f.Sync != nil && f.Sync.Revision.Carries() && f.ownRelease() {
		return f.Sync
	}
	return nil
}

// wasSynced reports whether a full sync of the expected commit has succeeded.
func (f facts) wasSynced() bool {
	sync := f.ownSync()
	return f.Deployed.Carries() || sync != nil && sync.Succeeded && !sync.Partial
}

// drifted reports that the commit was synced, and that the cluster differs from it all the same.
func (f facts) drifted() bool {
	return f.Revision.Carries() && !syncing(f.App) && f.Deployed.ID == f.Revision.ID && !f.Deployed.OtherSpec && len(outOfSync(f.App)) > 0
}

// awaitsPerson says why the sync will not go on by itself, or returns "".
func (f facts) awaitsPerson() string {
	sync := f.ownSync()
	switch {
	case !f.Revision.Carries():
	case sync != nil && sync.Running && strings.Contains(sync.Message, "pruning confirmation"):
		return "somebody must confirm what it prunes"
	case sync != nil && sync.Running && strings.Contains(sync.Message, "sync window"):
		return "a sync window blocks it"
	case syncing(f.App) || len(outOfSync(f.App)) == 0 || f.drifted():
	case f.Window != "":
		return f.Window
	case !f.AutoSync:
		return "automated sync is off"
	}
	return ""
}

func syncing(a *model.App) bool { return a.Requested || syncIsRunning(a) }

func syncIsRunning(a *model.App) bool { return a.Sync != nil && a.Sync.Running }

// syncIsQueued reports that a sync has been asked for, and that Argo CD's controller has not taken it up yet.
func syncIsQueued(a *model.App) bool { return a.Requested && !syncIsRunning(a) }

func outOfSync(a *model.App) []string {
	return resourceNames(a, func(r model.AppResource) bool { return !r.Synced && !r.Leftover })
}

func resourceNames(a *model.App, fits func(model.AppResource) bool) []string {
	var names []string
	for _, r := range a.Resources {
		if fits(r) {
			names = append(names, r.String())
		}
	}
	return names
}

func failures(sync *model.Sync) []model.SyncResult {
	return slices.DeleteFunc(slices.Clone(sync.Results), func(r model.SyncResult) bool { return !r.Failed })
}

func stuckHook(sync *model.Sync) *model.SyncResult {
	if at := slices.IndexFunc(sync.Results, func(r model.SyncResult) bool { return r.CannotStart != "" }); at >= 0 && sync.Running {
		return &sync.Results[at]
	}
	return nil
}

// applied reports whether the workload in the cluster is the expected commit's.
// The whole sync cannot be awaited, since it may itself wait for this workload.
func applied(a *model.App, workload model.Ref) bool {
	isReplaced := slices.ContainsFunc(a.Resources, func(r model.AppResource) bool { return r.Is(workload) && r.Replaced })
	switch {
	case isReplaced && willRetryForAnother(a, workload): // the retry replaces it again, and a Job's last run is the one that counts
		return false
	case wasWritten(a, workload):
		return true
	case !isSynced(a, workload):
		return false
	case isReplaced: // it is Synced before its turn too, and a Job then still shows its last run
		return isAtRest(a)
	}
	// One that the commit leaves as it is still waits for the PreSync hooks, which may bear on its health.
	ownSyncRuns := syncIsRunning(a) && a.Sync.Revision.Carries()
	return len(written(a)) > 0 || (len(outOfSync(a)) == 0 && !ownSyncRuns)
}

// willRetryForAnother reports whether the running sync's attempt has failed, and not because of that object.
func willRetryForAnother(a *model.App, object model.Ref) bool {
	if !syncIsRunning(a) {
		return false
	}
	failed := failures(a.Sync)
	return len(failed) > 0 && !slices.ContainsFunc(failed, func(r model.SyncResult) bool { return r.Is(object) })
}

// written lists the objects that a sync of the expected commit has applied, other than hooks.
func written(a *model.App) []model.SyncResult {
	if !a.Revision.Carries() || a.Sync == nil || !a.Sync.Revision.Carries() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Sync.Results), func(r model.SyncResult) bool { return !r.Applied || r.Hook != "" })
}

func wasWritten(a *model.App, object model.Ref) bool {
	return slices.ContainsFunc(written(a), func(r model.SyncResult) bool { return r.Is(object) })
}

func isSynced(a *model.App, object model.Ref) bool {
	return a.Revision.Carries() && slices.ContainsFunc(a.Resources, func(r model.AppResource) bool { return r.Is(object) && r.Synced })
}

// isAtRest reports whether no sync is running, and none is due.
func isAtRest(a *model.App) bool { return !syncing(a) && len(outOfSync(a)) == 0 }

// some lists the first few names.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
