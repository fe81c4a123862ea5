package gate

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// FuzzValue gives one text to every flag, and as a workload's name.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		"web", "deployments.apps/web", "shop/sts/db=3, web=4\n7", "weight=20%", "step=2", "1h30m", "1.5", "true", "all,job", "team/shop",
		"app=registry.example.com/web:v1", "app in (a,b)", "ABCDEF0", " , ",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, flag := range flags {
			if o := (&options{}); flag.parse(o, value) == nil {
				checkAccepted(t, flag, o)
			}
		}
		ref, err := plan.ParseName(value)
		if err == nil {
			checkName(t, ref.Name)
			checkRevisionsComeBack(t, ref, len(value))
		}
	})
}

func checkAccepted(t *testing.T, f flag, o *options) {
	t.Helper()
	j := o.Judge
	took := j.Expect.Any() || j.Until != judge.Until{} || j.Deploy || o.ArgoCD.Used() || len(o.Filenames)+len(o.Revisions)+len(o.Checks) > 0
	if f.safeguard && !took {
		t.Errorf("--%s accepts the value, and ignores it", f.name)
	}
	if min(j.Timeout, j.SyncTimeout, j.ProgressDeadline, j.Grace, j.Soak, o.MaxOutage, o.Cluster.RequestTimeout) < 0 ||
		min(j.Until.Step, j.Until.Weight, j.ToRevision, o.LogLines) < 0 ||
		slices.ContainsFunc(o.Revisions, func(r plan.Revision) bool { return r.Number < 1 }) { // 0 would mean any revision
		t.Errorf("--%s accepts a number that is too low: %+v", f.name, o)
	}
	checkName(t, o.Cluster.Overrides.Context.Namespace)
	checkName(t, o.ArgoCD.Commit)
	for _, app := range o.ArgoCD.Apps {
		checkName(t, app.Name)
	}
}

// checkName wants a name that cannot change the URL that it is put into.
func checkName(t *testing.T, name string) {
	t.Helper()
	if url.PathEscape(name) != name || strings.HasPrefix(name, ".") {
		t.Errorf("%q is accepted as a name", name)
	}
}

// checkRevisionsComeBack gives the output revisions to --revision, as a later stage does.
func checkRevisionsComeBack(t *testing.T, ref model.Ref, revision int) {
	t.Helper()
	if ref.Kind == model.KindJob {
		return
	}
	var targets []model.Target
	var passed []result.Rollout
	for i, namespace := range []string{"shop", "staging"} {
		ref.Namespace = namespace
		targets = append(targets, model.Target{Ref: ref})
		passed = append(passed, result.Rollout{Kind: ref.Kind, Namespace: namespace, Name: ref.Name, Reason: result.Completed, Revision: revision + i})
	}
	outputs, o := report.Outputs(result.Of(passed)), &options{}
	revisions := outputs[slices.IndexFunc(outputs, func(o report.Output) bool { return o.Name == "revisions" })].Value
	err := addRevisions(o, revisions)
	if err == nil {
		err = plan.AssignRevisions(targets, o.Revisions)
	}
	if err != nil || targets[0].Revision != revision || targets[1].Revision != revision+1 {
		t.Errorf("%s gave %+v, %v", revisions, targets, err)
	}
}
