package scenarios

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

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

func (s *scenario) quota(resource, limit string) {
	s.Helper()
	s.apply(fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: budget}, spec: {hard: {%s: %q}}}", resource, limit))
	s.awaitKind("ResourceQuota", "budget", mentions("status.used", resource))
}
