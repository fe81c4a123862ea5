package argocd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// errorConditions leaves out SyncError, which only repeats the last sync, whatever commit that was for.
func errorConditions(live *application) []string {
	var found []string
	for _, c := range live.Status.Conditions {
		if strings.HasSuffix(c.Type, "Error") && c.Type != "SyncError" {
			found = append(found, c.Type+": "+tidy(c.Message))
		}
	}
	return found
}

// state turns an Application into the model's App.
func (a *App) state(ctx context.Context, live *application, objects tree) (*model.App, error) {
	if a.renderError != "" {
		return &model.App{RenderError: a.renderError}, nil
	}
	s := &model.App{
		Errors: errorConditions(live), Requested: live.Operation != nil, Hooks: a.expected.hooks, AutoSync: live.Spec.syncsByItself(),
		Committed: cmp.Or(a.date, a.owner.committed()), ByOwner: a.wanted != "" && a.commit == "",
		InHistory: a.placeInHistory(live) >= 0, HasSecrets: a.expected.hasSecrets, Resources: a.resources(live),
	}
	// The values of Secrets cannot be compared, but a sync shows that something has changed.
	secretsMayHaveChanged := s.HasSecrets && s.InHistory
	s.Untouched = a.wanted != "" && a.changes.none() && !a.specChanged && !secretsMayHaveChanged
	var headErr, syncErr, pastErr, windowErr error
	if live.isCompared() {
		s.Revision, headErr = a.describe(ctx, live, live.Status.Sync.revisions)
	}
	s.Sync, syncErr = a.lastSync(ctx, live, objects)
	if history := live.Status.History; len(history) > 0 {
		last := history[len(history)-1]
		s.Deployed, pastErr = a.describe(ctx, live, last.revisions)
		s.Deployed.OtherSpec = a.hasOtherSpec(last.sourceList)
	}
	if !s.Requested && slices.ContainsFunc(s.Resources, func(r model.AppResource) bool { return !r.Synced && !r.Leftover }) {
		s.Window, windowErr = a.closedWindow(ctx)
	}
	return s, cmp.Or(headErr, syncErr, pastErr, windowErr)
}

func (a *App) resources(live *application) []model.AppResource {
	replacesAll := slices.Contains(live.Spec.SyncPolicy.SyncOptions, replaceOption) ||
		(live.Operation != nil && slices.Contains(live.Operation.Sync.SyncOptions, replaceOption))
	var resources []model.AppResource
	for _, r := range live.Status.Resources {
		isManaged := !r.Hook && (r.Status != "" || r.RequiresPruning)
		if isManaged && (a.only == nil || r.name() == *a.only) {
			resources = append(resources, model.AppResource{
				ObjectName: r.name(), Synced: r.Status == "Synced", Leftover: r.RequiresPruning,
				Replaced: replacesAll || a.expected.replaced[r.name()],
			})
		}
	}
	return resources
}

// hasOtherSpec reports whether a sync was made with other sources than the app has now, such as other Helm values.
func (a *App) hasOtherSpec(synced sourceList) bool {
	if len(synced.sources()) == 0 || a.spec.SourceHydrator != nil {
		return false
	}
	// Where the revisions themselves are compared, it does not matter how the spec names them.
	compared := a.tracking
	if a.commit == "" {
		for i := range synced.sources() {
			compared = append(compared, i)
		}
	}
	return synced.describe(compared) != a.spec.describe(compared)
}

func (a *App) lastSync(ctx context.Context, live *application, objects tree) (sync *model.Sync, err error) {
	state := live.Status.OperationState
	if state == nil || state.Operation.Sync.DryRun {
		return nil, nil
	}
	asked := state.Operation.Sync
	sync = &model.Sync{
		Running: state.Phase == "Running" || state.Phase == "Terminating", Succeeded: state.Phase == "Succeeded",
		Partial: len(asked.Resources) > 0 || asked.SyncStrategy.Apply != nil, Retries: state.RetryCount, Message: tidy(state.Message),
	}
	revision, sources := asked.revisions, asked.sourceList
	if result := state.SyncResult; result != nil {
		if result.of(0) != "" {
			revision, sources = result.revisions, result.sourceList
		}
		for _, r := range result.Resources {
			one := model.SyncResult{ObjectName: r.name(), Applied: r.Status == "Synced", Failed: r.Status == "SyncFailed" || r.HookPhase == "Failed" || r.HookPhase == "Error"}
			if r.HookType != "" {
				one.Hook = cmp.Or(r.SyncPhase, r.HookType)
			}
			if one.Failed {
				one.Message = tidy(r.Message)
			}
			if pods := objects.podsOf(r.objectKey); one.Hook != "" && r.HookPhase == "Running" && len(pods) > 0 && pods[0].cannotStart() {
				if one.CannotStart, err = a.whyWaiting(ctx, pods[0]); err != nil {
					return nil, err
				}
			}
			if a.only == nil || one.ObjectName == *a.only || one.Failed {
				sync.Results = append(sync.Results, one)
			}
		}
	}
	sync.Revision, err = a.describe(ctx, live, revision)
	sync.Revision.OtherSpec = a.hasOtherSpec(sources)
	return sync, err
}

// whyWaiting returns the kubelet's words about the first container of a pod that it cannot start.
func (a *App) whyWaiting(ctx context.Context, pod node) (string, error) {
	containers, err := a.containers(ctx, pod)
	for _, c := range containers {
		if waiting := c.State.Waiting; waiting.Message != "" {
			return waiting.Reason + ": " + tidy(waiting.Message), nil
		}
	}
	return "", err
}

// closedWindow says how the project's sync windows forbid an automated sync now, or
// returns "". The answer's canSync is no use: it is about manual syncs.
func (a *App) closedWindow(ctx context.Context) (string, error) {
	type window struct{ Kind, Schedule, Duration string }
	var answer struct{ ActiveWindows, AssignedWindows []window }
	if err := a.client.get(ctx, request{app: a.Ref, path: "syncwindows"}, &answer); err != nil {
		return "", err
	}
	var open, closed *window
	for _, w := range answer.AssignedWindows {
		switch active := slices.Contains(answer.ActiveWindows, w); {
		case w.Kind == "deny" && active:
			return fmt.Sprintf("a deny window is active (%s, for %s)", w.Schedule, w.Duration), nil
		case w.Kind == "allow" && active:
			open = &w
		case w.Kind == "allow":
			closed = &w
		}
	}
	if open == nil && closed != nil {
		return fmt.Sprintf("its allow window is closed (%s, for %s)", closed.Schedule, closed.Duration), nil
	}
	return "", nil
}
