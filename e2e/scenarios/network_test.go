package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

// disturbed runs three updates behind one fault: one that passes, one whose
// analysis fails, and one whose analysis a promote cuts short. The fault begins
// while all are paused, and they go on beneath it.
func disturbed(s *scenario, fault func(g *gate) (after func())) {
	apps := []app{
		{name: "good", strategy: canary(manualPause, analysis(s.webMetric("good", 1, "")), half)},
		{name: "bad", strategy: canary(manualPause, analysis(s.webMetric("bad", 0, "")))},
		{name: "cut", strategy: canary(analysis(s.webMetric("cut", 1, "count: 2, interval: 1h")))},
	}
	args := []string{"good", "bad", "cut", "--progress-deadline", "30s"}
	for i := range apps {
		apps[i].replicas = "1"
		apps[i] = s.deploy(apps[i]).at("v2")
		args = append(args, "--image", apps[i].image())
	}
	s.apply(manifests(apps...))
	g := s.gate(args...).await("good  [#--] step 1/3  paused").await("bad  [#-] step 1/2  paused").await("analysis running")
	after := fault(g)
	for _, a := range apps {
		s.must(s.Promote(a.name))
	}
	after()
	g.ends(failed, "AnalysisFailed").reasons(map[string]string{"good": "Completed", "bad": "AnalysisFailed", "cut": "AnalysisCutShort"})
}

func TestConnectionFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*gate) func(){
		"undisturbed": func(*gate) func() { return func() {} },
		"dropped-watches": func(g *gate) func() {
			g.repeatedly(300*time.Millisecond, g.proxy.DropWatches)
			return g.struck(faultproxy.WatchDropped)
		},
		"reset-connections": func(g *gate) func() {
			g.repeatedly(2*time.Second, g.proxy.DropConnections)
			return g.struck(faultproxy.ConnectionDropped)
		},
		"gone-reply": func(g *gate) func() {
			g.proxy.RejectWatches(24)
			g.proxy.EndWatches()
			return g.struck(faultproxy.WatchGone)
		},
		"gone-in-stream": func(g *gate) func() {
			g.repeatedly(500*time.Millisecond, g.proxy.ExpireWatches)
			return g.struck(faultproxy.WatchExpired)
		},
		"throttled": func(g *gate) func() {
			g.proxy.Throttle(12, 2*time.Second)
			g.proxy.EndWatches()
			return func() {
				g.struck(faultproxy.Throttled)()
				g.eventually("a retry", func() bool { return g.shortestRetry(http.StatusTooManyRequests) > 0 })
				g.check(g.shortestRetry(http.StatusTooManyRequests) >= 2*time.Second, "Retry-After was not honoured")
			}
		},
		"server-errors": func(g *gate) func() {
			g.repeatedly(3*time.Second, func() {
				g.proxy.Fail(12, http.StatusServiceUnavailable)
				g.proxy.EndWatches()
			})
			return g.struck(faultproxy.ServerError)
		},
		"outage-over-the-end": func(g *gate) func() {
			g.proxy.StartOutage()
			return func() {
				g.awaitNamed("good", stableAt(2))
				g.awaitNamed("bad", aborted)
				g.awaitNamed("cut", stableAt(2))
				g.proxy.EndOutage()
			}
		},
	} {
		on(t, name, func(s *scenario) { disturbed(s, fault) }, v110)
	}

	on(t, "outage-outlasts-deadline", func(s *scenario) {
		a := s.deploy(app{}).at("v2")
		a.pod = "nodeSelector: {outage: over}"
		g := s.release(a, "--progress-deadline", "8s").await("not scheduled")
		g.proxy.StartOutage()
		g.await("; retrying").keepsWaiting(10 * time.Second)
		g.proxy.EndOutage()
		g.await("the cluster is back")
		s.must(s.Patch(cluster.Node, node.Name, "{metadata: {labels: {outage: over}}}"))
		g.ends(passed, "Completed")
	}, v110)
	on(t, "silent-connection", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)})
		g := s.release(a.at("v2")).await("paused until promoted")
		g.eventually("the watches", func() bool { return g.proxy.OpenWatches() >= 5 })
		g.proxy.Silence()
		silenced, before := time.Now(), len(g.proxy.Requests())
		s.must(s.Promote(checkout))
		g.ends(passed, "Completed").struck(faultproxy.ConnectionSilenced)()
		back := g.proxy.Requests()[before].Time.Sub(silenced)
		s.check(back < 20*time.Second, "it took %s to use a new connection", back)
	}, v110)
	on(t, "silent-connection-stale-view", func(s *scenario) {
		// In the stale view the pods never start, and the deadline runs out.
		a := s.deploy(app{}).at("v2")
		a.pod = "nodeSelector: {silence: over}"
		g := s.release(a, "--progress-deadline", "6s").await("not scheduled")
		g.proxy.Silence()
		s.must(s.Patch(cluster.Node, node.Name, "{metadata: {labels: {silence: over}}}"))
		g.ends(passed, "Completed")
	}, v110)
	on(t, "outage-too-long", func(s *scenario) {
		g := s.release(s.deploy(app{strategy: canary(manualPause)}).at("v2"), "--max-outage", "3s", "--on-failure", "abort").await("paused until promoted")
		g.proxy.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			faultproxy.WriteStatus(w, http.StatusBadGateway, "the tunnel is down")
			return true
		})
		g.proxy.EndWatches()
		g.ends(errored, "ClusterUnreachable", "the tunnel is down").acted(0).pinned(2)
	}, v110)
	on(t, "unreachable-at-start", func(s *scenario) {
		g := s.prepare(checkout)
		g.proxy.Close()
		began := time.Now()
		g.start().ends(errored, "ClusterUnreachable", "connection refused")
		s.check(g.exitedAt.Sub(began) < 30*time.Second, "took %s", g.exitedAt.Sub(began))
	}, v110)
	for name, shift := range map[string]time.Duration{"runner-clock-behind": 10 * time.Minute, "runner-clock-ahead": -10 * time.Minute} {
		on(t, name, func(s *scenario) {
			// By the runner's clock this pause would be long overdue, or never.
			a := s.deploy(app{strategy: canary(pause(9), pause(5))}).at("v2")
			g := s.prepare(checkout, "--image", a.image(), "--progress-deadline", "6s")
			g.proxy.ShiftClock(shift)
			s.apply(a.yaml())
			g.start()
			s.await(revision(2), paused, has("status.currentStepIndex", "1"))
			s.dismissController()
			g.ends(stalled, "ControllerNotActing", "the pause of 5s is 1", "s overdue").reached(2, 0).struck(faultproxy.DateShifted)()
		}, v110)
	}
	on(t, "no-crd", func(s *scenario) {
		g := s.prepare(checkout)
		g.proxy.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
			r.URL.Path = strings.Replace(r.URL.Path, "/v1alpha1/", "/v0/", 1) // a type that the real server lacks
			return false
		})
		g.start().ends(errored, "CRDMissing", "install Argo Rollouts")
	}, v110)
}

// TestAPIServerRestart runs alone: every scenario on the cluster would notice.
func TestAPIServerRestart(t *testing.T) {
	on(t, "api-server-restart", func(s *scenario) {
		disturbed(s, func(g *gate) func() {
			s.must(s.cluster.RestartAPIServer())
			return func() { g.await("the cluster is back") }
		})
	}, v110)
}
