//go:build real

package scenarios

import (
	"testing"
	"time"
)

func TestRealSoak(t *testing.T) {
	t.Parallel()
	onRealNode(t, "soak-passes", func(s *scenario) {
		a := s.deploy(s.pushed(app{replicas: "1", container: probed}))
		g := s.release(a.at("v2"), "--strict", "--soak", "15s")
		began := time.Now()
		g.ends(passed, "Completed", "stayed available for 15s")
		s.check(g.exitedAt.Sub(began) >= 15*time.Second, "it passed after %s", g.exitedAt.Sub(began))
	})
	onRealNode(t, "soak-fails", func(s *scenario) {
		a := s.deploy(s.pushed(app{replicas: "1", strategy: canary(half)}))
		bad := a.at("v2")
		bad.container = shell("echo out of connections; sleep 12; exit 1")
		s.deploying(s.applying(bad.yaml()), checkout, "--strict", "--soak", "90s", "--on-failure", "rollback").start().
			ends(failed, "SoakFailed", "crashed 2 times", "out of connections", "checkout:v1) is stable again").did("rollback")
		s.await(stableAt(3), mentions("spec.template", a.image()))
	})
}
