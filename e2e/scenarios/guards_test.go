package scenarios

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// onFirstPatch has the proxy handle the gate's first write in this way.
func (g *gate) onFirstPatch(handle http.HandlerFunc) *gate {
	var seen atomic.Bool
	g.proxy.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		first := isPatch(r) && !seen.Swap(true)
		if first {
			handle(w, r)
		}
		return first
	})
	return g
}

// crashPods makes the pods of an image crash from now on.
func (s *scenario) crashPods(image string) {
	s.Helper()
	pods, err := s.List(cluster.Pod, "")
	s.must(err)
	for _, pod := range pods {
		if mentions("spec.containers", "image:"+image+" ")(pod) && pod.GetDeletionTimestamp() == nil {
			s.behave(pod, "crash")
		}
	}
}

func (v verdict) metNoConflict() {
	v.Helper()
	conflicted := v.sent(func(r faultproxy.Request) bool { return r.Method == http.MethodPatch && r.Status != http.StatusOK })
	v.check(!conflicted, "a status update kept a write from landing")
}

func TestWriteGuards(t *testing.T) {
	t.Parallel()
	distant := func() *faultproxy.Link { return &faultproxy.Link{RoundTrip: 300 * time.Millisecond} }
	on(t, "rollback-while-100-pods-roll", func(s *scenario) {
		s.Timeout = 3 * time.Minute
		b := s.install(builtin{kind: deployment, replicas: "100", spec: "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"})
		s.deploying(s.applying(b.at("v2").yaml())+"; exit 1", b.arg(), "--on-failure", "rollback").over(distant()).start().
			ends(failed, "DeployFailed", "(worker:v1) is stable again").acted(1, "rollback").metNoConflict()
	}, v110)
	on(t, "abort-while-pods-roll", func(s *scenario) {
		s.Timeout = 3 * time.Minute
		a := s.deploy(app{replicas: "40", strategy: canaryWith("maxSurge: 1, maxUnavailable: 0", "{setWeight: 100}", manualPause)})
		s.deploying(s.applying(a.at("v2").yaml())+"; exit 1", checkout, "--on-failure", "abort").over(distant()).start().
			ends(failed, "DeployFailed").acted(1, "abort").metNoConflict()
	}, v110)
	on(t, "newer-update-before-restore", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		g := s.prepare(append([]string{b.arg(), "--image", "worker:missing", "--request-timeout", "1m"}, rollingBack...)...)
		release := g.hold(isPatch)
		s.apply(b.at("missing").yaml())
		g.start().awaitPatch()
		s.apply(b.at("v3").yaml())
		release()
		g.ends(failed, "ImagePullFailed", "the template has changed").acted(0, "rollback?")
		s.holds(b.at("v3"))
	}, v110)

	// The bad release only adds a variable, so the restore leaves no field to the gate's field manager.
	on(t, "deployment-restore-answer-lost", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		bad := b.running("env: [{name: URL, valueFrom: {configMapKeyRef: {name: absent, key: url}}}]")
		g := s.deploying(s.applying(bad.yaml()), append([]string{b.arg()}, rollingBack...)...)
		g.onFirstPatch(g.proxy.LoseAnswer).start().ends(failed, "ConfigMissing", "is stable again, as revision 3").did("rollback")
	}, v110)
	on(t, "rollout-restore-answer-lost", func(s *scenario) {
		a := s.deploy(app{replicas: "1", strategy: canary(half, manualPause)}).at("v2")
		g := s.prepare(checkout, "--image", a.image(), "--on-pause", "promote", "--soak", "80s", "--grace", "5s", "--on-failure", "rollback")
		g.start().await("waiting: ")
		s.apply(a.yaml())
		g.await("soaking for").onFirstPatch(g.proxy.LoseAnswer)
		s.crashPods(a.image())
		g.ends(failed, "SoakFailed", "(checkout:v1) is stable again").did("promote", "rollback")
		s.await(stableAt(3))
	}, v110, v17)
	on(t, "outage-at-the-rollback", func(s *scenario) {
		s.Timeout = 3 * time.Minute
		b := s.install(builtin{kind: deployment})
		g := s.prepare(append([]string{b.arg(), "--image", "worker:missing"}, rollingBack...)...)
		g.onFirstPatch(func(http.ResponseWriter, *http.Request) {
			g.proxy.StartOutage()
			time.AfterFunc(70*time.Second, g.proxy.EndOutage)
		})
		s.apply(b.at("missing").yaml())
		g.start().ends(failed, "ImagePullFailed", "is stable again, as revision 3").did("rollback")
		s.holds(b)
	}, v110)
}
