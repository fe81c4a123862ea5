package argocd

import (
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var (
	mine, older = model.Commit{ID: "bbbbbbb", Relation: model.Expected}, model.Commit{ID: "aaaaaaa"}
	web         = model.ObjectName{Kind: "Deployment", Namespace: "shop", Name: "web"}
	failedHook  = []model.SyncResult{{ObjectName: model.ObjectName{Kind: "Job", Name: "smoke"}, Hook: "PostSync", Failed: true}}
)

func synced() *model.App {
	return &model.App{
		Revision: mine, Deployed: mine, AutoSync: true, Sync: &model.Sync{Revision: mine, Succeeded: true},
		Resources: []model.AppResource{{ObjectName: web, Synced: true}},
	}
}

// verdictAfter returns the reason that an app has once it has stood still for that long, or "".
func verdictAfter(d time.Duration, a *model.App, w Workloads) result.Reason {
	j := New(model.Target{Commit: mine.ID}, judge.Options{Grace: time.Minute, Strict: true})
	for _, now := range []time.Duration{0, d} {
		if j.Observe(Input{Now: now, ExpectedBy: 10 * time.Minute, Workloads: w, Change: model.Change{Op: model.OpList, App: a}}).Read {
			j.Observe(Input{Now: now, ExpectedBy: 10 * time.Minute, Workloads: w, Change: model.Change{Op: model.OpRead, App: a}})
		}
	}
	if v := j.Verdict(); v != nil {
		return v.Reason
	}
	return ""
}

func TestRules(t *testing.T) {
	running := func(a *model.App) {
		a.Deployed, a.Requested, a.Sync = older, true, &model.Sync{Revision: mine, Running: true}
	}
	retrying := func(retries int) func(*model.App) {
		return func(a *model.App) { running(a); a.Sync.Retries, a.Sync.Results = retries, failedHook }
	}
	for name, c := range map[string]struct {
		change      func(*model.App)
		workloads   Workloads
		first, hour result.Reason
	}{
		"synced":                    {change: func(*model.App) {}, first: result.Completed, hour: result.Completed},
		"still at the older commit": {change: func(a *model.App) { a.Revision = older }, hour: result.UpdateNotSynced},
		"a sync is asked for":       {change: func(a *model.App) { a.Requested = true }},
		"a long sync":               {change: running},
		"a hook failed once":        {change: retrying(1), hour: result.HookFailed},
		"a hook failed thrice":      {change: retrying(3), first: result.HookFailed, hour: result.HookFailed},
		"a failed sync is repeated": {change: func(a *model.App) { retrying(5)(a); a.Sync.Running = false }},
		"a sync ended in an error":  {change: func(a *model.App) { a.Sync.Succeeded = false }, first: result.SyncFailed, hour: result.SyncFailed},
		"an older sync failed":      {change: func(a *model.App) { a.Sync = &model.Sync{Revision: older, Results: failedHook} }, first: result.Completed, hour: result.Completed},
		"a self-heal hides the hooks": {
			change: func(a *model.App) { a.Hooks, a.Deployed, a.Sync.Partial = []string{"Job smoke"}, older, true }, first: result.NotProven, hour: result.NotProven,
		},
		"drift":                     {change: func(a *model.App) { a.Resources[0].Synced = false }, hour: result.StillOutOfSync},
		"an error":                  {change: func(a *model.App) { a.Errors = []string{"git is down"} }, hour: result.AppError},
		"an error during a canary":  {change: func(a *model.App) { a.Errors = []string{"git is down"} }, workloads: Workloads{Busy: true}},
		"a workload holds the sync": {change: running, workloads: Workloads{Unfinished: "shop/checkout"}, hour: result.SyncHeldBack},
	} {
		a := synced()
		c.change(a)
		if first, hour := verdictAfter(0, a, c.workloads), verdictAfter(time.Hour, a, c.workloads); first != c.first || hour != c.hour {
			t.Errorf("%s: got %q at first and %q after an hour, want %q and %q", name, first, hour, c.first, c.hour)
		}
	}
}

func TestAPassMustHoldOnAFreshRead(t *testing.T) {
	j, moved := New(model.Target{}, judge.Options{}), synced()
	moved.Requested = true
	if !j.Observe(Input{ExpectedBy: time.Hour, Change: model.Change{Op: model.OpList, App: synced()}}).Read || j.Observe(Input{ExpectedBy: time.Hour, Change: model.Change{Op: model.OpRead, App: moved}}).Done {
		t.Error("the app passed on a state that had gone by")
	}
}

func TestAWorkloadWaitsForThePreSyncHooks(t *testing.T) {
	a, ref := synced(), model.Ref{Kind: model.KindDeployment, Namespace: "shop", Name: "web"}
	if a.Sync = (&model.Sync{Revision: mine, Running: true, Results: []model.SyncResult{{Hook: "PreSync", Applied: true}}}); applied(a, ref) {
		t.Error("it was let go during PreSync")
	}
	if a.Sync.Results = append(a.Sync.Results, model.SyncResult{ObjectName: web, Applied: true}); !applied(a, ref) {
		t.Error("it was not let go once it was applied")
	}
}

func TestASyncThatNeverStartsIsNotCalledSyncing(t *testing.T) {
	a := synced()
	a.Deployed = older
	a.Resources[0].Synced = false
	a.Requested = true
	a.Sync = nil
	v := decide(facts{App: a, commit: mine, now: time.Hour, expectedBy: 10 * time.Minute}).verdict
	if v == nil || v.Reason != result.UpdateNotSynced {
		t.Fatalf("got %+v, want UpdateNotSynced", v)
	}
	if !strings.Contains(v.Message, "has not started") || !strings.Contains(v.Next, "application controller") {
		t.Errorf("got the cause %q and the advice %q", v.Message, v.Next)
	}
}
