package argocd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
	"github.com/OWNER/rollout-gate/gate/internal/source/logtail"
)

// Logs reads the tail of each log.
func (s *Source) Logs(about model.Ref, refs []model.LogRef) {
	p := s.pollerOf(about)
	s.AnswerLogs(about, refs, func(ref model.LogRef) model.Log {
		lines, err := p.app.tail(s.Context(), ref, s.logLines)
		kept, wasKept := p.hookLogs.Load(ref)
		switch {
		case len(lines) == 0 && wasKept:
			return model.Log{Lines: kept.([]string)}
		case err != nil:
			return model.Log{Lines: lines, Missing: err.Error()}
		case len(lines) == 0:
			return model.Log{Missing: "it is empty, or its pod is gone"}
		}
		return model.Log{Lines: lines}
	})
}

func (a *App) tail(ctx context.Context, ref model.LogRef, count int) ([]string, error) {
	if ref.Container == "" {
		if err := a.findFailedContainer(ctx, &ref); err != nil {
			return nil, err
		}
	}
	answered := func(err error) bool { return feed.Silence(err) == 0 }
	return logtail.Read(ctx, ref, func(run model.LogRef) ([]string, error) { return a.readLog(ctx, run, count) }, answered)
}

func (a *App) readLog(ctx context.Context, ref model.LogRef, count int) (lines []string, err error) {
	query := url.Values{
		"namespace": {ref.Namespace}, "podName": {ref.Pod}, "container": {ref.Container},
		"previous": {strconv.FormatBool(ref.Previous)}, "tailLines": {strconv.Itoa(count)},
	}
	err = a.client.stream(ctx, request{app: a.Ref, path: "logs", query: query}, func(in *json.Decoder) error {
		for {
			var entry struct {
				Result struct {
					Content, PodName string
					Last             bool
				}
				Error *struct{ Message string }
			}
			switch err := in.Decode(&entry); {
			case errors.Is(err, io.EOF), entry.Result.Last:
				return nil
			case err != nil:
				return err
			case entry.Error != nil:
				return logRefusal(entry.Error.Message)
			case entry.Result.PodName == "": // how Argo CD passes on a refusal by Kubernetes
				return logRefusal(entry.Result.Content)
			}
			lines = logtail.Append(lines, entry.Result.Content, count)
		}
	})
	return lines, err
}

func logRefusal(message string) error {
	return errors.New(cmp.Or(tidy(message), "the answer is not a log"))
}

// findFailedContainer points ref at the container that made a Job or a pod fail.
func (a *App) findFailedContainer(ctx context.Context, ref *model.LogRef) error {
	var objects tree
	if err := a.client.get(ctx, request{app: a.Ref, path: "resource-tree"}, &objects); err != nil {
		return err
	}
	owner := objectKey{access.Jobs.Group, access.Jobs.Kind, ref.Namespace, ref.Job}
	if ref.Job == "" {
		owner = objectKey{"", "Pod", ref.Namespace, ref.Pod}
	}
	for _, n := range objects.podsOf(owner) {
		containers, err := a.containers(ctx, n)
		if err != nil {
			return err
		}
		for _, c := range containers {
			if c.State.Terminated.ExitCode != 0 {
				ref.Pod, ref.Container = n.Name, c.Name
				return nil
			}
		}
	}
	return errors.New("no failed pod of it is left")
}

type containerStatus struct {
	Name  string
	State struct {
		Terminated struct{ ExitCode int }
		Waiting    struct{ Reason, Message string }
	}
}

// containers reads the state of a pod's containers. A pod that is gone has none.
func (a *App) containers(ctx context.Context, n node) ([]containerStatus, error) {
	raw, err := a.object(ctx, n.objectKey, n.Version)
	if raw == nil {
		return nil, err
	}
	var pod struct {
		Status struct{ InitContainerStatuses, ContainerStatuses []containerStatus }
	}
	err = json.Unmarshal(raw, &pod)
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), err
}

// keepHookLogs reads the log of each hook that has just failed, since Argo CD deletes the hook when it tries again.
func (p *poller) keepHookLogs(ctx context.Context, state *model.App) {
	if state.Sync == nil || !state.Sync.Running || p.source.logLines == 0 {
		return
	}
	var all sync.WaitGroup
	for _, r := range state.Sync.Results {
		if ref := r.Log(); ref != nil && r.Failed {
			all.Go(func() {
				if lines, err := p.app.tail(ctx, *ref, p.source.logLines); err == nil && len(lines) > 0 {
					p.hookLogs.Store(*ref, lines)
				}
			})
		}
	}
	all.Wait()
}
