package scenarios

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// The real node does not measure storage, so these run on the simulated one.
func TestEvictions(t *testing.T) {
	t.Parallel()
	const limit = `EmptyDir volume "cache" exceeds the limit`
	for _, kind := range []cluster.Kind{deployment, statefulSet} {
		b := builtin{kind: kind, replicas: "2"}
		on(t, "soak-evicted-"+strings.ToLower(string(kind)), func(s *scenario) {
			g := s.watchUpdate(s.install(b).at("v2"), "--strict", "--soak", "60s", "--grace", "5s").await("soaking for")
			pods, err := s.List(cluster.Pod, "")
			s.must(err)
			for _, pod := range pods {
				if mentions("spec.containers", ":v2")(pod) {
					s.behave(pod, "fills-1ms")
				}
			}
			g.ends(failed, "SoakFailed", "2 pods have crashed", limit, "sizeLimit")
		}, v110)
	}
	on(t, "soak-evicted-once", func(s *scenario) {
		a := s.deploy(app{replicas: "1"})
		g := s.release(a.at("v2"), "--strict", "--soak", "8s", "--grace", "3s").await("soaking for")
		s.behave(s.currentPods()[0], "fills-1ms")
		g.ends(passed, "Completed", "1 pod crashed once", limit)
	}, v110)
	on(t, "evicted-before-available", func(s *scenario) {
		b := s.install(builtin{kind: deployment, spec: "minReadySeconds: 5"})
		s.watchUpdate(b.at("fills-2s"), "--strict").ends(failed, "CrashLoop", limit)
	}, v110)
}
