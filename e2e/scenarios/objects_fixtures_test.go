package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// No operator of these kinds runs here. The scenarios write each status as the operator's source, or the Gateway API's specification, says.

const (
	loadBalancer = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}\n"
	plainService = "{apiVersion: v1, kind: Service, metadata: {name: inner}, spec: {ports: [{port: 80}]}}\n"
	// unusedClaim names a class that has no volume and no provisioner.
	unusedClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: reports},
spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`
)

// customRights let a deploy tool write the custom kinds, and the gate read them.
var customRights = []rbacv1.PolicyRule{{
	APIGroups: []string{"example.com", "cert-manager.io", "external-secrets.io", "gateway.networking.k8s.io"},
	Resources: []string{"*"}, Verbs: []string{"*"},
}, {APIGroups: []string{"batch"}, Resources: []string{"cronjobs"}, Verbs: []string{"*"}}}

func widget(size int) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {size: %d}}\n", size)
}

func certificateFor(host string) string {
	return fmt.Sprintf(`{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web},
spec: {secretName: web-tls, dnsNames: [%s], issuerRef: {name: authority}}}
`, host)
}

func externalSecretOf(key string) string {
	return fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: web},
spec: {secretStoreRef: {name: vault}, data: [{secretKey: url, remoteRef: {key: %s}}]}}
`, key)
}

func routeTo(gateway, service string) string {
	return fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web},
spec: {parentRefs: [{name: %s}], rules: [{backendRefs: [{name: %s, port: 80}]}]}}
`, gateway, service)
}

// cronJobOf is never due. pod holds further fields of its pod spec.
func cronJobOf(image, pod string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: report, labels: {part-of: shop}}, spec: {schedule: "0 0 30 2 *",
jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}], %s}}}}}}
`, image, pod)
}

// statusCondition names no generation if that is 0.
func statusCondition(kind, status string, generation int, reason, message string) string {
	text := fmt.Sprintf("type: %s, status: %q, reason: %s, message: %q, lastTransitionTime: %q",
		kind, status, reason, message, time.Now().UTC().Format(time.RFC3339))
	if generation > 0 {
		text += fmt.Sprint(", observedGeneration: ", generation)
	}
	return "{" + text + "}"
}

func conditionsOf(all ...string) string { return "conditions: [" + strings.Join(all, ", ") + "]" }

// reports waits until the object called web has that generation, and then writes fields of its status.
func (s *scenario) reports(kind cluster.Kind, generation int, fields string) {
	s.Helper()
	s.eventually(fmt.Sprint("generation ", generation, " of the ", kind), func() bool {
		o, err := s.Get(kind, "web")
		return err == nil && o.GetGeneration() == int64(generation)
	})
	s.must(s.PatchStatus(kind, "web", "{status: {"+fields+"}}"))
}

func (s *scenario) assignAddress() {
	s.Helper()
	s.reports("Service", 0, "loadBalancer: {ingress: [{ip: 192.0.2.1}]}")
}

// reportsRoute accepts a route that has never been edited.
func (s *scenario) reportsRoute(resolved string) {
	s.Helper()
	const generation = 1
	conditions := conditionsOf(statusCondition("Accepted", "True", generation, "Accepted", ""), resolved)
	s.reports(cluster.HTTPRoute, generation, "parents: [{parentRef: {name: edge}, controllerName: example.com/edge, "+conditions+"}]")
}

// refuseAddress gives the event of a cloud's service controller.
func (s *scenario) refuseAddress(message string) {
	s.Helper()
	s.reports("Service", 0, "")
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {name: web.1}, type: Warning, reason: SyncLoadBalancerFailed, message: %q,
involvedObject: {kind: Service, name: web, namespace: %s, uid: %s}}`, message, s.name, s.awaitKind("Service", "web").GetUID()))
}

// objects asserts the state of every other object, by its kind.
func (v verdict) objects(want ...string) verdict {
	v.Helper()
	var got []string
	for _, o := range v.Objects {
		got = append(got, o.Kind+"="+o.State)
	}
	slices.Sort(got)
	v.check(slices.Equal(got, slices.Sorted(slices.Values(want))), "got the objects %+v, want %v", v.Objects, want)
	return v
}

// warnsOfObjects asserts the reasons of the warnings about other objects.
func (v verdict) warnsOfObjects(want ...string) verdict {
	v.Helper()
	got := slices.DeleteFunc(strings.Split(v.output("WARNINGS"), ","), func(reason string) bool {
		return reason != "ObjectNotAwaited" && reason != "CronJobUntried"
	})
	v.check(slices.Equal(got, want), "got the warnings %v, want %v", got, want)
	return v
}

// mentions asserts that the text and the Markdown report both hold the words.
func (v verdict) mentions(words string) verdict {
	v.Helper()
	markdown := markdownEscape.ReplaceAllString(v.read("summary.md"), "$1")
	v.check(strings.Contains(v.stdout.String(), words) && strings.Contains(markdown, words), "a report lacks %q", words)
	return v
}
