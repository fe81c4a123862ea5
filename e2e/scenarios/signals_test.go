package scenarios

import (
	"syscall"
	"testing"
	"time"
)

func TestSignals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signal syscall.Signal
		code   int
		reason string
	}{"sigint": {syscall.SIGINT, 130, "Interrupted"}, "sigterm": {syscall.SIGTERM, 143, "Terminated"}} {
		on(t, name, func(s *scenario) {
			g := s.release(s.deploy(app{strategy: canary(half, manualPause)}).at("v2"), aborting...).await("paused until promoted")
			g.proxy.Silence() // it must not wait for the cluster
			sent := time.Now()
			s.must(g.cmd.Process.Signal(c.signal))
			g.ends(c.code, c.reason, "cancelled").reached(2, 50).acted(0)
			s.check(g.exitedAt.Sub(sent) < 3*time.Second, "took %s", g.exitedAt.Sub(sent))
		}, v110)
	}
}
