package scenarios

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
)

const (
	modest = "resources: {requests: {cpu: 10m}}"
	// retagged is a tag that the webhook of mutateTemplates replaces.
	retagged = "floating"
)

// mutateTemplates installs a webhook that raises the CPU request of the namespace's workloads, and moves their images to a mirror.
func (s *scenario) mutateTemplates() {
	s.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(raiseAndMirror))
	s.Cleanup(func() {
		_ = s.Delete("MutatingWebhookConfiguration", s.name) // or the controllers would call a closed port
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [apps, argoproj.io], apiVersions: ["*"], resources: [deployments, rollouts], operations: [CREATE, UPDATE]}]
`, s.name, server.URL, base64.StdEncoding.EncodeToString(authority)))
	s.eventually("the webhook to take effect", func() bool {
		s.apply(builtin{kind: deployment, name: "probe", replicas: "0"}.yaml())
		return mentions("spec.template.spec.containers", "mirror.example.com")(s.awaitKind(deployment, "probe"))
	})
}

func raiseAndMirror(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var workload struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Image string } }
			}
		}
	}
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &workload) != nil {
		http.Error(w, "not a review of a workload", http.StatusBadRequest)
		return
	}
	const mirror, container = "mirror.example.com/", "/spec/template/spec/containers/0"
	image := mirror + strings.TrimPrefix(workload.Spec.Template.Spec.Containers[0].Image, mirror)
	image = strings.Replace(image, ":"+retagged, ":pinned", 1)
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: fmt.Appendf(nil, `[{"op":"add","path":"%[1]s/image","value":%[2]q},
			{"op":"add","path":"%[1]s/resources","value":{"requests":{"cpu":"100m"}}}]`, container, image),
	}
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
}

// deployingFile sets up a gate that expects the manifests, and applies them client-side.
func (s *scenario) deployingFile(manifests string, flags ...string) *gate {
	s.Helper()
	file := s.manifestFile(manifests)
	return s.deploying("kubectl apply --validate=false -f "+file, append([]string{"-f", file, "--kinds", "all", "--strict"}, flags...)...)
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	const raised, mirrored = "(100m, not 10m)", "mirror.example.com/"
	on(t, "admission-changes-a-deployment", func(s *scenario) {
		s.mutateTemplates()
		b := builtin{kind: deployment, container: modest}
		s.deployingFile(b.yaml()).start().ends(passed, "Completed", raised, mirrored+"worker:v1, not worker:v1").warns("ManifestDiffers")
		s.deployingFile(b.yaml()).named("re-run").start().ends(passed, "Completed", raised)
		s.gate("-f", s.manifestFile(b.yaml()), "--kinds", "all", "--sync-timeout", "2s").named("not-deployed").
			ends(timedOut, "UpdateNotSynced", raised, "admission")

		expecting := func(b builtin) []string {
			return []string{"-f", s.manifestFile(b.yaml()), "--kinds", "all", "--sync-timeout", "2s"}
		}
		s.deploying("true", expecting(b.running(modest+", args: [serve]"))...).named("nothing-applied").start().ends(timedOut, "UpdateNotSynced")
		s.deploying(s.applying(b.at("v3").yaml()), expecting(b.at("v2"))...).named("another-tag").start().ends(timedOut, "UpdateNotSynced")
		s.deployingFile(b.at("missing").yaml(), rollingBack...).named("bad-release").start().
			ends(failed, "ImagePullFailed", "worker:v3) is stable again").did("rollback")
	}, v110)
	for _, mode := range applyModes {
		on(t, "admission-under-run-"+mode.name, func(s *scenario) {
			s.mutateTemplates()
			b := builtin{kind: deployment, container: modest}
			running := func(b builtin) *gate { return s.gating(applyRights, mode.command(s, b.yaml())) }
			running(b).start().ends(passed, "Completed", raised, mirrored+"worker:v1, not worker:v1")
			running(b).named("re-run").start().ends(passed, "Completed", raised)
			running(b.at(retagged)).named("another-tag").start().ends(timedOut, "UpdateNotSynced", "worker:pinned, not worker:"+retagged)
		}, v110)
	}
	on(t, "drift-is-not-admission", func(s *scenario) {
		b := builtin{kind: deployment, container: modest}
		s.runAsAdmin(clientSideApply.command(s, b.yaml())...)
		s.runAsAdmin(s.kubectl("set", "resources", b.arg(), "--requests", "cpu=100m")...)
		s.deploying("true", "-f", s.manifestFile(b.yaml()), "--kinds", "all", "--sync-timeout", "2s").start().
			ends(timedOut, "UpdateNotSynced", raised)
	}, v110)
	on(t, "admission-changes-a-rollout", func(s *scenario) {
		s.mutateTemplates()
		a := s.deploy(app{container: modest, strategy: canary(half, pause(1))})
		s.deployingFile(a.at("v2").yaml()).start().ends(passed, "Completed", raised).pinned(2)
	}, v110)
	on(t, "feature-gate-drops-a-field", func(s *scenario) {
		b := s.install(builtin{kind: deployment, pod: "os: {name: linux}"}).at("v2").running("lifecycle: {stopSignal: SIGINT}")
		s.deployingFile(b.yaml()).start().ends(passed, "Completed", "lifecycle.stopSignal (unset, not SIGINT)")
	}, v110)
	on(t, "image-without-its-registry", func(s *scenario) {
		b := s.install(builtin{kind: deployment, repository: "registry.example.com/"})
		other := s.install(builtin{kind: deployment, name: "other"})
		s.deploying(s.applying(b.at("unready").yaml()), b.arg(), "--image", "worker:unready", "--on-failure", "rollback").start().
			ends(timedOut, "UpdateNotSynced", "--image registry.example.com/worker:unready").acted(0)
		s.deploying(s.applying(b.at("v2").yaml()), b.arg(), "--image", b.at("2").image()).named("stray-v").start().
			ends(timedOut, "UpdateNotSynced", "close but not the same")
		s.deploying(s.applying(b.at("v3").yaml()), b.arg(), other.arg(), "--image", "worker:v3").named("among-several").start().
			ends(timedOut, "UpdateNotSynced", "--image registry.example.com/worker:v3")

		// A command that has not changed the workload may have handed the release to something else.
		g := s.deploying("true", b.arg(), "--image", "worker:v3").named("not-changed").start().await("command succeeded")
		g.keepsWaiting(2 * time.Second)
		s.apply(builtin{kind: deployment, tag: "v3"}.yaml())
		g.ends(passed, "Completed")
	}, v110)
}

func TestChangesThatRestartNothing(t *testing.T) {
	t.Parallel()
	on(t, "quantity-respelt", func(s *scenario) {
		b := s.install(builtin{kind: deployment, container: "resources: {limits: {memory: 1073741824}}"})
		s.update(b.running("resources: {limits: {memory: 1Gi}}"), impatient...).ends(passed, "Completed").pinned(1)
		s.update(b.running("resources: {limits: {memory: 1G}}"), impatient...).named("another-amount").ends(passed, "Completed").pinned(2)
	}, v110)
	on(t, "template-has-the-hash-label", func(s *scenario) {
		labelled := func(b builtin) string {
			return strings.Replace(b.yaml(), "template: {metadata: {labels: {", "template: {metadata: {labels: {pod-template-hash: copied, ", 1)
		}
		b := builtin{kind: deployment}
		s.deployingFile(labelled(b), impatient...).start().ends(passed, "Completed").pinned(1)
		s.deployingFile(labelled(b.at("missing")), rollingBack...).named("bad-release").start().
			ends(failed, "ImagePullFailed", "(worker:v1) is stable again").did("rollback")
	}, v110)

	on(t, "only-the-steps-change", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("v2")
		s.follow(a).named("before").ends(passed, "Completed")
		s.awaitCompletion(2)
		a.strategy = canary(half, analysis(s.webMetric("success-rate", 0, "")))
		deploying := func(a app) *gate {
			return s.deploying("sleep 1; "+s.applying(a.yaml()), checkout, "--image", a.image(), "--strict")
		}
		deploying(a).start().ends(passed, "Completed", "a new check has not run").warns("AnalysisNotFound")
		deploying(a).named("re-run").start().ends(passed, "Completed", "a new check has not run")
		deploying(a.at("v3")).named("next-release").start().ends(failed, "AnalysisFailed")
	}, v110)
	on(t, "re-run-of-a-skipped-check", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 1, "")))}).at("v2")
		s.apply(a.yaml())
		s.await(revision(2), paused)
		_, err := s.Argo("promote", checkout, "--full")
		s.must(err)
		s.awaitCompletion(2)
		a.replicas = "3"
		s.deploying("sleep 1; "+s.applying(a.yaml()), checkout, "--image", a.image(), "--strict").start().ends(unverified, "AnalysisSkipped")
	}, v110)
	on(t, "blue-green-gains-an-analysis", func(s *scenario) {
		a := s.deploy(app{strategy: s.blueGreen()}).at("v2")
		s.apply(a.yaml())
		s.awaitCompletion(2)
		a.strategy = s.blueGreen("prePromotionAnalysis: " + templates(s.webMetric("success-rate", 1, "")))
		s.deploying("sleep 1; "+s.applying(a.yaml()), checkout, "--image", a.image(), "--strict").start().
			ends(passed, "Completed", "a new check has not run")
	}, v110)
}
