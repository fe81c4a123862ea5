//go:build real

package scenarios

import (
	"fmt"
	"testing"
)

// beside returns the Job with a second main container, which runs that command.
func (b builtin) beside(name, command string) builtin {
	b.others = fmt.Sprintf("{name: %s, image: %q, %s}", name, b.at("v1").image(), shell(command))
	return b
}

func TestRealJobProxies(t *testing.T) {
	t.Parallel()
	migrate := func(s *scenario, command string) builtin {
		return s.real(builtin{kind: job, name: "migrate", container: shell(command)})
	}
	onRealNode(t, "job-fails-beside-a-proxy", func(s *scenario) {
		b := migrate(s, "echo no such column; exit 1").beside("tunnel", "sleep inf")
		s.update(b, "--strict", "--grace", "8s").await(`exited with code 1, and container "tunnel" runs on`).
			ends(failed, "JobFailed", "no such column").warns("JobFailed")
	})
	onRealNode(t, "job-unpullable-beside-a-proxy", func(s *scenario) {
		b := migrate(s, "true").at("absent").beside("istio-proxy", "sleep inf")
		s.update(b, "--strict", "--grace", "8s").ends(failed, "ImagePullFailed", "migrate:absent: not found")
	})
	onRealNode(t, "job-done-beside-a-proxy", func(s *scenario) {
		b := migrate(s, "true").beside("cloud-sql-proxy", "sleep inf")
		s.update(b, "--strict", "--grace", "8s").ends(stalled, "NoProgress", `"cloud-sql-proxy" runs on`, "native sidecar")
	})
	onRealNode(t, "job-proxy-stops-in-time", func(s *scenario) {
		s.update(migrate(s, "true").beside("istio-proxy", "sleep 6"), "--strict", "--grace", "30s").ends(passed, "Completed")
	})
	onRealNode(t, "job-with-two-kinds-of-work", func(s *scenario) {
		s.update(migrate(s, "true").beside("reindex", "sleep 20"), "--strict", "--grace", "3s").ends(passed, "Completed").warns()
	})
}
