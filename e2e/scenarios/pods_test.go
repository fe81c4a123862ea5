package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

func TestEarlyFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		app    app
		reason string
		causes []string
	}{
		"crash-loop":       {app{tag: "crash", container: probed}, "CrashLoop", []string{"exited with code 1", node.PanicLine}},
		"out-of-memory":    {app{tag: "oom", container: probed + ", resources: {limits: {memory: 64Mi}}"}, "OutOfMemory", []string{"code 137, OOMKilled (memory limit: 64Mi)"}},
		"cannot-run":       {app{tag: "norun"}, "ContainerCannotRun", []string{"executable file not found"}},
		"misnamed-image":   {app{tag: "v2", pod: "initContainers: [{name: setup, image: 'Bad//Name'}]"}, "ImagePullFailed", []string{`init container "setup"`, "Bad//Name"}},
		"init-crash-loop":  {app{tag: "v2", pod: "initContainers: [{name: migrate, image: 'migrate:crash'}]"}, "CrashLoop", []string{`init container "migrate"`, node.PanicLine}},
		"missing-secret":   {app{tag: "v2", container: "envFrom: [{secretRef: {name: db}}]"}, "ConfigMissing", []string{`secret "db" not found`}},
		"error-then-error": {app{tag: "missingthenconfig"}, "ConfigMissing", nil},
	} {
		on(t, name, func(s *scenario) {
			c.app.strategy = s.deploy(app{strategy: canary(half)}).strategy
			s.release(c.app, "--grace", "4s").ends(failed, c.reason, c.causes...)
		}, v110)
	}
	on(t, "one-finding-for-many-pods", func(s *scenario) {
		a := s.deploy(app{replicas: "0"}).at("missing")
		a.replicas, a.strategy = "6", s.blueGreen()
		v := s.release(a, "--grace", "5s").ends(failed, "ImagePullFailed", "6 of 6 new pods")
		s.check(len(v.only().Evidence) == 1 && v.only().Evidence[0].Count == 6, "got %+v, want one finding for six pods", v.only().Evidence)
	}, v110)
	on(t, "crash-loop-briefly-ready", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)})
		v := s.release(a.at("crash"), "--grace", "4s", "--log-lines", "3").ends(failed, "CrashLoop", node.PanicLine).recorded(`"ready":true,"restarts"`)
		s.check(len(v.only().Evidence[0].Log) == 3, "got log %q, want 3 lines", v.only().Evidence[0].Log)
		s.prepareAs(without(s.leastRole(), "pods/log"), checkout, "--grace", "2s").named("logs-forbidden").start().ends(failed, "CrashLoop", "no log:", "forbidden")
		v = s.gate(checkout, "--grace", "2s", "--log-lines", "0").named("no-log-lines").ends(failed, "CrashLoop")
		s.check(len(v.only().Evidence[0].Log) == 0, "got a log under --log-lines 0")
	}, v110)
	on(t, "crash-during-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, lengthy)))})
		g := s.prepare(checkout, "--image", "checkout:v2", "--grace", "3s")
		g.env = []string{"GITHUB_ACTIONS=true"}
		s.apply(a.at("v2").yaml())
		g.start().await("analysis running")
		pod := s.currentPods()[0]
		const hostile = "::error::forged ##[error]forged \x1b[31mred Authorization: Bearer abcdef0123456789"
		s.must(s.Patch(cluster.Pod, pod.GetName(), fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, node.LogAnnotation, hostile)))
		s.behave(pod, "crash")
		g.ends(failed, "CrashLoop", "forged")
		for _, banned := range []string{"\n::error::forged", "| ::error", "##[", "\x1b[31m", "abcdef0123456789"} {
			s.check(!strings.Contains(g.stdout.String()+g.stderr.String(), banned), "the log holds %q", banned)
		}
	}, v110)
}

func TestFaultsThatHeal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tag, warning string }{
		"pull-fails-once": {"pullonce", "ImagePullFailed"},
		"crashes-once":    {"crashonce", "CrashLoop"},
	} {
		on(t, name, func(s *scenario) {
			a := s.deploy(app{container: probed, strategy: canary("{setWeight: 100}", pause(7))})
			s.follow(a.at(c.tag), "--grace", "5s").beside().ends(passed, "Completed").warns(c.warning)
		}, v110)
	}
	on(t, "one-bad-pod", func(s *scenario) {
		a := s.deploy(app{replicas: "3", strategy: s.blueGreen()})
		s.follow(a.at("onebad-7s"), "--grace", "4s").beside().ends(passed, "Completed").warns("ImagePullFailed")
	}, v110)
	on(t, "secret-comes-late", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		a.pod, a.container = "volumes: [{name: conf, secret: {secretName: db}}]", "volumeMounts: [{name: conf, mountPath: /etc/app}]"
		g := s.release(a, "--grace", "20s").beside().await(`secret "db" not found`)
		s.apply("{apiVersion: v1, kind: Secret, metadata: {name: db}}")
		g.ends(passed, "Completed")
	}, v110)
	on(t, "broken-old-version", func(s *scenario) {
		a := app{tag: "crash", container: probed, strategy: s.blueGreen()}
		s.apply(a.yaml())
		s.awaitKind(cluster.Pod, "", mentions("status.containerStatuses", "restartCount:3"))
		s.release(a.at("slow-4s"), "--grace", "1s").beside().ends(passed, "Completed").warns()
	}, v110)
	on(t, "evicted", func(s *scenario) {
		g := s.release(s.deploy(app{strategy: canary(half, pause(5))}).at("v2"), "--grace", "0").beside().await("paused for")
		s.behave(s.currentPods()[0], node.Evicted)
		g.ends(passed, "Completed").warns().recorded(`"disrupted":true`)
	}, v110)
}

// stalls asserts that an update to pods that never become ready stalls for this reason, after a warning of it.
func (s *scenario) stalls(a app, reason string, causes ...string) {
	s.Helper()
	a.tag, a.spec, a.strategy = "unready", deadline(6), canary(half)
	s.release(a, "--grace", "1s").beside().ends(stalled, reason, causes...).warns(reason)
}

func TestStallCauses(t *testing.T) {
	t.Parallel()
	on(t, "unschedulable", func(s *scenario) {
		s.deploy(app{})
		s.stalls(app{pod: "nodeSelector: {gpu: large}"}, "PodsUnschedulable", "0/1 nodes are available")
	}, v110)
	on(t, "quota-exceeded", func(s *scenario) {
		s.deploy(app{})
		s.quota("pods", "2")
		s.stalls(app{}, "PodsRefused", "exceeded quota: budget")
	}, v110)
	on(t, "pods-not-admitted", func(s *scenario) {
		s.deploy(app{})
		tries := 0
		s.deny("", "pods", "CREATE", "images must be signed", func() error {
			tries++
			return s.Apply(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: probe-%d, labels: {%s: 'yes'}}, spec: {containers: [{name: a, image: a}]}}", tries, node.IgnoreLabel))
		})
		s.stalls(app{}, "PodsRefused", "images must be signed")
	}, v110)
	on(t, "pods-unreadable", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("missing")
		s.apply(a.yaml())
		s.prepareAs(without(s.leastRole(), "pods"), checkout, "--image", a.image(), "--progress-deadline", "4s", "--grace", "0").start().
			ends(stalled, "PodsNotReady", "pods could not be examined", "forbidden")
	}, v110)
}
