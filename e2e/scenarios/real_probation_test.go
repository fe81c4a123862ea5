//go:build real

package scenarios

import (
	"fmt"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

// crashingAtFirst returns the workload with a container that has no probe, crashes that many times, and then stays up.
func (b builtin) crashingAtFirst(times, afterSeconds int) builtin {
	script := fmt.Sprintf("echo >>/etc/app/runs; [ $(wc -l </etc/app/runs) -gt %d ] && %s; sleep %d; echo %s; exit 1",
		times, registry.Serve, afterSeconds, lastWords)
	b.pod = "volumes: [{name: conf, emptyDir: {}}]"
	return b.running(mountsConf + ", " + shell(script))
}

// nextDeployment makes a good Deployment stable, and returns the version after it.
func (s *scenario) nextDeployment() builtin {
	s.Helper()
	return s.install(s.real(builtin{kind: deployment})).at("v2")
}

func TestRealProbation(t *testing.T) {
	t.Parallel()
	onRealNode(t, "crashed-once-so-far", func(s *scenario) {
		b := s.nextDeployment().running(crashAfter(6))
		s.apply(b.yaml())
		s.awaitRestart(1)
		s.update(b, "--strict", "--grace", "8s").ends(failed, "CrashLoop", lastWords)
	})
	onRealNode(t, "crashes-slower-than-the-grace", func(s *scenario) {
		b := s.nextDeployment().running(crashAfter(12))
		s.apply(b.yaml())
		s.awaitRestart(2)
		s.update(b, "--strict", "--grace", "6s").ends(failed, "CrashLoop", lastWords)
	})
	onRealNode(t, "crashed-once-and-stays-up", func(s *scenario) {
		b := s.nextDeployment().crashingAtFirst(1, 12)
		s.apply(b.yaml())
		s.awaitRestart(1)
		s.update(b, "--strict", "--grace", "6s").await("must stay up for 1").ends(passed, "Completed")
	})
}

func TestRealCrashesInTheSoak(t *testing.T) {
	t.Parallel()
	onRealNode(t, "soak-only-pod-dies-late", func(s *scenario) {
		b := s.nextDeployment().running(crashAfter(18))
		s.watchUpdate(b, "--strict", "--soak", "24s", "--grace", "10s").ends(failed, "SoakFailed", "crashed 2 times", lastWords)
	})
	onRealNode(t, "soak-false-starts", func(s *scenario) {
		b := s.nextDeployment().crashingAtFirst(2, 8)
		s.watchUpdate(b, "--strict", "--soak", "20s", "--grace", "10s", "--on-failure", "rollback").
			ends(passed, "Completed", "at start-up").acted(0)
	})
	onRealNode(t, "soak-never-starts", func(s *scenario) {
		b := s.nextDeployment().running(crashAfter(6))
		s.watchUpdate(b, "--strict", "--soak", "20s", "--grace", "6s").ends(failed, "SoakFailed", "keeps crashing as it starts", lastWords)
	})
}

func TestRealReadinessInTheSoak(t *testing.T) {
	t.Parallel()
	// soakingThen returns a gate whose soak has begun, of a pod that was ready so far and now runs the script.
	soakingThen := func(s *scenario, script string) *gate {
		serve := "mkdir -p /flap; httpd -p 8080 -h /flap; touch /flap/healthz; " + untilReady
		b := s.sharing(s.nextDeployment(), quickProbe+", "+shell(serve+"; "+script))
		g := s.watchUpdate(b, "--strict", "--soak", "25s", "--grace", "15s").await("soaking for")
		s.setReady()
		return g
	}
	const dip = "rm /flap/healthz; sleep 6; touch /flap/healthz; sleep 3"
	onRealNode(t, "soak-flaps", func(s *scenario) {
		soakingThen(s, "while :; do "+dip+"; done").ends(failed, "SoakFailed", "have been down for 15s")
	})
	onRealNode(t, "soak-dips-once", func(s *scenario) {
		g := soakingThen(s, dip+"; sleep inf")
		began := time.Now()
		g.ends(passed, "Completed", "in which too few pods were ready")
		s.check(g.exitedAt.Sub(began) > 27*time.Second, "it passed after %s, so the dip counted as soaked", g.exitedAt.Sub(began))
	})
}

func TestRealScaleToZero(t *testing.T) {
	t.Parallel()
	const toZero = "{spec: {replicas: 0}}"
	onRealNode(t, "unpullable-scaled-to-zero", func(s *scenario) {
		b := s.nextDeployment().at("absent")
		g := s.update(b, "--strict").await("not found")
		s.must(s.Patch(b.kind, b.id(), toZero))
		g.ends(failed, "ImagePullFailed", "scaled to zero", "worker:absent: not found")
	})
	onRealNode(t, "unpullable-rollout-scaled-to-zero", func(s *scenario) {
		g := s.release(s.next(app{tag: "absent"}), "--strict").await("not found")
		s.must(s.Patch(cluster.Rollout, checkout, toZero))
		g.ends(failed, "ImagePullFailed", "scaled to zero")
	})
	onRealNode(t, "unschedulable-scaled-to-zero", func(s *scenario) {
		b := s.nextDeployment().running("resources: {requests: {cpu: '512'}}")
		g := s.update(b, "--strict").await("Insufficient cpu")
		s.must(s.Patch(b.kind, b.id(), toZero))
		g.ends(unverified, "NotProven", "scaled to zero", "Insufficient cpu")
	})
	onRealNode(t, "healed-and-scaled-to-zero", func(s *scenario) {
		b := s.nextDeployment().at("late")
		g := s.update(b, "--strict", "--soak", "10s").await("not found")
		s.push(b.image())
		g.await("soaking for")
		s.must(s.Patch(b.kind, b.id(), toZero))
		g.ends(passed, "Completed")
	})
}
