//go:build real

package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

// awaitRestart returns once a container is up and Ready again after that many restarts.
func (s *scenario) awaitRestart(n int) {
	s.Helper()
	s.awaitKind(cluster.Pod, "", mentions("status.containerStatuses", fmt.Sprint("restartCount:", n)), mentions("status.containerStatuses", "ready:true"))
}

// A container with no probe is Ready whenever it is up, so the Rollout looks well between two crashes.
func TestRealCrashesBetweenLooks(t *testing.T) {
	t.Parallel()
	onRealNode(t, "crash-loop-reads-healthy", func(s *scenario) {
		a := s.next(app{container: crashAfter(8)})
		s.apply(a.yaml())
		s.awaitRestart(3)
		s.await(stableAt(2))
		s.gate(checkout, "--image", a.image(), "--grace", "12s").ends(failed, "CrashLoop", lastWords)
	})
	onRealNode(t, "crash-loop-at-a-pause", func(s *scenario) {
		a := s.next(app{container: crashAfter(8), strategy: canary(half, manualPause)})
		s.apply(a.yaml())
		prepare := func(situation string, flags ...string) *gate {
			return s.prepare(append([]string{checkout, "--image", a.image(), "--grace", "12s"}, flags...)...).named(situation)
		}
		until, promote, late := prepare("until", "--until", "weight=50"), prepare("promote", promoting...), prepare("pods-listed-late", promoting...)
		listPods := late.hold(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pods") })
		s.await(paused)
		s.awaitRestart(2)
		for _, g := range []*gate{until, promote, late} {
			g.start()
		}
		time.AfterFunc(3*time.Second, listPods)
		for _, g := range []*gate{until, promote, late} {
			g.ends(failed, "CrashLoop", lastWords).acted(0)
		}
	})
	onRealNode(t, "crashes-twice-then-stays-up", func(s *scenario) {
		a := s.next(app{
			strategy: canary(half, manualPause), pod: "volumes: [{name: conf, emptyDir: {}}]",
			container: mountsConf + ", " + shell("echo >>/etc/app/runs; [ $(wc -l </etc/app/runs) -gt 2 ] && "+registry.Serve),
		})
		s.apply(a.yaml())
		g := s.prepare(checkout, "--image", a.image(), "--grace", "12s", "--on-pause", "promote")
		s.awaitRestart(2)
		// The kubelet may report the restart seconds later, so the time is the container's own.
		var pod corev1.Pod
		s.must(runtime.DefaultUnstructuredConverter.FromUnstructured(s.currentPods()[0].Object, &pod))
		up := pod.Status.ContainerStatuses[0].State.Running.StartedAt.Time
		patches := g.start().ends(passed, "Completed").did("promote").patches()
		s.check(patches[0].Time.Sub(up) > 10*time.Second, "it promoted %s after the restart", patches[0].Time.Sub(up))
	})
}
