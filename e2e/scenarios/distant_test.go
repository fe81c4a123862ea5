package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// over puts a slow link between the gate and its proxy.
func (g *gate) over(link *faultproxy.Link) *gate {
	g.Helper()
	g.must(link.Interpose(&g.access))
	g.Cleanup(link.Close)
	return g
}

func (v verdict) sawNoOutage() {
	v.Helper()
	v.check(!strings.Contains(v.stderr.String(), "retrying"), "the gate reported an outage")
}

func TestDistantCluster(t *testing.T) {
	t.Parallel()
	on(t, "narrow-link", func(s *scenario) {
		// The Rollout, its ReplicaSet and its pod are 1 MB each. The soak makes the gate read them twice.
		a := s.deploy(app{replicas: "1", container: "args: [" + strings.Repeat("x", 1<<20) + "]"})
		g := s.prepare(checkout, "--strict", "--image", a.image(), "--soak", "1s", "--request-timeout", "3s")
		g.over(&faultproxy.Link{RoundTrip: 50 * time.Millisecond, BitsPerSecond: 1e6}).start()
		s.Timeout = 3 * time.Minute
		g.ends(passed, "Completed").sawNoOutage()
	}, v110)
	on(t, "right-withdrawn", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)}).at("v2")
		lacking := without(s.leastRole(), "events")
		g := s.prepare(checkout, "--image", a.image(), "--max-outage", "30s")
		fromTheStart := s.prepareAs(lacking, checkout, "--image", a.image()).named("from-the-start")
		s.apply(a.yaml())
		g.start().await("paused until promoted")
		fromTheStart.start().await("paused until promoted")
		role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "gate-1"}, Rules: lacking}
		_, err := s.cluster.Client.RbacV1().Roles(s.Namespace.Name).Update(s.Context(), role, metav1.UpdateOptions{})
		s.must(err)
		s.eventually("a refusal", func() bool {
			g.proxy.EndWatches() // an open watch keeps its rights
			time.Sleep(time.Second)
			// The watch of pod events may be refused first, and that alone is no outage.
			return g.sent(func(r faultproxy.Request) bool {
				return r.Status == http.StatusForbidden && strings.Contains(r.Query.Get("fieldSelector"), "involvedObject.uid")
			})
		})
		g.await("the cluster is back")
		s.must(s.Promote(checkout))
		got, want := g.ends(passed, "Completed").only(), fromTheStart.ends(passed, "Completed").only()
		s.check(len(got.Warnings) > 0 && len(got.Warnings) == len(want.Warnings) && slices.Equal(got.Proofs, want.Proofs),
			"got %v and %v, want %v and %v", got.Warnings, got.Proofs, want.Warnings, want.Proofs)
	}, v110)
	on(t, "proxy-answers-with-a-page", func(s *scenario) {
		g := s.release(s.deploy(app{strategy: canary(manualPause)}).at("v2"), "--max-outage", "3s").await("paused until promoted")
		g.proxy.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			_, _ = io.WriteString(w, "<html><title>Your VPN session has expired</title></html>")
			return true
		})
		g.proxy.EndWatches()
		g.ends(errored, "ClusterUnreachable", "200 OK with the web page", "Your VPN session has expired")
	}, v110)
}

// TestDistantFleet runs alone: it keeps both cores busy.
func TestDistantFleet(t *testing.T) {
	on(t, "distant-fleet", func(s *scenario) {
		const roundTrip = 300 * time.Millisecond
		var before, after []app
		want := map[string]string{}
		for i := range 120 {
			a := app{name: fmt.Sprintf("app-%03d", i), replicas: "1", strategy: canary(manualPause), meta: "labels: {release: shop}"}
			before, after, want[a.name] = append(before, a), append(after, a.at("v2")), "AwaitingPromotion"
		}
		for _, stage := range []struct {
			apps    []app
			reached func(*cluster.Object) bool
		}{{before, cluster.Healthy}, {after, paused}} {
			s.apply(manifests(stage.apps...))
			for _, a := range stage.apps {
				s.awaitNamed(a.name, stage.reached)
			}
		}
		g := s.prepareAs(s.leastRole("--on-failure", "rollback"), "-l", "release=shop", "--on-failure", "rollback", "--timeout", "15s")
		g.over(&faultproxy.Link{RoundTrip: roundTrip}).start().ends(atPause, "AwaitingPromotion").reasons(want).sawNoOutage()
		requests := g.proxy.Requests()
		checks := requests[slices.IndexFunc(requests, faultproxy.Request.IsWatch)].Time.Sub(requests[0].Time)
		s.check(checks < 20*roundTrip, "it took %s to check the rights and start watching", checks)
	}, v110)
}
