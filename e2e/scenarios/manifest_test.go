package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// expecting prepares a gate that reads the app's manifest from standard input.
func (s *scenario) expecting(a app, flags ...string) *gate {
	s.Helper()
	g := s.prepareAs(s.leastRole(), append([]string{"-f", "-"}, flags...)...)
	g.stdin = a.yaml()
	return g
}

// forbid makes the proxy refuse one path, as the API server would without the right.
func (g *gate) forbid(path string) {
	g.proxy.SetHook(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == path {
			faultproxy.WriteStatus(w, http.StatusForbidden, "forbidden")
		}
		return r.URL.Path == path
	})
}

// deployLoosely deploys an app with no check for unknown fields, as kubectl --validate=false does, so that the API server drops them.
func (s *scenario) deployLoosely(a app) {
	s.Helper()
	bare := a
	bare.container = ""
	s.deploy(bare)
	path := rolloutPath(s, a)
	if a.viaDeployment {
		path = fmt.Sprintf("/apis/apps/v1/namespaces/%s/deployments/%s-pods", s.name, a.id())
	}
	s.patchLoosely(path, fmt.Sprintf("{spec: {template: {spec: {containers: [{name: app, image: %q, %s}]}}}}", a.image(), a.container))
}

func rolloutPath(s *scenario, a app) string {
	return fmt.Sprintf("/apis/argoproj.io/v1alpha1/namespaces/%s/rollouts/%s", s.name, a.id())
}

// patchLoosely sends a merge patch whose unknown fields the API server drops.
func (s *scenario) patchLoosely(path, fields string) {
	s.Helper()
	patch, err := yaml.YAMLToJSON([]byte(fields))
	s.must(err)
	s.must(s.cluster.Client.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(path).Body(patch).Do(s.Context()).Error())
}

func TestManifestDifferences(t *testing.T) {
	t.Parallel()
	const stray = "spec.containers[app].resources.strayField"
	for name, viaDeployment := range map[string]bool{"field-pruned": false, "field-pruned-from-deployment": true} {
		on(t, name, func(s *scenario) {
			a := app{viaDeployment: viaDeployment, container: "resources: {strayField: 1}"}
			s.deployLoosely(a)
			s.expecting(a, "--strict", "--sync-timeout", "20s").start().ends(passed, "Completed", stray).warns("FieldPruned")

			a.container = "resources: {strayField: 1, limits: {memory: 1Gi}}"
			g := s.expecting(a).named("beside-a-new-limit").start().await("differences in spec.containers[app].resources.limits.memory (unset, not 1Gi)\n").keepsWaiting(2 * time.Second)
			s.apply(strings.Replace(a.yaml(), "strayField: 1, ", "", 1))
			g.ends(passed, "Completed", stray).pinned(2)
		}, v110, v17)
	}
	on(t, "schema-unreadable", func(s *scenario) {
		a := app{container: "resources: {strayField: 1}"}
		s.deployLoosely(a)
		g := s.expecting(a, "--sync-timeout", "2s")
		g.forbid("/openapi/v3/apis/argoproj.io/v1alpha1")
		g.start().ends(timedOut, "UpdateNotSynced", stray, "schema cannot be read")
	}, v110)
	on(t, "strategy-not-applied", func(s *scenario) {
		const field = "spec.strategy.canary.steps[0].setWeight"
		// The controller writes the spec back without its zero values, which must not count as a difference.
		fields := "dynamicStableScale: false, maxUnavailable: 0"
		check := "{analysis: {templates: [{templateName: " + s.webMetric("success-rate", 1, "") + ", clusterScope: false}]}}"
		a := s.deploy(app{strategy: canaryWith(fields, half, manualPause, pause(1), check)})
		v := s.expecting(a, "--strict").named("same").start().ends(passed, "Completed").warns()
		s.check(!v.sent(func(r faultproxy.Request) bool { return strings.HasPrefix(r.Path, "/openapi") }), "a manifest that matches cost a read of the schema")

		a.strategy = canaryWith(fields, "{setWeight: 20}", manualPause, pause(1), check)
		s.expecting(a).start().ends(passed, "Completed", field).warns("ManifestDiffers")
		g := s.expecting(a, "--strict").named("strict").start().await(field).keepsWaiting(2 * time.Second)
		s.apply(a.yaml())
		g.ends(passed, "Completed").warns()
	}, v110, v17)
	on(t, "removal-not-applied", func(s *scenario) {
		a := s.deploy(app{container: "env: [{name: DEBUG, value: 'on'}]", strategy: canary(manualPause)})
		lean := app{strategy: a.strategy}
		s.expecting(lean, "--strict").start().ends(passed, "Completed", "spec.containers[app].env[DEBUG]").warns("ManifestDiffers")

		// On an update that is under way, the variable is more likely a webhook's.
		s.apply(a.at("v2").yaml())
		s.await(paused)
		s.expecting(lean.at("v2"), "--on-pause", "pass").named("update-under-way").start().ends(passed, "PauseReached").warns()
	}, v110)
}
