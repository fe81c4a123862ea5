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
	automated := live.Spec.SyncPolicy.Automated
	s := &model.App{
		Errors: errorConditions(live), Requested: live.Operation != nil, Hooks: a.expected.hooks, Committed: a.date,
		AutoSync: automated != nil && (automated.Enabled == nil || *automated.Enabled),
	}
	for _, r := range live.Status.Resources {
		if !r.Hook && (r.Status != "" || r.RequiresPruning) {
			s.Resources = append(s.Resources, model.AppResource{ObjectName: r.name(), Synced: r.Status == "Synced", Leftover: r.RequiresPruning})
		}
	}
	for _, past := range live.Status.History {
		if a.commit != "" && sameCommit(past.of(a.tracking[0]), a.commit) {
			s.InHistory = true
		}
	}
	var headErr, syncErr, pastErr, windowErr error
	if status := live.Status.Sync.Status; status == "Synced" || status == "OutOfSync" {
		s.Revision, headErr = a.describe(ctx, live, live.Status.Sync.revisions)
	}
	s.Sync, syncErr = a.lastSync(ctx, live, objects)
	if history := live.Status.History; len(history) > 0 {
		s.Deployed, pastErr = a.describe(ctx, live, history[len(history)-1])
	}
	if !s.Requested && slices.ContainsFunc(s.Resources, func(r model.AppResource) bool { return !r.Synced && !r.Leftover }) {
		s.Window, windowErr = a.closedWindow(ctx)
	}
	return s, cmp.Or(headErr, syncErr, pastErr, windowErr)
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
	revision := asked.revisions
	if result := state.SyncResult; result != nil {
		if result.of(0) != "" {
			revision = result.revisions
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
			sync.Results = append(sync.Results, one)
		}
	}
	sync.Revision, err = a.describe(ctx, live, revision)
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
