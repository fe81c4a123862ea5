package node

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The last line of a container's log. Those of a container that ended follow 40
// numbered lines: "log line 1" and so on.
const (
	runningLine   = "listening on :8080"
	PanicLine     = "panic: cannot reach the database"
	oomLine       = "loading the catalogue into memory"
	jobPassedLine = "PASS: all checks succeeded"
	JobFailedLine = "FAIL: checkout returned 500, want 200"
)

const numberedLines = 40

// logHandler serves the kubelet endpoint behind the API server's pods/log.
func (n *Node) logHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		// Not from the cache, which may be behind what the reader has seen.
		obj, err := n.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		query := r.URL.Query()
		state, err := loggedRun(obj, r.PathValue("container"), query.Get("previous") == "true")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		lines := logLines(obj, state)
		if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil && tail >= 0 {
			lines = lines[max(0, len(lines)-tail):]
		}
		var text string
		if len(lines) > 0 {
			text = strings.Join(lines, "\n") + "\n"
		}
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, text) // the reader may have left
	})
	return mux
}

// loggedRun picks the run whose log a kubelet would serve.
func loggedRun(obj *corev1.Pod, name string, previous bool) (corev1.ContainerState, error) {
	var none corev1.ContainerState
	for _, status := range slices.Concat(obj.Status.InitContainerStatuses, obj.Status.ContainerStatuses) {
		switch {
		case status.Name != name:
			continue
		case !previous && status.State.Waiting == nil:
			return status.State, nil
		case status.LastTerminationState.Terminated != nil:
			return status.LastTerminationState, nil
		case previous:
			return none, fmt.Errorf("previous terminated container %q in pod %q not found", name, obj.Name)
		}
		reason := status.State.Waiting.Reason
		switch reason {
		case errImagePull:
			reason = "image can't be pulled"
		case imagePullBackOff:
			reason = "trying and failing to pull image"
		}
		return none, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, obj.Name, reason)
	}
	return none, fmt.Errorf("container %q in pod %q is not available", name, obj.Name)
}

func logLines(obj *corev1.Pod, run corev1.ContainerState) []string {
	last := runningLine
	if end := run.Terminated; end != nil {
		switch (exit{end.ExitCode, end.Reason}) {
		case startError:
			return nil
		case completed:
			last = jobPassedLine
		case oomKilled:
			last = oomLine
		case crashed:
			last = PanicLine
			if obj.Spec.RestartPolicy != corev1.RestartPolicyAlways {
				last = JobFailedLine
			}
		}
	}
	var lines []string
	if run.Terminated != nil {
		for i := range numberedLines {
			lines = append(lines, fmt.Sprintf("log line %d", i+1))
		}
	}
	if extra := obj.Annotations[LogAnnotation]; extra != "" {
		lines = append(lines, strings.Split(strings.TrimSuffix(extra, "\n"), "\n")...)
	}
	return append(lines, last)
}
