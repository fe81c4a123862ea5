//go:build real

package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

const (
	quickProbe = "readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 1, failureThreshold: 1}"
	neverReady = "readinessProbe: {httpGet: {path: /absent, port: 8080}, periodSeconds: 2}"
)

var stalling = []string{"--progress-deadline", "10s"}

// updateUntil is update with the gate started once a new pod shows the text in its status.
// The time that a busy node takes to start a pod then counts towards no deadline.
func (s *scenario) updateUntil(status string, b builtin, flags ...string) *gate {
	s.Helper()
	s.apply(b.yaml())
	s.awaitKind(cluster.Pod, "", mentions("spec.containers", b.image()), mentions("status.containerStatuses", status))
	return s.update(b, flags...)
}

// real returns a workload of that kind whose tags v1, v2 and v3 can be pulled.
func (s *scenario) real(b builtin) builtin {
	s.Helper()
	b.repository = s.repository()
	for _, tag := range []string{"v1", "v2", "v3"} {
		s.push(b.at(tag).image())
	}
	return b
}

// besideKubectl starts kubectl next to the gate, under -compare: "wait" for a Job, and otherwise "rollout status".
func (g *gate) besideKubectl(flags ...string) *gate {
	g.Helper()
	args := []string{"rollout", "status", g.args[0]}
	if strings.HasPrefix(g.args[0], "job/") {
		args = []string{"wait", "--for=condition=Complete", "--timeout=1h", g.args[0]}
	}
	return g.besideProgram(tools.Kubectl, append(args, flags...)...)
}

func TestRealDeployments(t *testing.T) {
	t.Parallel()
	v1 := func(s *scenario) builtin { return s.install(s.real(builtin{kind: deployment})) }
	onRealNode(t, "deployment-passes", func(s *scenario) {
		s.update(v1(s).at("v2").running(quickProbe)).besideKubectl().ends(passed, "Completed").pinned(2).warns()
	})
	onRealNode(t, "deployment-unpullable", func(s *scenario) {
		// The short deadline lets kubectl come to its answer too.
		s.updateUntil("not found", v1(s).at("absent").withSpec(deadline(15)), "--grace", "5s").besideKubectl().ends(failed, "ImagePullFailed", "worker:absent: not found")
	})
	onRealNode(t, "deployment-applied-paused", func(s *scenario) {
		s.update(v1(s).at("v2").withSpec("paused: true"), exiting...).besideKubectl().ends(atPause, "OnHold", "spec.paused", "kubectl rollout resume")
	})
	onRealNode(t, "deployment-undone", func(s *scenario) {
		b := v1(s)
		g := s.update(b.at("v2").running(neverReady)).await("revision 2").besideKubectl("--revision=2").await("new pods 0/1").keepsWaiting(3 * time.Second)
		_, err := s.client(tools.Kubectl, "rollout", "undo", b.arg())
		s.must(err)
		g.ends(superseded, "RolledBack", "revision 3")
	})
	onRealNode(t, "deployment-undone-past-its-deadline", func(s *scenario) {
		b := v1(s)
		s.apply(b.at("v2").running(neverReady).withSpec(deadline(5)).yaml())
		s.awaitKind(b.kind, b.id(), mentions("status.conditions", "ProgressDeadlineExceeded"))
		s.update(b.withSpec(deadline(5))).besideKubectl().ends(passed, "Completed").pinned(3)
	})
	onRealNode(t, "deployment-recreate-old-pod-stays", func(s *scenario) {
		// As process 1, sleep ignores SIGTERM.
		b := s.install(s.real(builtin{kind: deployment, spec: "strategy: {type: Recreate}", pod: "terminationGracePeriodSeconds: 600", container: `command: [sleep, "3600"]`}))
		s.update(b.at("v2").withSpec(b.spec+", "+deadline(10))).besideKubectl().ends(stalled, "OldPodsRemain", "terminating")
	})
	onRealNode(t, "deployment-scaled-up-unready", func(s *scenario) {
		b := s.install(s.real(builtin{kind: deployment, replicas: "0"}))
		b = s.install(b.at("v2").running(neverReady).withSpec(deadline(10)))
		b.replicas = "1"
		s.updateUntil("running", b).besideKubectl().ends(stalled, "PodsNotReady", "readiness probe")
	})
	onRealNode(t, "deployment-flaps", func(s *scenario) {
		flap := shell("mkdir -p /flap; httpd -p 8080 -h /flap; while :; do touch /flap/healthz; sleep 3; rm /flap/healthz; sleep 3; done")
		b := v1(s).at("v2").running(quickProbe + ", " + flap).withSpec("minReadySeconds: 15, " + deadline(20))
		s.updateUntil("running", b).besideKubectl().ends(stalled, "PodsNotReady")
	})
}

func TestRealStatefulSets(t *testing.T) {
	t.Parallel()
	v1 := func(s *scenario, replicas string) builtin {
		return s.install(s.real(builtin{kind: statefulSet, replicas: replicas}))
	}
	onRealNode(t, "statefulset-passes", func(s *scenario) {
		s.update(v1(s, "2").at("v2")).besideKubectl().ends(passed, "Completed").pinned(2).warns()
	})
	onRealNode(t, "statefulset-fix-waits-for-stuck-pod", func(s *scenario) {
		b := v1(s, "1")
		s.update(b.at("absent"), "--grace", "2s").named("unpullable").ends(failed, "ImagePullFailed")
		s.update(b.at("v3"), "--grace", "5s").besideKubectl().ends(stalled, "PodStuck", "kubectl delete pod worker-0")
		s.must(s.Delete(cluster.Pod, "worker-0"))
		s.gate(b.arg(), "--revision", "3").named("pod-deleted").ends(passed, "Completed")
	})
	onRealNode(t, "statefulset-waits-for-a-starting-pod", func(s *scenario) {
		const patientProbe = "startupProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 1, failureThreshold: 120}, "
		b := s.real(builtin{kind: statefulSet})
		s.apply(b.running(patientProbe + shell("sleep 15; "+registry.Serve)).yaml())
		s.awaitKind(cluster.Pod, "worker-0", mentions("status.containerStatuses", "running"))
		s.update(b.at("v2").running(patientProbe), "--grace", "2s").await("worker-0").ends(passed, "Completed").pinned(2)
	})
	onRealNode(t, "statefulset-partition", func(s *scenario) {
		b := v1(s, "3").at("v2")
		s.update(b.withSpec(partition(2)), exiting...).besideKubectl().ends(atPause, "AwaitingPromotion", "partition 2 keeps 2 of 3 pods")
		s.update(b.withSpec(partition(1)), "--on-pause", "pass").named("lowered").ends(passed, "PauseReached", "partition 1 keeps 1 of 3 pods")
	})
	onRealNode(t, "statefulset-on-delete", func(s *scenario) {
		b := s.install(s.real(builtin{kind: statefulSet, spec: "updateStrategy: {type: OnDelete}"})).at("v2")
		s.update(b, exiting...).besideKubectl().ends(atPause, "OnHold", "OnDelete")
		g := s.gate(b.arg(), "--image", b.image()).named("pod-deleted").await("OnDelete")
		s.must(s.Delete(cluster.Pod, "worker-0"))
		g.ends(passed, "Completed")
	})
	onRealNode(t, "statefulset-crashes-before-available", func(s *scenario) {
		b := v1(s, "1").at("v2").running(shell("sleep 2; echo lost the lease; exit 1")).withSpec("minReadySeconds: 30")
		s.update(b, "--grace", "10s").besideKubectl().ends(failed, "CrashLoop", "lost the lease")
	})
	onRealNode(t, "statefulset-unschedulable-for-a-while", func(s *scenario) {
		b := v1(s, "1").at("v2")
		b.pod = "nodeSelector: {" + s.name + ": here}"
		g := s.update(b).besideKubectl().await("not scheduled").keepsWaiting(20 * time.Second)
		s.must(s.Patch(cluster.Node, cluster.RealNodeName, "{metadata: {labels: {"+s.name+": here}}}"))
		g.ends(passed, "Completed")
	})
}

func TestRealDaemonSets(t *testing.T) {
	t.Parallel()
	v1 := func(s *scenario) builtin { return s.install(s.real(builtin{kind: daemonSet})) }
	onRealNode(t, "daemonset-passes", func(s *scenario) {
		s.update(v1(s).at("v2")).besideKubectl().ends(passed, "Completed").pinned(2).warns()
	})
	onRealNode(t, "daemonset-selects-no-node", func(s *scenario) {
		b := v1(s).at("v2")
		b.pod = "nodeSelector: {disk: misspelt}"
		s.update(b).besideKubectl().ends(unverified, "NoNodes", "selects no node")
		s.gate(b.arg()).named("late").ends(unverified, "NoNodes")
		s.update(b.at("v3")).named("empty-before").ends(passed, "Completed").warns("NoReplicas")
	})
	onRealNode(t, "daemonset-unready", func(s *scenario) {
		s.updateUntil("running", v1(s).at("v2").running(neverReady), stalling...).besideKubectl().ends(stalled, "PodsNotReady", "readiness probe")
	})
	onRealNode(t, "daemonset-dead-node", func(s *scenario) {
		// No kubelet stands behind this Node. Its pod is reported ready once, as by a kubelet that then dies.
		s.apply(`{apiVersion: v1, kind: Node, metadata: {name: dead}, spec: {taints: [{key: dead, effect: NoSchedule}]}}`)
		s.must(s.PatchStatus(cluster.Node, "dead", `{status: {allocatable: {pods: "10"}, capacity: {pods: "10"}}}`))
		b := s.real(builtin{kind: daemonSet, pod: "tolerations: [{operator: Exists}]", spec: "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"})
		s.apply(b.yaml())
		pod := s.awaitKind(cluster.Pod, "", has("spec.nodeName", "dead")).GetName()
		s.must(s.PatchStatus(cluster.Pod, pod, `{status: {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}]}}`))
		s.awaitKind(b.kind, b.id(), settled, has("status.numberAvailable", "2"))
		s.updateUntil("ready:true", b.at("v2"), stalling...).besideKubectl().ends(stalled, "OldPodsRemain", pod, "on node dead")
	})
}

func TestRealJobs(t *testing.T) {
	t.Parallel()
	migrate := func(s *scenario, spec, command string) builtin {
		return s.real(builtin{kind: job, name: "migrate", spec: spec, container: shell(command)})
	}
	onRealNode(t, "job-fails", func(s *scenario) {
		s.update(migrate(s, "backoffLimit: 1", "sleep 3; echo no such column; exit 1")).besideKubectl().
			ends(failed, "JobFailed", "BackoffLimitExceeded", "exited with code 1", "no such column")
	})
	onRealNode(t, "job-unpullable", func(s *scenario) {
		s.update(migrate(s, "", "true").at("absent"), "--grace", "5s").besideKubectl().ends(failed, "ImagePullFailed", "not found")
	})
	onRealNode(t, "job-suspended", func(s *scenario) {
		b := migrate(s, "suspend: true", "true")
		s.update(b, exiting...).besideKubectl().ends(atPause, "OnHold", "spec.suspend")
		s.update(b.withSpec("suspend: false")).named("resumed").ends(passed, "Completed")
	})
	onRealNode(t, "job-outlasts-deadline", func(s *scenario) {
		s.updateUntil("running", migrate(s, "backoffLimit: 0", "sleep 25"), stalling...).besideKubectl().ends(passed, "Completed").warns()
	})
	onRealNode(t, "job-retries-in-place", func(s *scenario) {
		b := migrate(s, "", "echo >> /state/tries; test $(wc -l < /state/tries) -gt 4")
		b.pod, b.container = "restartPolicy: OnFailure, volumes: [{name: state, emptyDir: {}}]", b.container+", volumeMounts: [{name: state, mountPath: /state}]"
		s.update(b, "--grace", "1s").ends(passed, "Completed")
	})
	onRealNode(t, "job-gone", func(s *scenario) {
		b := migrate(s, "ttlSecondsAfterFinished: 0, backoffLimit: 0", "true")
		run := func(b builtin) {
			s.apply(b.yaml())
			s.awaitGone(b)
		}
		run(b)
		s.gate(b.arg(), "--image", b.image()).besideKubectl().ends(passed, "Completed", "its events")
		next := b.at("v2").running(shell("exit 3"))
		s.gate(b.arg(), "--image", next.image(), "--sync-timeout", "3s").named("earlier-run").ends(timedOut, "UpdateNotSynced")
		run(next)
		s.gate("-f", s.manifestFile(next.yaml()), "--kinds", "job").named("failed").ends(failed, "JobFailed", "BackoffLimitExceeded")
		next.name = "unheard-of"
		s.gate("-f", s.manifestFile(next.yaml()), "--kinds", "job", "--grace", "2s").named("no-events").ends(unverified, "JobGone")
	})
}

func TestRealRelease(t *testing.T) {
	t.Parallel()
	onRealNode(t, "whole-release", func(s *scenario) {
		web, worker := s.pushed(app{name: "web", replicas: "1"}), s.real(builtin{kind: deployment})
		migrate := s.real(builtin{kind: job, name: "migrate", container: shell("true")})
		release := func(worker builtin) *gate {
			documents := []string{web.yaml(), worker.yaml(), migrate.yaml()}
			s.apply(strings.Join(documents, "---\n"))
			return s.gate("-f", s.manifestFile(documents...), "--kinds", "all", "--grace", "5s")
		}
		release(worker).ends(passed, "Completed").kinds(map[string]string{"rollout/web": "Completed", "deployment/worker": "Completed", "job/migrate": "Completed"})
		release(worker.at("absent")).named("deployment-broken").ends(failed, "ImagePullFailed", "worker:absent").
			kinds(map[string]string{"rollout/web": "Completed", "deployment/worker": "ImagePullFailed", "job/migrate": "Completed"})
	})
}
