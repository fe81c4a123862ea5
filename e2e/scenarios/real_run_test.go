//go:build real

package scenarios

import (
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// No controller records that a DaemonSet was once available, so the gate goes by what the kubelet says of its pods.
func TestRealRunBesideABrokenWorkload(t *testing.T) {
	t.Parallel()
	release := func(s *scenario, web, other builtin) *gate {
		args := []string{"-l", "part-of=shop", "--soak", "0", "--progress-deadline", "40s"}
		return s.runningScript([]string{web.at("v2").yaml(), other.yaml()}, args...).start()
	}
	webOf := func(s *scenario) builtin {
		return s.install(s.real(builtin{kind: deployment, name: "web", meta: shopLabel}))
	}

	onRealNode(t, "run-already-broken", func(s *scenario) {
		const probe = "readinessProbe: {exec: {command: [test, -e, /dev/shm/up]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 1}"
		readyOnce := shell("touch /dev/shm/up; sleep 20; rm /dev/shm/up; sleep 600") + ", " + probe
		web, other := webOf(s), s.install(s.real(builtin{kind: daemonSet, meta: shopLabel, container: readyOnce}))
		s.awaitKind(daemonSet, other.id(), func(o *cluster.Object) bool { return !settled(o) })
		v := release(s, web, other).ends(passed, "Completed", "0 of 1 pod healthy")
		s.check(v.warningsOfWorker() == "AlreadyBroken", "got the warnings %q", v.warningsOfWorker())
	})
	onRealNode(t, "run-never-available", func(s *scenario) {
		other := s.real(builtin{kind: daemonSet, meta: shopLabel, container: neverReady})
		s.apply(other.yaml())
		s.awaitKind(cluster.Pod, "", mentions("spec.containers", other.image()), mentions("status.containerStatuses", "running"))
		release(s, webOf(s), other).ends(stalled, "PodsNotReady")
	})
}
