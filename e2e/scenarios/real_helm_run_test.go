//go:build real

package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

func TestRealHelmRun(t *testing.T) {
	t.Parallel()
	onRealNode(t, "helm-hook-is-deleted", func(s *scenario) {
		h := s.using(helm4)
		hook := helmHook("pre-install", "hook-failed").running(`command: [sh, -c, "echo column total already exists; exit 1"]`)
		hook.repository = s.repository()
		s.push(hook.image())
		h.running(nil, h.chart(hook.yaml(), helmSettings("a"))).start().ends(failed, "HookFailed", "column total already exists")
		s.awaitGone(hook)
	})
	// Only the ConfigMap changes, so the pods fail on their old template.
	onRealNode(t, "helm-bad-configuration", func(s *scenario) {
		h := s.using(helm4)
		worker := builtin{kind: deployment, repository: s.repository(), pod: "volumes: [{name: settings, configMap: {name: settings}}]"}
		worker.container = "volumeMounts: [{name: settings, mountPath: /settings}], " +
			shell("while [ $(cat /settings/mode) = good ]; do sleep 1; done; echo unknown mode; exit 1")
		s.push(worker.image())
		h.established(worker.yaml(), helmSettings("good"))

		g := h.running(slices.Concat(rollingBack, []string{"--soak", "2m"}), h.chart(worker.yaml(), helmSettings("bad"))).start().await("soaking")
		// The kubelet refreshes a volume once a minute, or when its pod changes.
		g.repeatedly(2*time.Second, func() {
			pods, _ := s.List(cluster.Pod, "") // the next round tries again
			for _, pod := range pods {
				_ = s.Patch(cluster.Pod, pod.GetName(), fmt.Sprintf(`{metadata: {annotations: {touched: "%d"}}}`, time.Now().Unix()))
			}
		})
		g.ends(failed, "SoakFailed", "unknown mode").helmRollback(true, "revision 1")
		h.hasSettings("good")
		h.hasHistory("superseded", "superseded", "to 1")
	})
	for name, onFailure := range map[string]string{"helm-before-the-push": "rollback", "helm-before-the-push-aborted": "abort"} {
		onRealNode(t, name, func(s *scenario) {
			h := s.using(helm4)
			web := s.pushed(app{replicas: "1", container: shell(registry.Serve), strategy: canary(half, pause(1))})
			worker := builtin{kind: deployment, repository: s.repository()}
			s.push(worker.image())
			s.push(worker.at("late").image())
			h.established(web.yaml(), worker.yaml())

			flags, chart := []string{"--on-failure", onFailure}, h.chart(web.at("late").yaml(), worker.at("late").yaml())
			h.running(flags, chart).start().ends(failed, "ImagePullFailed")
			s.push(web.at("late").image())
			again := h.running(append(flags, "--grace", "30s"), chart).named("again").start()
			if onFailure == "abort" {
				again.ends(failed, "ImagePullFailed", "rollout-gate retry")
				again = h.writing("retry", shopRelease).named("retried").start()
			}
			again.ends(passed, "Completed")
			h.serves(web.at("late"))
			s.holds(worker.at("late"))
		})
	}
}
