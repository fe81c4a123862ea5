package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

const helmClaim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads}, spec: " +
	"{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}"

// serves asserts that the Rollout has made that version its stable one. Its phase may follow a moment later.
func (h *helmUser) serves(a app) {
	h.Helper()
	o, err := h.Get(cluster.Rollout, a.id())
	h.must(err)
	isStable := cluster.Field(o, "status", "stableRS") == cluster.Field(o, "status", "currentPodHash")
	h.check(isStable && mentions("spec.template", a.image())(o), "the Rollout does not serve %s", a.image())
	h.awaitKind(cluster.Rollout, a.id(), cluster.Healthy)
}

func (h *helmUser) hasSettings(mode string) {
	h.Helper()
	o, err := h.Get("ConfigMap", "settings")
	h.must(err)
	h.check(cluster.Field(o, "data", "mode") == mode, "the ConfigMap has the mode %s, want %s", cluster.Field(o, "data", "mode"), mode)
}

func TestHelmRollback(t *testing.T) {
	t.Parallel()
	// A manual pause shows that the earlier version is taken past the steps.
	web := app{replicas: "2", strategy: canary(half, manualPause)}
	forBothHelms(t, "rollback", func(h *helmUser) {
		dropped, added := builtin{kind: deployment, name: "dropped"}, builtin{kind: deployment, name: "added"}
		h.established(web.yaml(), helmWorker.yaml(), dropped.yaml(), helmSettings("a"))
		bad := h.chart(web.at("v2").yaml(), helmWorker.at("v2").yaml(), added.yaml(), helmSettings("b"))
		failsOncePromoted := []string{"--on-pause", "promote", "--check", `test "$GATE_WEIGHT" != 100`}
		h.running(append(failsOncePromoted, rollingBack...), bad).start().
			ends(failed, "CheckCommandFailed").helmRollback(true, "revision 1")
		h.serves(web)
		h.holds(helmWorker)
		h.holds(dropped)
		h.awaitGone(added)
		h.hasSettings("a")
		h.hasHistory("superseded", "superseded", "to 1")
	})
	withHelm4(t, "two-bad-releases", func(h *helmUser) {
		h.established(helmWorker.yaml())
		h.running(nil, h.chart(helmWorker.at("missing-2").yaml())).named("v2").start().ends(failed, "ImagePullFailed")
		h.running(rollingBack, h.chart(helmWorker.at("missing-3").yaml())).start().ends(failed, "ImagePullFailed").helmRollback(true, "revision 1")
		h.holds(helmWorker)
		h.hasHistory("superseded", "superseded", "superseded", "to 1")
	})
	withHelm4(t, "first-install-fails", func(h *helmUser) {
		h.running(rollingBack, h.chart(helmWorker.at("missing").yaml(), helmSettings("a"))).start().
			ends(failed, "ImagePullFailed").helmRollback(false, "first install")
		h.hasSettings("a")
		h.hasHistory("deployed")
	})
	withHelm4(t, "claim-survives", func(h *helmUser) {
		h.established(helmWorker.yaml())
		h.running(rollingBack, h.chart(helmWorker.at("missing").yaml(), helmClaim)).start().
			ends(failed, "ImagePullFailed", "PersistentVolumeClaim uploads", "helm rollback shop 1")
		h.holds(helmWorker)
		claim, err := h.Get("PersistentVolumeClaim", "uploads")
		h.must(err)
		h.check(claim.GetDeletionTimestamp() == nil, "the claim is being deleted")
		h.hasHistory("superseded", "deployed")
		h.upgrade(helmWorker.at("v3").yaml(), helmClaim)
		h.awaitKind(deployment, "worker", mentions("spec.template", "worker:v3"), settled)
	})
	withHelm4(t, "bad-release-after-a-restore", func(h *helmUser) {
		h.established(helmWorker.yaml())
		// Helm goes on calling each of these deployed, since the claim keeps the gate from running helm rollback.
		for i, tag := range []string{"v2", "v2", "v3"} {
			h.running(failingCheck, h.chart(helmWorker.at(tag).yaml(), helmClaim)).named(fmt.Sprint("attempt-", i+1)).start().
				ends(failed, "CheckCommandFailed").helmRollback(false, "helm rollback shop 1")
			h.holds(helmWorker)
		}
	})
	on(t, "helm3-bad-release-after-an-undo", func(s *scenario) {
		h := s.using(helm3)
		h.established(helmWorker.yaml())
		h.established(helmWorker.at("v2").yaml())
		h.runAsAdmin(h.kubectl("rollout", "undo", helmWorker.arg())...)
		h.awaitKind(deployment, "worker", mentions("spec.template", "worker:v1"), settled)
		h.running(failingCheck, h.chart(helmWorker.at("v3").yaml())).start().ends(failed, "CheckCommandFailed").helmRollback(true, "revision 1")
		h.holds(helmWorker)
	}, v110)
	withHelm4(t, "claim-survives-a-later-job", func(h *helmUser) {
		h.established(helmWorker.yaml())
		h.established(helmWorker.at("v2").yaml(), helmClaim)
		v := h.writing("rollback", shopRelease, "--revision", "2").start().ends(stalled, "NotUndone", "PersistentVolumeClaim uploads")
		h.check(!strings.Contains(v.stdout.String(), "with the target helm/shop"), "the report advises what has just been refused")
		h.holds(helmWorker)
		h.hasHistory("superseded", "deployed")
	})
	withHelm4(t, "kept-claim", func(h *helmUser) {
		h.established(helmWorker.yaml())
		kept := strings.Replace(helmClaim, "name: uploads", "name: uploads, annotations: {helm.sh/resource-policy: keep}", 1)
		h.running(rollingBack, h.chart(helmWorker.at("missing").yaml(), kept)).start().
			ends(failed, "ImagePullFailed", "PersistentVolumeClaim uploads").helmRollback(true, "revision 1")
		claim, err := h.Get("PersistentVolumeClaim", "uploads")
		h.must(err)
		h.check(claim.GetDeletionTimestamp() == nil, "the claim is being deleted")
	})
	stages := func(h *helmUser) {
		h.established(web.yaml(), helmWorker.yaml(), helmSettings("a"))
		h.upgrade(web.yaml(), helmWorker.yaml(), helmSettings("b"))
		stage := h.running([]string{"--until", "weight=50"}, h.chart(web.at("v2").yaml(), helmWorker.at("v2").yaml(), helmSettings("c"))).
			start().ends(passed, "TargetReached")
		h.check(strings.Contains(stage.output("PREVIOUS_REVISIONS"), "helm/shop=2"), "got %s", stage.output("PREVIOUS_REVISIONS"))
		back := []string{shopRelease, "--revision", stage.output("REVISIONS"), "--to-revision", stage.output("PREVIOUS_REVISIONS")}
		for _, situation := range []string{"back", "back-again"} {
			h.writing("rollback", back...).named(situation).start().ends(passed, "Restored")
			h.serves(web)
			h.holds(helmWorker)
			h.hasSettings("b")
			h.hasHistory("superseded", "superseded", "superseded", "to 2")
		}
	}
	forBothHelms(t, "stages", stages)
	// This controller takes over the containers, and the later job is not told of the upgrade's --force-conflicts.
	on(t, "helm4-stages-with-conflicts", func(s *scenario) { stages(s.using(helm4)) }, v17)
	on(t, "helm4-stages-client-side", func(s *scenario) { stages(s.using(helm4ClientSide)) }, v17)
	withHelm4(t, "rollback-needs-target", func(h *helmUser) {
		for _, tag := range []string{"v1", "v2", "v3"} {
			h.established(helmWorker.at(tag).yaml())
		}
		h.writing("rollback", shopRelease, "--revision", "3").start().ends(stalled, "NotUndone", "--to-revision", "2, 1")
		h.writing("rollback", shopRelease, "--revision", "2", "--to-revision", "1").named("too-late").start().ends(superseded, "NewerUpdate")
		h.hasHistory("superseded", "superseded", "deployed")
		h.writing("rollback", shopRelease, "--revision", "3", "--to-revision", "1").named("told").start().ends(passed, "Restored")
		h.holds(helmWorker)
	})
}

func TestHelmRollbackDisturbed(t *testing.T) {
	t.Parallel()
	// stopHalfway returns a gate whose helm rollback has stored its revision, and waits for the answer to its first patch.
	stopHalfway := func(h *helmUser) (g *gate, resume func()) {
		h.established(helmWorker.yaml(), helmSettings("a"))
		g = h.running(rollingBack, h.chart(helmWorker.at("missing").yaml(), helmSettings("b")))
		resume = g.hold(func(r *http.Request) bool {
			return isPatch(r) && strings.Contains(g.stderr.String(), "running `helm rollback")
		})
		g.start()
		h.awaitStored("pending-rollback")
		return g, resume
	}
	finish := []string{shopRelease, "--revision", "2", "--to-revision", "1", "--grace", "2s"}
	forBothHelms(t, "rollback-killed", func(h *helmUser) {
		g, _ := stopHalfway(h)
		g.kill()
		h.writing("rollback", finish...).start().ends(passed, "Restored")
		h.holds(helmWorker)
		h.hasSettings("a")
		h.running(nil, h.chart(helmWorker.at("v3").yaml(), helmSettings("c"))).named("next").start().ends(passed, "Completed")
	})
	withHelm4(t, "rollback-hook-fails", func(h *helmUser) {
		h.established(helmWorker.yaml(), helmHook("pre-rollback", keepHook).at("fail-1s").yaml())
		h.running(rollingBack, h.chart(helmWorker.at("missing").yaml())).start().
			ends(failed, "ImagePullFailed").helmRollback(false, "--no-hooks")
		h.must(h.asAdmin("rollback", "shop", "1", "--no-hooks").Run())
		h.awaitKind(deployment, "worker", mentions("spec.template", "worker:v1"), settled)
	})
	withHelm4(t, "rollback-signalled", func(h *helmUser) {
		g, resume := stopHalfway(h)
		h.must(g.cmd.Process.Signal(syscall.SIGTERM))
		g.await("SIGTERM")
		resume()
		h.eventually("the gate to exit", func() bool { return !g.running() })
		h.hasHistory("superseded", "superseded", "to 1")
		h.writing("rollback", finish...).start().ends(passed, "Restored")
		h.hasHistory("superseded", "superseded", "to 1")
	})
	withHelm4(t, "release-lands-before-rollback", func(h *helmUser) {
		web := app{replicas: "2", strategy: canary(half, manualPause)}
		h.established(web.yaml(), helmWorker.yaml(), helmSettings("a"))
		g := h.running(rollingBack, h.chart(web.at("v2").yaml(), helmWorker.at("missing").yaml(), helmSettings("b")))
		// The abort comes just before helm rollback.
		aborts := make(chan struct{}, 1)
		resume := g.hold(func(r *http.Request) bool {
			isAbort := isPatch(r) && strings.HasSuffix(r.URL.Path, "/status")
			if isAbort && len(aborts) == 0 {
				aborts <- struct{}{}
			}
			return isAbort
		})
		g.start()
		h.eventually("the abort", func() bool { return len(aborts) > 0 })
		h.upgrade(web.at("v2").yaml(), helmWorker.at("missing").yaml(), helmSettings("c"))
		resume()
		g.ends(failed, "ImagePullFailed").helmRollback(false, "revision 3")
		h.hasSettings("c")
		h.hasHistory("superseded", "superseded", "deployed")
	})
}
