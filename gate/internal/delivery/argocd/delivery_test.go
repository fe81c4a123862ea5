package argocd

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// oneWorkload is a release with a single workload. The methods that Apps has no use for are left nil.
type oneWorkload struct {
	delivery.Release
	delivery.Member
	apps *Apps

	now         time.Duration
	pinned      bool
	completedAt time.Time
	abandoned   string
}

var appTarget = model.Target{Ref: model.Ref{Kind: model.KindApplication, Name: "shop"}, Commit: mine.ID}

func newOneWorkload(options Options) *oneWorkload {
	w := &oneWorkload{}
	w.apps = NewApps(w, []model.Target{appTarget}, options)
	w.apps.Progress(w.Target())
	return w
}

func (w *oneWorkload) Moment() delivery.Moment                  { return delivery.Moment{Now: w.now} }
func (w *oneWorkload) ExpectedBy() time.Duration                { return time.Hour }
func (w *oneWorkload) AwaitsImage() bool                        { return false }
func (w *oneWorkload) Members() []delivery.Member               { return []delivery.Member{w} }
func (w *oneWorkload) Progressed(model.Ref)                     {}
func (w *oneWorkload) Ask(delivery.Request)                     {}
func (w *oneWorkload) Abandon(model.Ref, result.Problem)        { w.abandoned = "aloud" }
func (w *oneWorkload) AbandonQuietly(model.Ref, result.Problem) { w.abandoned = "quietly" }
func (w *oneWorkload) Subject() *judge.Subject                  { return &judge.Subject{CompletedAt: w.completedAt} }
func (w *oneWorkload) HasExpectation() bool                     { return false }
func (w *oneWorkload) Pinned() bool                             { return w.pinned }
func (w *oneWorkload) Decided() bool                            { return false }
func (w *oneWorkload) Done() bool                               { return false }

func (w *oneWorkload) Target() model.Target {
	return model.Target{Ref: model.Ref{Kind: model.KindDeployment, Namespace: "shop", Name: "web"}}
}

func (w *oneWorkload) see(a *model.App) delivery.Progress {
	w.apps.Review(model.Change{Op: model.OpList, Target: appTarget.Ref, App: a})
	return w.apps.Progress(w.Target())
}

func TestAWorkloadIsHeldBackUntilItsAppHasAppliedIt(t *testing.T) {
	w, behind := newOneWorkload(Options{}), synced()
	behind.Deployed, behind.Sync, behind.Resources[0].Synced = older, nil, false
	if w.see(behind).Awaited == "" {
		t.Error("it was let go before the sync")
	}
	if awaited := w.see(synced()).Awaited; awaited != "" {
		t.Errorf("after the sync it is still held back: %s", awaited)
	}
}

func TestAnUpdateFromBeforeTheCommitIsLeftAlone(t *testing.T) {
	committed := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		completedAt     time.Time
		soaks, wantLeft bool
	}{
		"complete before": {completedAt: committed.Add(-time.Hour), wantLeft: true},
		"complete after":  {completedAt: committed.Add(time.Second)},
		"not complete":    {},
		"with a soak":     {completedAt: committed.Add(-time.Hour), soaks: true},
	} {
		w, a := newOneWorkload(Options{Soaks: c.soaks}), synced()
		w.completedAt, a.Committed = c.completedAt, committed
		if got := w.see(a).LeftAlone; (got != "") != c.wantLeft {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAWorkloadThatIsBeingFollowedMaySayWhyItsAppFailed(t *testing.T) {
	for _, pinned := range []bool{false, true} {
		w := newOneWorkload(Options{})
		w.pinned = pinned
		w.apps.Stop(appTarget.Ref, result.Problem{Reason: result.SyncFailed})
		w.apps.Review(model.Change{})
		if stopped := w.abandoned == "quietly"; stopped == pinned {
			t.Errorf("pinned %t: at once it was stopped %q", pinned, w.abandoned)
		}
		w.now = waitForWorkloadVerdict
		w.apps.Review(model.Change{})
		if pinned && w.abandoned != "aloud" {
			t.Errorf("after %s it was stopped %q", w.now, w.abandoned)
		}
	}
}
