package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

// checkout is the name of most Rollouts here.
const checkout = "checkout"

// app is a Rollout. Its text fields hold flow-style YAML.
type app struct {
	name, tag string
	// replicas is 2 if it is empty.
	replicas string
	strategy string
	// These hold further fields of the metadata, spec, pod spec and container.
	meta, spec, pod, container string
	// viaDeployment moves the template into a Deployment, behind a workloadRef.
	viaDeployment bool
}

func (a app) id() string { return cmp.Or(a.name, checkout) }

func (a app) image() string { return a.id() + ":" + cmp.Or(a.tag, "v1") }

func (a app) at(tag string) app {
	a.tag = tag
	return a
}

func (a app) yaml() string {
	selector := fmt.Sprintf("selector: {matchLabels: {app: %s}}", a.id())
	template := fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: app, image: %q, %s}], %s}}", a.id(), a.image(), a.container, a.pod)
	deployment := ""
	if a.viaDeployment {
		deployment = fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s-pods}\nspec: {replicas: 0, %s, %s}\n---\n", a.id(), selector, template)
		template = fmt.Sprintf("workloadRef: {apiVersion: apps/v1, kind: Deployment, name: %s-pods}", a.id())
	}
	return deployment + fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: %s, %s}\nspec: {replicas: %s, %s, %s, strategy: {%s}, %s}\n",
		a.id(), a.meta, cmp.Or(a.replicas, "2"), selector, template, cmp.Or(a.strategy, "canary: {}"), a.spec)
}

// Steps.
const (
	manualPause = "{pause: {}}"
	half        = "{setWeight: 50}"
)

func pause(seconds int) string { return fmt.Sprintf("{pause: {duration: %d}}", seconds) }

func templates(name string) string { return fmt.Sprintf("{templates: [{templateName: %s}]}", name) }

func analysis(name string) string { return "{analysis: " + templates(name) + "}" }

func canary(steps ...string) string { return canaryWith("", steps...) }

func canaryWith(fields string, steps ...string) string {
	return fmt.Sprintf("canary: {steps: [%s], %s}", strings.Join(steps, ", "), fields)
}

func deadline(seconds int) string { return fmt.Sprintf("progressDeadlineSeconds: %d", seconds) }

func (s *scenario) apply(manifests string) {
	s.Helper()
	s.must(s.Apply(manifests))
}

func (s *scenario) service(name string) {
	s.Helper()
	s.apply(fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: checkout}, ports: [{port: 80}]}}", name))
}

// blueGreen returns a blue-green strategy, and creates its Service.
func (s *scenario) blueGreen(fields ...string) string {
	s.service("active")
	return "blueGreen: {activeService: active, " + strings.Join(fields, ", ") + "}"
}

// istio returns the canary fields for routing by Istio subsets, and creates what they name.
func (s *scenario) istio() string {
	s.service(checkout)
	s.apply(`
apiVersion: networking.istio.io/v1alpha3
kind: VirtualService
metadata: {name: checkout}
spec:
  hosts: [checkout]
  http:
    - name: primary
      route:
        - {destination: {host: checkout, subset: stable}, weight: 100}
        - {destination: {host: checkout, subset: canary}, weight: 0}
---
apiVersion: networking.istio.io/v1alpha3
kind: DestinationRule
metadata: {name: checkout}
spec: {host: checkout, subsets: [{name: stable, labels: {app: checkout}}, {name: canary, labels: {app: checkout}}]}
`)
	return `trafficRouting: {managedRoutes: [{name: testers}, {name: shadow}], istio: {virtualService: {name: checkout, routes: [primary]},
	  destinationRule: {name: checkout, canarySubsetName: canary, stableSubsetName: stable}}}`
}

// deny makes an admission policy refuse an operation in this namespace. It
// returns once probe is refused, and gives back the way to lift the policy.
func (s *scenario) deny(group, resource, operation, message string, probe func() error) (lift func()) {
	s.Helper()
	s.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [%[2]q], apiVersions: ["*"], resources: [%[3]q], operations: [%[4]s]}]
  validations: [{expression: "false", message: %[5]q, reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, s.name, group, resource, operation, message))
	s.eventually("the policy to take effect", func() bool {
		err := probe()
		return err != nil && strings.Contains(err.Error(), message)
	})
	return func() { s.must(s.Delete("ValidatingAdmissionPolicyBinding", s.name)) }
}

func (s *scenario) freezeMesh() (thaw func()) {
	return s.deny("networking.istio.io", "virtualservices", "UPDATE", "mesh is frozen", func() error {
		return s.Patch(cluster.VirtualService, checkout, `{metadata: {labels: {probe: "yes"}}}`)
	})
}

// webMetric creates an AnalysisTemplate that wants at least 0.95 from the loopback server, and returns its name.
func (s *scenario) webMetric(name string, value float64, fields string) string {
	s.Helper()
	s.measure(name, value)
	s.apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: %s}, spec: {metrics: [
	  {name: %[1]s, successCondition: result >= 0.95, provider: {web: {url: %q, jsonPath: "{$.value}"}}, %s}]}}`, name, webMetrics.URL(s.name+"/"+name), fields))
	return name
}

func (s *scenario) measure(name string, value float64) { webMetrics.Set(s.name+"/"+name, value) }

// Fields of a web metric.
const (
	thrice  = "count: 3, interval: 1s"
	endless = "interval: 1s"
	lengthy = "count: 600, interval: 1s"
	// unsure makes a value between 0.5 and 0.95 inconclusive.
	unsure = "failureCondition: result < 0.5"
)

// jobMetric creates an AnalysisTemplate whose Job runs an image such as pass-2s, and returns its name.
func (s *scenario) jobMetric(name, tag string) string {
	s.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: %s}, spec: {metrics: [{name: %[1]s, provider: {job:
	  {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: test, image: "smoke:%s"}]}}}}}}]}}`, name, tag))
	return name
}

// deploy makes a first version stable.
func (s *scenario) deploy(a app) app {
	s.Helper()
	s.apply(a.yaml())
	s.awaitNamed(a.id(), cluster.Healthy)
	return a
}

// release applies a new version, and starts a gate that expects it.
func (s *scenario) release(a app, flags ...string) *gate {
	s.Helper()
	g := s.prepare(append([]string{a.id(), "--image", a.image()}, flags...)...)
	s.apply(a.yaml())
	return g.start()
}

// follow is release with the gate started first, so that it sees every state.
func (s *scenario) follow(a app, flags ...string) *gate {
	s.Helper()
	g := s.gate(append([]string{a.id(), "--image", a.image()}, flags...)...)
	g.await("waiting: ")
	s.apply(a.yaml())
	return g
}

type condition = func(*cluster.Object) bool

func (s *scenario) await(conditions ...condition) *cluster.Object {
	s.Helper()
	return s.awaitNamed(checkout, conditions...)
}

func (s *scenario) awaitNamed(name string, conditions ...condition) *cluster.Object {
	s.Helper()
	return s.awaitKind(cluster.Rollout, name, conditions...)
}

func (s *scenario) awaitKind(kind cluster.Kind, name string, conditions ...condition) *cluster.Object {
	s.Helper()
	object, err := s.WaitFor(kind, name, func(o *cluster.Object) bool {
		return !slices.ContainsFunc(conditions, func(holds condition) bool { return !holds(o) })
	})
	s.must(err)
	return object
}

func has(path, want string) condition {
	return func(o *cluster.Object) bool { return cluster.Field(o, strings.Split(path, ".")...) == want }
}

func mentions(path, want string) condition {
	return func(o *cluster.Object) bool {
		return strings.Contains(cluster.Field(o, strings.Split(path, ".")...), want)
	}
}

func revision(n int) condition {
	return func(o *cluster.Object) bool {
		return o.GetAnnotations()["rollout.argoproj.io/revision"] == fmt.Sprint(n)
	}
}

// stableAt holds once that revision is promoted and healthy.
func stableAt(n int) condition {
	return func(o *cluster.Object) bool {
		hash := cluster.Field(o, "status", "currentPodHash")
		return revision(n)(o) && cluster.Healthy(o) && has("status.stableRS", hash)(o)
	}
}

// awaitCompletion waits for revision 2 to be stable, and for the controller's
// event about that, which can trail by seconds on a busy machine.
func (s *scenario) awaitCompletion() {
	s.Helper()
	s.await(stableAt(2))
	s.awaitKind(cluster.Event, "", mentions("message", "completed update to revision 2 "))
}

func paused(o *cluster.Object) bool {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "pauseConditions")
	return len(conditions) > 0
}

func aborted(o *cluster.Object) bool { return cluster.Field(o, "status", "abortedAt") != "" }

// measuring holds for an AnalysisRun that has begun a measurement.
func measuring(o *cluster.Object) bool {
	return has("status.phase", "Running")(o) && mentions("status.metricResults", "measurements")(o)
}

func (s *scenario) rollout() *cluster.Object { return s.await() }

func (s *scenario) currentPods() []*cluster.Object {
	s.Helper()
	pods, err := s.List(cluster.Pod, "rollouts-pod-template-hash="+cluster.Field(s.rollout(), "status", "currentPodHash"))
	s.must(err)
	if len(pods) == 0 {
		s.Fatal("the current template has no pods")
	}
	return pods
}

// behave overrides what a pod does.
func (s *scenario) behave(pod *cluster.Object, behaviour string) {
	s.Helper()
	s.must(s.Patch(cluster.Pod, pod.GetName(), fmt.Sprintf(`{metadata: {annotations: {%q: %q}}}`, node.BehaviourAnnotation, behaviour)))
}

const foreignInstance = `labels: {argo-rollouts.argoproj.io/controller-instance-id: other}`

// dismissController makes the controller ignore the Rollout, as if it were down.
func (s *scenario) dismissController() {
	s.Helper()
	s.must(s.Patch(cluster.Rollout, checkout, "{metadata: {"+foreignInstance+"}}"))
}
