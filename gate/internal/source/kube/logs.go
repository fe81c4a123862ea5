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
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/source/logtail"
)

const maxLogBytes = 4 << 20

// Logs reads the tail of each log, within evidenceTime.
func (s *Source) Logs(workload model.Ref, refs []model.LogRef) {
	s.AnswerLogs(workload, refs, func(ref model.LogRef) model.Log {
		ctx, cancel := context.WithTimeout(s.ctx, evidenceTime)
		defer cancel()
		lines, err := s.tail(ctx, ref)
		log := model.Log{Lines: lines}
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			log.Missing = "it did not come within " + evidenceTime.String()
		case err != nil:
			log.Missing = s.client.describe(err)
		case len(lines) == 0:
			log.Missing = "it is empty"
		}
		return log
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
