package argocd

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var webRef = model.Ref{Kind: model.KindDeployment, Namespace: "shop", Name: "web"}

// parentThat returns a parent app that has seen the commit and not synced it, after the change.
func parentThat(change func(*model.App)) model.AppOwner {
	a := &model.App{
		Revision: mine, Deployed: older, AutoSync: true,
		Resources: []model.AppResource{{ObjectName: model.ObjectName{Kind: "Application", Name: "shop"}}},
	}
	change(a)
	return model.AppOwner{Kind: model.KindApplication, Name: "root", Parent: a}
}

func TestOwners(t *testing.T) {
	set := model.AppOwner{Kind: model.KindApplicationSet, Name: "all", MayAct: true}
	behind := parentThat(func(*model.App) {})
	alreadyGiven := behind
	alreadyGiven.SpecMatches = true
	for name, c := range map[string]struct {
		owner       model.AppOwner
		in          Input
		app         *model.App
		lenient     bool
		first, hour result.Reason
	}{
		"a parent that has applied it": {
			owner: parentThat(func(a *model.App) { a.Resources[0].Synced = true }), first: result.Completed, hour: result.Completed,
		},
		"a parent that has not":                 {owner: behind, hour: result.UpdateNotSynced},
		"a parent that differs in other fields": {owner: alreadyGiven, first: result.Completed, hour: result.Completed},
		"a parent that is in sync with an earlier commit": {
			owner: parentThat(func(a *model.App) { a.Revision, a.Resources[0].Synced = older, true }), hour: result.UpdateNotSynced,
		},
		"a parent that is busy with an earlier wave": {
			owner: parentThat(func(a *model.App) { a.Requested, a.Sync = true, &model.Sync{Revision: mine, Running: true} }),
		},
		"a parent whose sync has failed": {
			owner: parentThat(func(a *model.App) { a.Sync = &model.Sync{Revision: mine} }),
			first: result.SyncFailed, hour: result.SyncFailed,
		},
		"a failure under the old spec": {owner: behind, app: &model.App{RenderError: "no such path"}, hour: result.UpdateNotSynced},

		"an unseen owner, and a commit that changes something": {owner: set, first: result.Completed, hour: result.Completed},
		"an unseen owner, and one that does not":               {owner: set, in: Input{RunUntouched: true}, hour: result.NotProven},
		"the same without --strict": {
			owner: set, in: Input{RunUntouched: true}, lenient: true, first: result.Completed, hour: result.Completed,
		},
		"the same with an image that has come": {
			owner: set, in: Input{RunUntouched: true, NamesImage: true}, first: result.Completed, hour: result.Completed,
		},
	} {
		j := New(model.Target{Commit: mine.ID}, judge.Options{Grace: time.Minute, Strict: !c.lenient})
		if c.app == nil {
			c.app = synced()
		}
		look := func(now time.Duration) result.Reason {
			in := c.in
			in.Now, in.ExpectedBy = now, 10*time.Minute
			for _, op := range []model.Op{model.OpList, model.OpRead} {
				in.Change = model.Change{Op: op, App: c.app, Owners: []model.AppOwner{c.owner}}
				j.Observe(in)
			}
			if j.Verdict() == nil {
				return ""
			}
			return j.Verdict().Reason
		}
		first := look(0)
		if letGo := j.Awaited(webRef) == ""; letGo != (c.first == result.Completed) {
			t.Errorf("%s: the workload is let go: %t", name, letGo)
		}
		if hour := look(time.Hour); first != c.first || hour != c.hour {
			t.Errorf("%s: got %q and then %q, want %q and %q", name, first, hour, c.first, c.hour)
		}
	}
}

func TestAReplacedWorkloadWaitsForItsTurn(t *testing.T) {
	a := synced()
	settings := model.SyncResult{ObjectName: model.ObjectName{Kind: "ConfigMap", Name: "settings"}, Applied: true}
	a.Requested, a.Sync = true, &model.Sync{Revision: mine, Running: true, Results: []model.SyncResult{settings}}
	if !applied(a, webRef) {
		t.Error("a workload that the sync leaves as it is was held back")
	}
	a.Resources[0].Replaced = true
	if applied(a, webRef) {
		t.Error("it was let go before the sync replaced it")
	}
	a.Sync.Results = append(a.Sync.Results, model.SyncResult{ObjectName: web, Applied: true})
	if !applied(a, webRef) {
		t.Error("it was held back after the sync replaced it")
	}
}

func TestAReplacedWorkloadWaitsForTheRetry(t *testing.T) {
	refused := model.SyncResult{ObjectName: model.ObjectName{Kind: "ConfigMap", Name: "settings"}, Failed: true}
	written := model.SyncResult{ObjectName: web, Applied: true}
	for name, c := range map[string]struct {
		results        []model.SyncResult
		replaced, want bool
	}{
		"another object failed":  {results: []model.SyncResult{written, refused}, replaced: true},
		"it is not replaced":     {results: []model.SyncResult{written, refused}, want: true},
		"it has failed itself":   {results: []model.SyncResult{{ObjectName: web, Applied: true, Failed: true}}, replaced: true, want: true},
		"the retry has begun":    {replaced: true},
		"the retry has replaced": {results: []model.SyncResult{written}, replaced: true, want: true},
	} {
		a := synced()
		a.Sync, a.Resources[0].Replaced = &model.Sync{Revision: mine, Running: true, Retries: 1, Results: c.results}, c.replaced
		if got := applied(a, webRef); got != c.want {
			t.Errorf("%s: applied is %t", name, got)
		}
	}
}

func TestASyncWithAnotherSpecAppliesNothing(t *testing.T) {
	a := synced()
	a.Resources[0].Synced, a.Sync.Results = false, []model.SyncResult{{ObjectName: web, Applied: true}}
	a.Sync.Revision.OtherSpec, a.Deployed.OtherSpec = true, true
	if applied(new(commitOrder).relate(a), webRef) {
		t.Error("the workload was let go")
	}
	if got := verdictAfter(2*time.Minute, a, Workloads{}); got != "" {
		t.Errorf("got %s while the sync of the new spec is still to come", got)
	}
}

func TestSecretsNeedTheOrderOfCommits(t *testing.T) {
	for name, c := range map[string]struct {
		facts      model.Comparison
		hasSecrets bool
		want       result.Reason
	}{
		"no Secret":             {want: result.Completed},
		"a Secret":              {hasSecrets: true, want: result.NotProven},
		"a Secret, and a date":  {hasSecrets: true, facts: model.Comparison{Authored: time.Now()}, want: result.NotProven},
		"a Secret, and a proof": {hasSecrets: true, facts: model.Comparison{Descendant: true}, want: result.Completed},
	} {
		a, other := synced(), model.Commit{ID: "ccccccc", Comparison: &c.facts}
		a.HasSecrets, a.Revision, a.Deployed, a.Sync.Revision = c.hasSecrets, other, other, other
		if got := verdictAfter(0, a, Workloads{}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
