package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

func TestBuiltinRollback(t *testing.T) {
	t.Parallel()
	for name, b := range map[string]builtin{
		"deployment":           {kind: deployment, replicas: "2"},
		"recreated-deployment": {kind: deployment, spec: "strategy: {type: Recreate}"},
		"parallel-statefulset": {kind: statefulSet, replicas: "2", spec: "podManagementPolicy: Parallel"},
		"daemonset":            {kind: daemonSet},
	} {
		on(t, name+"-rollback", func(s *scenario) {
			v := s.watchUpdate(s.install(b).at("missing"), rollingBack...).ends(failed, "ImagePullFailed", "is stable again, as revision 3").acted(1, "rollback")
			s.holds(b)
			s.check(v.only().PreviousRevision == 1 && v.output("PREVIOUS_REVISION") == "1", "got the previous revision %d", v.only().PreviousRevision)
		}, v110)
	}
	on(t, "deployment-rollback-skips-a-bad-revision", func(s *scenario) {
		b := s.install(builtin{kind: deployment, replicas: "2"})
		s.update(b.at("unready"), "--progress-deadline", "2s", "--on-failure", "abort").named("abort").
			ends(stalled, "PodsNotReady", "a Deployment cannot be aborted").acted(0, "abort?")
		s.update(b.at("missing"), rollingBack...).ends(failed, "ImagePullFailed").acted(1, "rollback")
		s.holds(b)
	}, v110)
	on(t, "deployment-rollback-with-nothing-good", func(s *scenario) {
		b := builtin{kind: deployment}
		s.update(b.at("missing"), rollingBack...).named("first").ends(failed, "ImagePullFailed", "a first deploy").acted(0, "rollback?")
		s.update(b.at("missing-2"), rollingBack...).ends(failed, "ImagePullFailed", "no revision before 2 was seen to be good").acted(0, "rollback?")
	}, v110)
	on(t, "statefulset-rollback-leaves-the-stuck-pod", func(s *scenario) {
		b := s.install(builtin{kind: statefulSet, replicas: "2"})
		s.update(b.at("missing"), rollingBack...).ends(failed, "ImagePullFailed", "kubectl delete pod worker-1").acted(1, "rollback?")
		s.holds(b)
	}, v110)
	on(t, "daemonset-rollback-from-no-nodes", func(s *scenario) {
		b := s.install(builtin{kind: daemonSet})
		lost := b.at("v2")
		lost.pod = "nodeSelector: {disk: misspelt}"
		s.watchUpdate(lost, rollingBack...).ends(unverified, "NoNodes").acted(1, "rollback")
		s.holds(b)
	}, v110)
	on(t, "job-is-never-written-to", func(s *scenario) {
		s.update(builtin{kind: job, tag: "fail-1s", spec: "backoffLimit: 0"}, rollingBack...).ends(failed, "JobFailed", "cannot be undone").acted(0, "rollback?")
	}, v110)
}

func TestBuiltinStalls(t *testing.T) {
	t.Parallel()
	for _, kind := range []cluster.Kind{deployment, statefulSet, daemonSet, job} {
		on(t, strings.ToLower(string(kind))+"-pods-refused", func(s *scenario) {
			s.quota("pods", "0")
			s.update(builtin{kind: kind}, "--progress-deadline", "5s").ends(stalled, "PodsRefused", "exceeded quota")
		}, v110)
	}
	on(t, "deployment-paused-midway", func(s *scenario) {
		b := s.install(builtin{kind: deployment, replicas: "2"}).at("slow-3s")
		g := s.update(b, slices.Concat(promoting, []string{"--progress-deadline", "10s"})...).await("revision 2")
		s.apply(b.withSpec("paused: true").yaml())
		g.await("spec.paused").keepsWaiting(12 * time.Second)
		s.apply(b.yaml())
		g.ends(passed, "Completed").warns("NothingToPromote").acted(0)
	}, v110)
	on(t, "statefulset-superseded", func(s *scenario) {
		b := s.install(builtin{kind: statefulSet, spec: "podManagementPolicy: Parallel"})
		g := s.update(b.at("unready")).await("revision 2")
		s.apply(b.yaml())
		g.ends(superseded, "RolledBack", "revision 3")
	}, v110)
}

func TestWholeRelease(t *testing.T) {
	t.Parallel()
	const labelled = "labels: {release: shop}"
	on(t, "kinds-of-one-name", func(s *scenario) {
		web := s.deploy(app{name: "web", meta: labelled})
		worker, db := s.install(builtin{kind: deployment, name: "web", meta: labelled}), s.install(builtin{kind: statefulSet, name: "web", meta: labelled})
		s.install(worker.at("v2"))
		s.apply(builtin{kind: job, name: "web", tag: "pass-1s", meta: labelled}.yaml())
		owner := s.awaitKind(deployment, "web")
		s.apply(builtin{kind: job, name: "nightly", tag: "fail-1s",
			meta: labelled + ", ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true, uid: " + string(owner.GetUID()) + "}]"}.yaml())

		v := s.gate("-l", "release=shop", "--kinds", "all").ends(passed, "AlreadyStable")
		revisions := s.name + "/rollout/web=1," + s.name + "/deployment/web=2," + s.name + "/statefulset/web=1"
		s.check(len(v.Rollouts) == 4 && v.output("REVISIONS") == revisions, "got %d workloads and the revisions %s", len(v.Rollouts), v.output("REVISIONS"))
		s.check(v.Rollouts[3].Cluster != "" && strings.Contains(v.read("summary.md"), "Cluster"), "the reports do not name the cluster")
		s.install(db.at("v2"))
		s.gate("web", "deploy/web", "sts/web", "--revision", revisions).named("revisions-given-back").ends(superseded, "NewerUpdate").
			kinds(map[string]string{"rollout/web": "Completed", "deployment/web": "Completed", "statefulset/web": "NewerUpdate"})

		// The Role for these flags allows the listing of Deployments, and of no other kind that is left out.
		s.gate("-l", "release=shop").named("selector-leaves-out").ends(passed, "AlreadyStable", "not gated: deployment/web; --kinds all")
		s.gate("-f", s.manifestFile(web.yaml(), worker.yaml(), db.yaml())).named("manifests-leave-out").
			ends(passed, "Completed", "not gated: deployment/web, statefulset/web")
	}, v110)
	on(t, "deployment-behind-a-workloadref", func(s *scenario) {
		a := s.deploy(app{viaDeployment: true, meta: labelled})
		s.must(s.Patch(deployment, "checkout-pods", "{metadata: {"+labelled+"}}"))
		s.apply(a.at("missing").yaml())
		want, role := map[string]string{"rollout/checkout": "ImagePullFailed"}, s.leastRole("--kinds", "all")
		s.prepareAs(role, "deployment/checkout-pods", "--image", "checkout:missing", "--grace", "1s").start().ends(failed, "ImagePullFailed").kinds(want)
		s.gate("-l", "release=shop", "--kinds", "all", "--grace", "1s").named("by-label").ends(failed, "ImagePullFailed").kinds(want)
	}, v110)
	on(t, "deployment-without-pods", func(s *scenario) {
		b := s.install(builtin{kind: deployment})
		s.prepareAs(without(s.leastRole(b.arg()), "pods"), b.arg(), "--image", b.image()).named("may-not-read-pods").start().ends(passed, "Completed").warns("MissingAccess")
		s.prepareAs(without(s.leastRole(b.arg()), "replicasets"), b.arg()).named("may-not-read-replicasets").start().ends(errored, "Forbidden")
		s.gate("deployment/workers").named("mistyped").ends(errored, "RolloutNotFound", `no Deployment "workers"`)
		b.replicas = "0"
		s.update(b.at("v2")).ends(passed, "Completed").warns("NoReplicas")
	}, v110)
	on(t, "hook-jobs", func(s *scenario) {
		worker := s.install(builtin{kind: deployment})
		hook := builtin{kind: job, name: "migrate", tag: "pass-1s", spec: "backoffLimit: 0", meta: "annotations: {helm.sh/hook: pre-upgrade}"}
		gateOf := func(situation string, worker builtin) *gate {
			return s.gate("-f", s.manifestFile(worker.yaml(), hook.yaml()), "--kinds", "all").named(situation)
		}
		gateOf("never-seen", worker).ends(passed, "Completed").kinds(map[string]string{"deployment/worker": "Completed", "job/migrate": "HookNotSeen"})

		// The last release's hook is still there when the gate starts, and Helm then replaces it.
		s.apply(hook.yaml())
		s.awaitKind(job, "migrate", mentions("status.conditions", "Complete"))
		g := gateOf("replaced", worker.at("v2")).await("waiting: ").keepsWaiting(2 * time.Second)
		s.must(s.Delete(job, "migrate"))
		s.awaitGone(hook)
		s.apply(hook.withSpec("activeDeadlineSeconds: 2, parallelism: 0").yaml())
		g.await("job/migrate  failed")
		s.apply(worker.at("v2").yaml())
		g.ends(failed, "JobFailed", "DeadlineExceeded")
	}, v110)
}

func TestClusterWithoutArgoRollouts(t *testing.T) {
	t.Parallel()
	on(t, "no-argo-rollouts", func(s *scenario) {
		b := s.install(builtin{kind: deployment, meta: "labels: {release: shop}"}).at("v2")
		s.update(b).ends(passed, "Completed").warns()
		s.gate("-l", "release=shop", "--kinds", "all", "--image", b.image()).named("by-label").ends(passed, "Completed").kinds(map[string]string{"deployment/worker": "Completed"})
		s.gate("worker").named("name-without-kind").ends(errored, "CRDMissing", "deployment/NAME")
	}, cluster.NoArgo)
}
