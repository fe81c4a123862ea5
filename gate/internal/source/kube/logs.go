package kube

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/source/logtail"
)

const maxLogBytes = 4 << 20

// Logs reads the tail of each log, within evidenceTime.
func (s *Source) Logs(workload model.Ref, refs []model.LogRef) {
	s.workers.Go(func() {
		ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
		defer cancel()
		logs := make([]model.Log, len(refs))
		var all sync.WaitGroup
		for i, ref := range refs {
			all.Go(func() {
				lines, err := s.tail(ctx, ref)
				switch logs[i].Lines = lines; {
				case errors.Is(err, context.DeadlineExceeded):
					logs[i].Missing = "it did not come within " + evidenceTime.String()
				case err != nil:
					logs[i].Missing = s.client.describe(err)
				case len(lines) == 0:
					logs[i].Missing = "it is empty"
				}
			})
		}
		all.Wait()
		s.emit(model.Change{Op: model.OpLogs, Target: workload, Logs: logs})
	})
}

func (s *Source) tail(ctx context.Context, ref model.LogRef) ([]string, error) {
	if ref.Job != "" {
		if err := s.client.findJobPod(ctx, &ref); err != nil {
			return nil, err
		}
	}
	return logtail.Read(ctx, ref, func(run model.LogRef) ([]string, error) { return s.readLog(ctx, run) }, apierrors.IsBadRequest)
}

func (s *Source) readLog(ctx context.Context, ref model.LogRef) ([]string, error) {
	var lines []string
	err := s.client.do(ctx, request{
		method: http.MethodGet, path: resourcePath(access.Pods, ref.Namespace, ref.Pod, "log"), accept: "*/*,",
		query: url.Values{"container": {ref.Container}, "previous": {strconv.FormatBool(ref.Previous)}, "tailLines": {strconv.Itoa(s.logLines)}},
	}, func(body *answer) error {
		in := bufio.NewScanner(io.LimitReader(body, maxLogBytes))
		in.Buffer(nil, maxLogBytes+1)
		for in.Scan() {
			lines = logtail.Append(lines, in.Text(), s.logLines)
		}
		return in.Err()
	})
	return lines, err
}

// findJobPod points ref at the container that made the Job fail.
func (c *Client) findJobPod(ctx context.Context, ref *model.LogRef) error {
	type status struct {
		Name  string
		State struct{ Terminated struct{ ExitCode int } }
	}
	var pods struct {
		Items []struct {
			Metadata struct {
				Name              string
				CreationTimestamp time.Time
			}
			Status struct{ InitContainerStatuses, ContainerStatuses []status }
		}
	}
	if err := c.call(ctx, query{resource: access.Pods, namespace: ref.Namespace, selector: access.Selector{Labels: "job-name=" + ref.Job}}.request(), &pods); err != nil {
		return err
	}
	var newest time.Time
	for _, pod := range pods.Items {
		statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
		failed := slices.IndexFunc(statuses, func(s status) bool { return s.State.Terminated.ExitCode != 0 })
		if failed >= 0 && !pod.Metadata.CreationTimestamp.Before(newest) {
			ref.Pod, ref.Container, newest = pod.Metadata.Name, statuses[failed].Name, pod.Metadata.CreationTimestamp
		}
	}
	if ref.Pod == "" {
		return errors.New("the Job has no failed pod left")
	}
	return nil
}
