package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

// hides asserts that the texts are in no log, report or recording.
func (v verdict) hides(secrets ...string) {
	v.Helper()
	outputs := map[string]string{"the log": v.stdout.String() + v.stderr.String()}
	for _, name := range []string{"result.json", "recording.jsonl", "junit.xml", "summary.md", "gate.env"} {
		outputs[name] = v.read(name)
	}
	for name, output := range outputs {
		for _, secret := range secrets {
			v.check(!strings.Contains(output, secret), "%s holds %q", name, secret)
		}
	}
}

func TestSecrets(t *testing.T) {
	t.Parallel()
	// The controller's event says "Full promotion requested", and a late gate has nothing else to go by.
	on(t, "secret-is-a-word-of-the-controller", func(s *scenario) {
		a := s.deploy(app{
			container: "env: [{name: AUTH_MODE, value: request}, {name: API_TOKEN, value: promotion requested}, {name: DB_PASSWORD, value: checkout}, {name: SECRET, value: revision}]",
			strategy:  canary(manualPause, analysis(s.webMetric("success-rate", 0.1, ""))),
		}).at("v2")
		s.apply(a.yaml())
		s.await(has("status.phase", "Paused"))
		s.must(s.PromoteFull(checkout))
		s.await(stableAt(2))
		s.awaitKind("Event", "", mentions("message", "Full promotion requested"))
		s.gate(checkout, "--image", a.image()).ends(unverified, "AnalysisSkipped", "promote --full skipped it", "checkout").hides("***")
	}, v110)
	on(t, "secret-argument-in-a-url", func(s *scenario) {
		const token = "tok3n-in-the-path"
		// The error for a dropped connection quotes the whole URL.
		provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		s.Cleanup(provider.Close)
		s.apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: down}, spec: {args: [{name: api-token, value: %s}],
		  metrics: [{name: success-rate, consecutiveErrorLimit: 0, provider: {web: {url: "%s/{{args.api-token}}/rate"}}}]}}`, token, provider.URL))
		a := s.deploy(app{strategy: canary(analysis("down"))})
		s.apply(a.at("v2").yaml())
		s.await(aborted, mentions("status.message", token))
		s.gate(checkout).ends(failed, "AnalysisError", "/rate").hides(token)

		// The next update has no run that names the argument, and the events of the last one remain.
		a.strategy = canary(manualPause)
		s.apply(a.at("v3").yaml())
		s.gate(checkout, "--image", "checkout:v3", "--on-pause", "exit").named("next-update").ends(atPause, "AwaitingPromotion").hides(token)
	}, v110)
	on(t, "secrets-in-a-log", func(s *scenario) {
		a := s.deploy(app{
			container: `env: [{name: SIGNING_KEY, value: "first-k3y-line\nsecond-k3y-line\n"}], args: [--db-password, on-the-c0mmand-line]`,
			strategy:  canary(half, manualPause),
		})
		g := s.release(a.at("v2"), "--grace", "3s").await("paused until promoted")
		pod := s.currentPods()[0]
		const printed = "first-k3y-line\nsecond-k3y-line\nlogin on-the-c0mmand-line refused\npassword='qu0ted one'\nredis://app:sl/a@sh3d@cache wss://feed.test/?sig=s1gned"
		s.must(s.Patch(cluster.Pod, pod.GetName(), fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, node.LogAnnotation, printed)))
		s.behave(pod, "crash")
		g.ends(failed, "CrashLoop", "refused", "@cache").hides("k3y", "c0mmand", "qu0ted", "sh3d", "s1gned")
	}, v110)
}
