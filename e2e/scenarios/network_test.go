package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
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

func (g *gate) struck(fault faultproxy.Fault) func() {
	return func() { g.eventually(string(fault), func() bool { return g.proxy.Injected(fault) > 0 }) }
}

// repeatedly does something until the gate exits.
func (g *gate) repeatedly(every time.Duration, do func()) {
	go func() {
		for ; g.running(); time.Sleep(every) {
			do()
		}
	}()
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
		g.await("stall clock stopped").keepsWaiting(10 * time.Second)
		g.proxy.EndOutage()
		g.await("the cluster is back")
		s.must(s.Patch(cluster.Node, "simulated", "{metadata: {labels: {outage: over}}}"))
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
		s.must(s.Patch(cluster.Node, "simulated", "{metadata: {labels: {silence: over}}}"))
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

// shortestRetry is the shortest time after which a request that got this status was sent again.
func (g *gate) shortestRetry(status int) time.Duration {
	var shortest time.Duration
	requests := g.proxy.Requests()
	for i, r := range requests {
		again := slices.IndexFunc(requests[i+1:], func(next faultproxy.Request) bool {
			return next.Path == r.Path && next.Query.Encode() == r.Query.Encode()
		})
		if r.Status == status && r.IsWatch() && again >= 0 {
			if wait := requests[i+1+again].Time.Sub(r.Time); shortest == 0 || wait < shortest {
				shortest = wait
			}
		}
	}
	return shortest
}

// TestAPIServerRestart runs alone: every scenario on the cluster would notice.
func TestAPIServerRestart(t *testing.T) {
	s := begin(t, "api-server-restart", v110)
	disturbed(s, func(g *gate) func() {
		s.must(s.cluster.RestartAPIServer())
		return func() { g.await("the cluster is back") }
	})
}

// usePlugin gives the gate a credential plugin that is this shell script.
func (g *gate) usePlugin(script string) {
	g.must(os.WriteFile(g.file("plugin.sh"), []byte(script), 0o600))
	g.access.Exec = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{g.file("plugin.sh")}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	on(t, "token-expires", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)}).at("v2")
		g := s.prepare(checkout, "--image", a.image())
		renewed := s.prepare(checkout).access.Token
		issue := func(token string) {
			s.must(os.WriteFile(g.file("credential"), fmt.Appendf(nil, `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token), 0o600))
		}
		issue(g.access.Token)
		g.usePlugin("echo '::error::logging in' >&2; cat " + g.file("credential"))
		s.apply(a.yaml())
		g.start().await("paused until promoted")
		issue(renewed)
		s.must(s.Delete("ServiceAccount", "gate-1")) // which ends its token
		g.repeatedly(time.Second, g.proxy.EndWatches)
		s.eventually("a 401", func() bool {
			return slices.ContainsFunc(g.proxy.Requests(), func(r faultproxy.Request) bool { return r.Status == http.StatusUnauthorized })
		})
		s.must(s.Promote(checkout))
		g.ends(passed, "Completed")
		s.check(!strings.Contains("\n"+g.stderr.String(), "\n::error"), "the plugin's output went around the sanitiser")
	}, v110)
	on(t, "plugin-hangs", func(s *scenario) {
		for _, flags := range [][]string{nil, aborting} {
			g := s.prepare(append([]string{checkout, "--timeout", "2s"}, flags...)...)
			g.usePlugin("while kill -0 $PPID 2>/dev/null; do sleep 1; done")
			began := time.Now()
			g.start().ends(errored, "ClusterUnreachable", "credential plugin")
			s.check(g.exitedAt.Sub(began) < 5*time.Second, "took %s under --timeout 2s", g.exitedAt.Sub(began))
		}
	}, v110)
}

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
