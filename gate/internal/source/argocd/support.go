package argocd

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

var (
	// Before rendersEverySource, the API renders only an app's first source.
	rendersEverySource = version.MajorMinor(2, 11)
	// Before findsCommitInEverySource, it looks for a commit only in the repository of the first.
	findsCommitInEverySource = version.MajorMinor(2, 12)
)

// checkSupported refuses an app of which Argo CD cannot tell the gate enough.
func (a *App) checkSupported(ctx context.Context, spec appSpec) error {
	name := a.Ref.AppName()
	if spec.SourceHydrator != nil && a.wanted != "" {
		return result.Problemf(result.UnsupportedApp,
			"the app %s has a sourceHydrator, and the gate cannot follow a commit through hydration; "+
				"give --image in place of --git-revision", name)
	}
	if len(spec.Sources) == 0 {
		return nil
	}
	var answer struct{ Version string }
	if err := a.client.getAtStart(ctx, request{app: a.Ref, endpoint: "api/version"}, &answer, nil); err != nil {
		return err
	}
	running, err := version.ParseGeneric(answer.Version)
	inOtherRepository := func(s appSource) bool { return s.isGit() && !sameRepository(s.RepoURL, spec.Sources[0].RepoURL) }
	switch {
	case err != nil:
		return result.Problemf(result.UnsupportedApp,
			"the app %s has several sources, which needs Argo CD %s, and the server gives its version as %q",
			name, rendersEverySource, answer.Version)
	case running.LessThan(rendersEverySource):
		return result.Problemf(result.UnsupportedApp,
			"the app %s has several sources, and Argo CD %s renders only the first; that needs %s or later",
			name, running, rendersEverySource)
	case running.LessThan(findsCommitInEverySource) && a.wanted != "" && slices.ContainsFunc(spec.Sources, inOtherRepository):
		return result.Problemf(result.UnsupportedApp,
			"Argo CD %s looks for a commit only in the first source of the app %s; "+
				"upgrade to %s, or give --image in place of --git-revision",
			running, name, findsCommitInEverySource)
	}
	return nil
}

// checkHydrated refuses an app with a sourceHydrator that syncs a workload which its rendering lacks.
// Argo CD may render the dry source, which can be ahead of the hydrated one that it syncs.
func (a *App) checkHydrated(live *application) error {
	if live.Spec.SourceHydrator == nil || a.Broken() {
		return nil
	}
	for _, r := range live.Status.Resources {
		plan, known := a.client.plans[model.Kind(r.Kind)]
		isWorkload := known && plan.Resource.Group == r.Group && !r.Hook && !r.RequiresPruning
		if isWorkload && !a.renders(r.objectKey) {
			return result.Problemf(result.UnsupportedApp,
				"the app %s has a sourceHydrator, and syncs %s, which Argo CD does not render for it", a.Ref.AppName(), r.name())
		}
	}
	return nil
}
