package scenarios

import (
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// variables gives a container these env variables. With resources, the controller of Rollouts leaves it as it was applied.
func variables(names ...string) string {
	var all []string
	for _, name := range names {
		all = append(all, "{name: "+name+", value: x}")
	}
	return "resources: {requests: {cpu: 1m}}, env: [" + strings.Join(all, ", ") + "]"
}

func TestTemplatesOnly(t *testing.T) {
	t.Parallel()
	applied := func(s *scenario, b builtin) {
		s.Helper()
		s.runAsAdmin(serverSideApply.command(s, b.yaml())...)
		s.awaitKind(b.kind, b.id(), settled)
	}
	undo := func(s *scenario, target string) *gate {
		return s.command("rollback", target, "--revision", "2", "--to-revision", "1")
	}
	// takesTheFix applies v3 with no --force-conflicts. The variable that the restore brought back must not outlive it.
	takesTheFix := func(s *scenario, b builtin) {
		s.Helper()
		applied(s, b.at("v3").running(variables("KEPT")))
		s.holds(b.at("v3"))
		s.check(!mentions("spec.template", "DROPPED")(s.awaitKind(b.kind, b.id())), "a restored variable has outlived the next apply")
	}
	twoVersions := func(s *scenario, b builtin) {
		applied(s, b.running(variables("KEPT", "DROPPED")))
		applied(s, b.at("v2").running(variables("KEPT", "ADDED")))
	}
	for _, kind := range []cluster.Kind{deployment, statefulSet, daemonSet} {
		b := builtin{kind: kind}
		on(t, "apply-after-restore-of-"+strings.ToLower(string(kind)), func(s *scenario) {
			twoVersions(s, b)
			undo(s, b.arg()).start().ends(passed, "Restored", "only the pod template went back").acted(1, "rollback").warns("TemplatesOnly")
			undo(s, b.arg()).named("again").start().ends(passed, "Restored").acted(0, "rollback")
			takesTheFix(s, b)
		}, v110)
	}
	for name, a := range map[string]app{"rollout": {}, "workload-ref": {viaDeployment: true}} {
		on(t, "apply-after-restore-of-"+name, func(s *scenario) {
			a.container = variables("KEPT")
			for i, tag := range []string{"v1", "v2"} {
				s.runAsAdmin(serverSideApply.command(s, a.at(tag).yaml())...)
				s.await(stableAt(i + 1))
			}
			// Only a manifest tells rbac where a Rollout keeps its template.
			role := s.leastRole("--command", "rollback", "-f", s.manifestFile(a.yaml()))
			g := s.prepareAs(role, checkout, "--revision", "2")
			g.command = "rollback"
			g.start().ends(passed, "Restored").warns("TemplatesOnly")
			s.runAsAdmin(serverSideApply.command(s, a.at("v3").yaml())...)
			s.await(stableAt(4))
		}, v110)
	}
	worker := builtin{kind: deployment}
	on(t, "killed-before-handing-back", func(s *scenario) {
		twoVersions(s, worker)
		g := undo(s, worker.arg())
		g.cutOffAfter(1)
		g.kill()
		undo(s, worker.arg()).named("again").start().ends(passed, "Restored").acted(0, "rollback").warns("TemplatesOnly")
		takesTheFix(s, worker)
	}, v110)
	on(t, "restore-that-only-removes", func(s *scenario) {
		applied(s, worker.running(variables("KEPT")))
		applied(s, worker.running(variables("KEPT", "ADDED")))
		undo(s, worker.arg()).start().ends(passed, "Restored")
		undo(s, worker.arg()).named("again").start().ends(passed, "Restored").acted(0, "rollback")
	}, v110)
	on(t, "restore-behind-helm", func(s *scenario) {
		b := builtin{kind: deployment, meta: "annotations: {meta.helm.sh/release-name: shop}"}
		twoVersions(s, b)
		undo(s, b.arg()).start().ends(passed, "Restored", "helm/shop").warns("TemplatesOnly")
	}, v110)
	on(t, "restored-pods-lack-config", func(s *scenario) {
		s.apply(settingsOf("settings-1", "mode: one") + "---\n" + settingsOf("settings-2", "mode: two"))
		applied(s, worker.running(readsSettings("settings-1")))
		applied(s, worker.at("v2").running(readsSettings("settings-2")))
		s.must(s.Delete(configMap, "settings-1"))
		undo(s, worker.arg()).start().ends(stalled, "NotUndone", "ConfigMap settings-1 is gone").acted(1, "rollback?")
		undo(s, worker.arg()).named("again").start().ends(stalled, "NotUndone", "ConfigMap settings-1 is gone").acted(0, "rollback?")
		s.apply(settingsOf("settings-1", "mode: one"))
		undo(s, worker.arg()).named("mended").start().ends(passed, "Restored").acted(0, "rollback")
	}, v110)
	on(t, "restored-pods-need-a-secret", func(s *scenario) {
		s.apply("{apiVersion: v1, kind: Secret, metadata: {name: keys}}")
		applied(s, worker.running("envFrom: [{secretRef: {name: keys}}, {configMapRef: {name: absent, optional: true}}]"))
		applied(s, worker.at("v2"))
		undo(s, worker.arg()).start().ends(passed, "Restored", "Secret keys", "did not look").warns("TemplatesOnly", "ConfigUnseen")
	}, v110)
}
