package scenarios

import (
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestStatefulSetBehindAnOldPod(t *testing.T) {
	t.Parallel()
	on(t, "old-pod-is-stuck", func(s *scenario) {
		b := builtin{kind: statefulSet}
		s.apply(b.at("missing").yaml())
		s.awaitKind(cluster.Pod, "worker-0", mentions("status.containerStatuses", "Pull"))
		s.update(b.at("v2"), "--grace", "2s").ends(stalled, "PodStuck", "kubectl delete pod worker-0")

		g := s.update(b.at("v2")).named("deleted-in-time").await("worker-0")
		s.must(s.Delete(cluster.Pod, "worker-0"))
		g.ends(passed, "Completed")
	}, v110)
	on(t, "old-pod-is-only-slow", func(s *scenario) {
		b := builtin{kind: statefulSet}
		s.apply(b.at("slow-10s").yaml())
		s.awaitKind(cluster.Pod, "worker-0", mentions("status.containerStatuses", "ContainerCreating"))
		s.update(b.at("v2"), "--grace", "1s").keepsWaiting(3*time.Second).ends(passed, "Completed")
	}, v110)
}
