package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// patience bounds every wait. It is generous because the machine is shared.
const patience = 90 * time.Second

func (s *scenario) eventually(what string, done func() bool) {
	s.Helper()
	for limit := time.Now().Add(max(patience, s.Timeout)); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(limit) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

type condition = func(*cluster.Object) bool

func (s *scenario) await(conditions ...condition) *cluster.Object {
	s.Helper()
	return s.awaitNamed(checkout, conditions...)
}

func (s *scenario) awaitNamed(name string, conditions ...condition) *cluster.Object {
	s.Helper()
	return s.awaitKind(cluster.Rollout, name, conditions...)
}

func (s *scenario) awaitKind(kind cluster.Kind, name string, conditions ...condition) *cluster.Object {
	s.Helper()
	object, err := s.WaitFor(kind, name, func(o *cluster.Object) bool {
		return !slices.ContainsFunc(conditions, func(holds condition) bool { return !holds(o) })
	})
	s.must(err)
	return object
}

func has(path, want string) condition {
	return func(o *cluster.Object) bool { return cluster.Field(o, strings.Split(path, ".")...) == want }
}

func mentions(path, want string) condition {
	return func(o *cluster.Object) bool {
		return strings.Contains(cluster.Field(o, strings.Split(path, ".")...), want)
	}
}

func revision(n int) condition {
	return func(o *cluster.Object) bool {
		return o.GetAnnotations()["rollout.argoproj.io/revision"] == fmt.Sprint(n)
	}
}

// stableAt holds once that revision is promoted and healthy.
func stableAt(n int) condition {
	return func(o *cluster.Object) bool {
		hash := cluster.Field(o, "status", "currentPodHash")
		return revision(n)(o) && cluster.Healthy(o) && has("status.stableRS", hash)(o)
	}
}

// awaitCompletion waits for a revision to be stable, and for the controller's
// event about that, which can trail by seconds on a busy machine.
func (s *scenario) awaitCompletion(n int) {
	s.Helper()
	s.await(stableAt(n))
	s.awaitKind(cluster.Event, "", mentions("message", fmt.Sprintf("completed update to revision %d ", n)))
}

func paused(o *cluster.Object) bool {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "pauseConditions")
	return len(conditions) > 0
}

func aborted(o *cluster.Object) bool { return cluster.Field(o, "status", "abortedAt") != "" }

// measuring holds for an AnalysisRun that has begun a measurement.
func measuring(o *cluster.Object) bool {
	return has("status.phase", "Running")(o) && mentions("status.metricResults", "measurements")(o)
}
