package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// isGates tells the gate's own requests from those of the kubectl that it runs.
func isGates(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "rollout-gate") }

// awaitUndo starts the gate, and returns when that many of its writes have been answered and it is about to make the next.
func (g *gate) awaitUndo(writes int) (resume func()) {
	g.Helper()
	sent := make(chan struct{}, 1000)
	resume = g.hold(func(r *http.Request) bool {
		if !isGates(r) || !isPatch(r) || r.URL.Query().Has("dryRun") {
			return false
		}
		sent <- struct{}{}
		return len(sent) > writes
	})
	g.start()
	g.eventually("the gate to write", func() bool { return len(sent) > writes })
	return resume
}

func TestKubectlRollback(t *testing.T) {
	t.Parallel()
	worker := builtin{kind: deployment, meta: shopLabel, container: readsSettings("settings")}
	release := func(b builtin, mode string, more ...string) []string {
		return append([]string{settingsOf("settings", "mode: "+mode), b.yaml()}, more...)
	}
	established := func(s *scenario, mode applyMode, documents ...string) {
		s.Helper()
		s.runAsAdmin(mode.command(s, documents...)...)
		s.awaitKind(deployment, "worker", settled)
	}
	badRelease := func(s *scenario, mode applyMode, documents ...string) *gate {
		return s.gating(applyRights, mode.command(s, documents...), rollingBack...)
	}
	broken := worker.at("missing")

	for _, mode := range applyModes {
		on(t, "undo-beside-a-canary-"+mode.name, func(s *scenario) {
			mode := mode
			if len(mode.flags) > 0 {
				mode.flags = []string{"--server-side", "--force-conflicts"} // the controller takes over the Service's selector
			}
			a := app{strategy: canaryWith("stableService: front", half, manualPause), container: variables("KEPT")}
			service := func(port int) string {
				const text = "{apiVersion: v1, kind: Service, metadata: {name: front}, " +
					"spec: {selector: {app: checkout}, type: %s, ports: [{port: %d}]}}\n"
				return fmt.Sprintf(text, map[int]string{80: "ClusterIP", 81: "NodePort"}[port], port)
			}
			established(s, mode, release(worker, "one", a.yaml(), service(80))...)
			s.await(cluster.Healthy)
			for _, run := range []string{"first", "second"} {
				badRelease(s, mode, release(broken, "two", a.at("v2").yaml(), service(81))...).named(run).start().
					ends(failed, "ImagePullFailed").confirmsRollback(true)
				s.hasField(configMap, "settings", "data.mode", "one")
				s.hasField("Service", "front", "spec.type", "ClusterIP")
				s.holds(worker)
				s.await(cluster.Healthy, mentions("spec.template", "checkout:v1"))
			}
		}, v110)
		for writes := 1; writes <= 2; writes++ {
			on(t, fmt.Sprintf("undo-killed-after-%d-%s", writes, mode.name), func(s *scenario) {
				other := func(tag string) string { return builtin{kind: statefulSet, tag: tag}.yaml() }
				established(s, mode, release(worker, "one", other("v1"))...)
				s.awaitKind(statefulSet, "worker", settled)
				g := badRelease(s, mode, release(broken, "two", other("v2"))...)
				g.awaitUndo(writes)
				g.kill()
				s.hasField(configMap, "settings", "data.mode", "one")
				s.runAsAdmin(mode.command(s, release(worker.at("v3"), "three", other("v3"))...)...)
				s.hasField(configMap, "settings", "data.mode", "three")
				s.holds(worker.at("v3"))
			}, v110)
		}
		on(t, "undo-meets-newer-config-"+mode.name, func(s *scenario) {
			established(s, mode, release(worker, "one")...)
			g := badRelease(s, mode, release(broken, "two")...)
			resume := g.awaitUndo(0)
			s.runAsAdmin(mode.command(s, release(broken, "three")...)...)
			resume()
			g.ends(failed, "ImagePullFailed", "another release has been applied to ConfigMap settings").confirmsRollback(false)
			s.hasField(configMap, "settings", "data.mode", "three")
			s.holds(broken)
		}, v110)
	}
	on(t, "undo-signalled", func(s *scenario) {
		// Only v1 has the steps, so the restored template would stand at their pause if nothing promoted it.
		established(s, clientSideApply, release(worker, "one", app{strategy: canary(half, manualPause)}.yaml())...)
		s.await(cluster.Healthy)
		g := s.gating(applyRights, clientSideApply.command(s, release(worker, "two", app{tag: "v2"}.yaml())...), failingCheck...)
		resume := g.awaitUndo(0)
		s.must(g.cmd.Process.Signal(syscall.SIGTERM))
		g.await("finishing the rollback first")
		resume()
		s.eventually("the gate to exit", func() bool { return !g.running() })
		s.check(g.cmd.ProcessState.ExitCode() == 143, "got exit %d", g.cmd.ProcessState.ExitCode())
		s.hasField(configMap, "settings", "data.mode", "one")
		s.await(stableAt(3), mentions("spec.template", "checkout:v1"))
	}, v110)
	on(t, "undo-of-config-alone", func(s *scenario) {
		established(s, serverSideApply, release(worker, "one")...)
		s.gating(applyRights, serverSideApply.command(s, release(worker, "two")...), failingCheck...).start().
			ends(failed, "CheckCommandFailed").leaves().recorded(`"outcome":"done"`)
		s.hasField(configMap, "settings", "data.mode", "one")
	}, v110)
	on(t, "undo-with-no-workload", func(s *scenario) {
		s.runAsAdmin(clientSideApply.command(s, settingsOf("settings", "mode: one"))...)
		g := s.gating(applyRights, clientSideApply.command(s, settingsOf("settings", "mode: two")), failingCheck...).start()
		s.eventually("the gate to exit", func() bool { return !g.running() })
		s.check(g.cmd.ProcessState.ExitCode() == failed, "got exit %d", g.cmd.ProcessState.ExitCode())
		s.hasField(configMap, "settings", "data.mode", "one")
	}, v110)
	on(t, "undo-is-wider-than-the-targets", func(s *scenario) {
		other := builtin{kind: daemonSet, name: "agent"}
		established(s, serverSideApply, release(worker, "one", other.yaml())...)
		command := serverSideApply.command(s, release(broken, "two", other.at("v2").yaml())...)
		s.gating(applyRights, command, append(rollingBack, worker.arg())...).start().ends(failed, "ImagePullFailed").did("rollback").leaves("Pods of DaemonSet agent")
		s.holds(other)
	}, v110)
	on(t, "undo-through-workload-ref", func(s *scenario) {
		a := app{viaDeployment: true, strategy: canary(half, pause(1))}
		s.runAsAdmin(clientSideApply.command(s, a.yaml())...)
		s.await(cluster.Healthy)
		s.gating(applyRights, clientSideApply.command(s, a.at("v2").yaml()), failingCheck...).start().
			ends(failed, "CheckCommandFailed", "(checkout:v1) on").did("rollback").leaves()
	}, v110)
	on(t, "deploy-beats-the-push", func(s *scenario) {
		// The simulated node cannot start a pod until its ConfigMap is there, as a real one cannot until its image is.
		established(s, serverSideApply, release(worker, "one")...)
		early := release(worker.at("v2").running(readsSettings("late")), "two")
		badRelease(s, serverSideApply, early...).start().ends(failed, "ConfigMissing").did("rollback")
		s.apply(settingsOf("late", "mode: one"))
		badRelease(s, serverSideApply, early...).named("again").start().ends(passed, "Completed").did()
	}, v110)
	on(t, "undo-meets-newer-template", func(s *scenario) {
		established(s, clientSideApply, release(worker, "one")...)
		g := badRelease(s, clientSideApply, release(broken, "one")...)
		resume := g.awaitUndo(0)
		s.runAsAdmin(s.kubectl("set", "image", worker.arg(), "app=worker:v3")...)
		resume()
		g.ends(failed, "ImagePullFailed", "another release").confirmsRollback(false)
		s.holds(worker.at("v3"))
	}, v110)
	on(t, "undo-keeps-data-and-replicas", func(s *scenario) {
		db, grown := builtin{kind: statefulSet, name: "db"}, broken
		established(s, clientSideApply, release(worker, "one", db.yaml())...)
		s.awaitKind(statefulSet, "db", settled)
		db.replicas, grown.replicas = "2", "2"
		claim := "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
		g := badRelease(s, clientSideApply, release(grown, "two", db.yaml(), claim)...)
		resume := g.awaitUndo(0)
		s.runAsAdmin(s.kubectl("scale", worker.arg(), "--replicas", "3")...)
		resume()
		g.ends(failed, "ImagePullFailed").confirmsRollback(true).
			leaves("PersistentVolumeClaim data", "spec.replicas of StatefulSet db", "spec.replicas of Deployment worker")
		s.holds(worker)
		s.hasField(deployment, "worker", "spec.replicas", "3")
		s.hasField(statefulSet, "db", "spec.replicas", "2")
		s.hasField("PersistentVolumeClaim", "data", "metadata.deletionTimestamp", "")
	}, v110)
	on(t, "undo-write-refused", func(s *scenario) {
		established(s, clientSideApply, release(worker, "one")...)
		frozen := strings.Replace(settingsOf("settings", "mode: two"), " data:", " immutable: true, data:", 1)
		badRelease(s, clientSideApply, frozen, broken.yaml()).start().
			ends(failed, "ImagePullFailed", "field is immutable").confirmsRollback(false).leaves("ConfigMap settings")
		s.holds(worker)
	}, v110)
	on(t, "undo-answer-lost", func(s *scenario) {
		established(s, serverSideApply, release(worker, "one")...)
		g, lost := badRelease(s, serverSideApply, release(broken, "two")...), make(chan struct{}, 1)
		g.proxy.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
			if !isGates(r) || !isPatch(r) || r.URL.Query().Has("dryRun") || len(lost) > 0 {
				return false
			}
			lost <- struct{}{}
			g.proxy.LoseAnswer(w, r)
			return true
		})
		g.start().ends(failed, "ImagePullFailed").confirmsRollback(true).leaves()
		s.check(g.sent(func(r faultproxy.Request) bool { return r.Status == http.StatusBadGateway }), "no answer was lost")
		s.hasField(configMap, "settings", "data.mode", "one")
	}, v110)
	on(t, "undo-after-prune", func(s *scenario) {
		established(s, clientSideApply, release(worker, "one")...)
		command := clientSideApply.command(s, settingsOf("settings-2", "mode: two"), broken.running(readsSettings("settings-2")).yaml())
		command = append(command, "--prune", "-l", "part-of=shop", "--prune-allowlist", "core/v1/ConfigMap")
		pruning := applyRights[0]
		pruning.Verbs = []string{"*"}
		s.gating(append(applyRights[:1:1], pruning), command, rollingBack...).start().
			ends(failed, "ImagePullFailed", "ConfigMap settings is gone").confirmsRollback(false).
			leaves("ConfigMap settings-2", "configmap/settings")
	}, v110)
	on(t, "undo-after-partial-apply", func(s *scenario) {
		established(s, clientSideApply, release(worker, "one")...)
		badRelease(s, clientSideApply, release(worker.at("v2").withSpec("minReadySeconds: -1"), "two")...).start().
			ends(failed, "DeployFailed").leaves()
		s.hasField(configMap, "settings", "data.mode", "one")
		s.holds(worker)
	}, v110)
	on(t, "apply-fails-beside-another-pipeline", func(s *scenario) {
		established(s, clientSideApply, release(worker, "one")...)
		g, applying := badRelease(s, clientSideApply, release(worker.at("v3").withSpec("minReadySeconds: -1"), "one")...), make(chan struct{}, 100)
		resume := g.hold(func(r *http.Request) bool {
			isApply := !isGates(r) && isPatch(r) && !r.URL.Query().Has("dryRun")
			if isApply {
				applying <- struct{}{}
			}
			return isApply
		})
		g.start()
		s.eventually("kubectl to write", func() bool { return len(applying) > 0 })
		established(s, clientSideApply, release(worker.at("v2"), "one")...)
		resume()
		g.ends(failed, "DeployFailed")
		s.holds(worker.at("v2"))
	}, v110)
	on(t, "undo-over-unfinished-update", func(s *scenario) {
		// With less room to surge, the controller cannot bring the stable pods back beside those of two other revisions.
		a := app{strategy: canaryWith("maxSurge: 4", half, manualPause)}
		established(s, clientSideApply, release(worker, "one", a.yaml())...)
		s.await(cluster.Healthy)
		stable := cluster.Field(s.rollout(), "status", "stableRS")
		s.runAsAdmin(clientSideApply.command(s, release(worker, "one", a.at("v2").yaml())...)...)
		s.await(revision(2), paused)
		badRelease(s, clientSideApply, release(worker, "two", a.at("missing").yaml())...).start().
			ends(failed, "ImagePullFailed").confirmsRollback(true).leaves("Rollout checkout")
		s.hasField(configMap, "settings", "data.mode", "one")
		s.await(aborted, has("status.stableRS", stable))
	}, v110)
}
