package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

// objectCase is an upgrade of a chart whose Deployment is fine.
type objectCase struct {
	// before and after are the other objects of the two revisions.
	before, after []string
	// earlier writes the statuses of the first revision, and meanwhile those of the second.
	earlier, meanwhile func(*scenario)

	code          int
	reason, cause string
	objects       []string
	warnings      []string
	// mention is in the reports of a release that passes.
	mention string
}

const (
	// operatorLag is how long an old status stands in these scenarios.
	operatorLag = 5 * time.Second
	// objectDeadline leaves time for that on a busy machine.
	objectDeadline = "20s"
)

var oldWorker, newWorker = builtin{kind: deployment}, builtin{kind: deployment, tag: "v2"}

func readyAt(generation int) string {
	return conditionsOf(statusCondition("Ready", "True", generation, "Ready", ""))
}

func objectCases() map[string]objectCase {
	rejectWidget := func(generation int) string {
		return conditionsOf(statusCondition("Ready", "False", generation, "TooLarge", "size must be at most 5"))
	}
	issued := func(s *scenario) { s.reports(cluster.Certificate, 1, readyAt(1)) }
	outdated := statusCondition("Ready", "False", 2, "RequestChanged", "the names have changed")
	synced := func(s *scenario) {
		s.reports(cluster.ExternalSecret, 1, "syncedResourceVersion: 1-abc, "+readyWithNoGeneration())
	}
	resolved := statusCondition("ResolvedRefs", "True", 1, "ResolvedRefs", "")
	return map[string]objectCase{
		"operator-is-down": {
			after:   []string{widget(1)},
			objects: []string{"Widget=notJudged"}, mention: "not judged: Widget web has no status",
		},
		"certificate-is-issued-again": {
			before: []string{certificateFor("a.test")}, after: []string{certificateFor("b.test")}, earlier: issued,
			meanwhile: func(s *scenario) {
				s.reports(cluster.Certificate, 2, "")
				time.Sleep(operatorLag)
				s.reports(cluster.Certificate, 2, readyAt(2))
			},
			objects: []string{"Certificate=ready"}, mention: "1 ready, 0 not ready, 0 not judged",
		},
		"certificate-keeps-its-old-status": {
			before: []string{certificateFor("a.test")}, after: []string{certificateFor("b.test")}, earlier: issued,
			code: stalled, reason: "ObjectNotReady", cause: "is at generation 2, and its status is about 1",
			objects: []string{"Certificate=notReady"},
		},
		"certificate-is-refused": {
			before: []string{certificateFor("a.test")}, after: []string{certificateFor("b.test")}, earlier: issued,
			meanwhile: func(s *scenario) {
				s.reports(cluster.Certificate, 2, conditionsOf(outdated, statusCondition("Issuing", "True", 2, "RequestChanged", "")))
				time.Sleep(operatorLag)
				refused := statusCondition("Issuing", "False", 2, "Failed", "the authority refuses b.test")
				s.reports(cluster.Certificate, 2, conditionsOf(outdated, refused))
			},
			code: failed, reason: "ObjectFailed", cause: "the authority refuses b.test", objects: []string{"Certificate=notReady"},
		},
		"route-is-accepted": {
			after: []string{plainService, routeTo("edge", "inner")}, meanwhile: func(s *scenario) { s.reportsRoute(resolved) },
			objects: []string{"HTTPRoute=ready", "Service=notJudged"},
		},
		"route-to-no-service": {
			after: []string{routeTo("edge", "misspelt")},
			meanwhile: func(s *scenario) {
				s.reportsRoute(statusCondition("ResolvedRefs", "False", 1, "BackendNotFound", "there is no Service misspelt"))
			},
			code: stalled, reason: "ObjectNotReady", cause: "ResolvedRefs=False (BackendNotFound): there is no Service misspelt",
			objects: []string{"HTTPRoute=notReady"},
		},
		"route-to-no-gateway": {
			after: []string{routeTo("misspelt", "inner")},
			code:  stalled, reason: "ObjectNotReady", cause: "has no status from Gateway misspelt", objects: []string{"HTTPRoute=notReady"},
		},
		"load-balancer-gets-an-address": {
			after: []string{loadBalancer},
			meanwhile: func(s *scenario) {
				s.refuseAddress("try again")
				time.Sleep(operatorLag)
				s.assignAddress()
			},
			objects: []string{"Service=ready"},
		},
		"load-balancer-gets-no-address": {
			after: []string{loadBalancer}, meanwhile: func(s *scenario) { s.refuseAddress("the quota of addresses is used up") },
			code: stalled, reason: "ObjectNotReady", cause: "SyncLoadBalancerFailed: the quota of addresses is used up",
			objects: []string{"Service=notReady"},
		},
		"claim-of-a-cronjob": {
			after:   []string{unusedClaim, cronJobOf(newWorker.image(), "volumes: [{name: out, persistentVolumeClaim: {claimName: reports}}]")},
			objects: []string{"CronJob=notJudged", "PersistentVolumeClaim=notReady"}, warnings: []string{"ObjectNotAwaited"},
			mention: "PersistentVolumeClaim reports is Pending",
		},
		"cronjob-gets-an-untried-image": {
			before: []string{cronJobOf("report:v1", "")}, after: []string{cronJobOf("reprot:v2", "")},
			objects: []string{"CronJob=notJudged"}, warnings: []string{"CronJobUntried"}, mention: "no pod of this release has run reprot:v2",
		},
		"external-secret-gets-a-bad-key": {
			before: []string{externalSecretOf("db")}, after: []string{externalSecretOf("bd")}, earlier: synced,
			meanwhile: func(s *scenario) {
				s.reports(cluster.ExternalSecret, 2, "")
				time.Sleep(operatorLag)
				missing := statusCondition("Ready", "False", 0, "SecretSyncedError", "the provider has no such entry")
				s.reports(cluster.ExternalSecret, 2, conditionsOf(missing))
			},
			code: stalled, reason: "ObjectNotReady", cause: "the provider has no such entry", objects: []string{"ExternalSecret=notReady"},
		},
		"old-ready-turns-false": {
			before: []string{widget(1)}, after: []string{widget(9)},
			earlier: func(s *scenario) { s.reports(cluster.Widget, 1, readyWithNoGeneration()) },
			meanwhile: func(s *scenario) {
				s.reports(cluster.Widget, 2, "")
				time.Sleep(operatorLag)
				s.reports(cluster.Widget, 2, rejectWidget(0))
			},
			code: stalled, reason: "ObjectNotReady", cause: "Ready=False (TooLarge): size must be at most 5", objects: []string{"Widget=notReady"},
		},
		"old-ready-stands": {
			before: []string{widget(1)}, after: []string{widget(2)},
			earlier: func(s *scenario) { s.reports(cluster.Widget, 1, readyWithNoGeneration()) },
			objects: []string{"Widget=ready"},
		},
		"untouched-object-was-broken": {
			before: []string{widget(9)}, after: []string{widget(9)},
			earlier: func(s *scenario) { s.reports(cluster.Widget, 1, rejectWidget(1)) },
			objects: []string{"Widget=notReady"}, warnings: []string{"ObjectNotAwaited"}, mention: "which this release left alone",
		},
	}
}

func readyWithNoGeneration() string { return readyAt(0) }

// begin installs the first revision, and returns the chart of the second.
func (c objectCase) begin(s *scenario) (*helmUser, string) {
	s.Helper()
	h := s.using(helm4)
	h.upgrade(append([]string{oldWorker.yaml()}, c.before...)...)
	s.awaitKind(deployment, oldWorker.id(), settled)
	if c.earlier != nil {
		c.earlier(s)
	}
	return h, h.chart(append([]string{newWorker.yaml()}, c.after...)...)
}

func (c objectCase) operate(s *scenario) {
	if c.meanwhile != nil {
		c.meanwhile(s)
	}
}

// gradeHelm plays the case with helm upgrade --wait. Its timeout is the right answer only where the gate's deadline is.
func (c objectCase) gradeHelm(s *scenario) string {
	h, chart := c.begin(s)
	var printed output
	cmd := h.asAdmin(h.upgradeArgs(chart, "--wait", "--timeout", "30s")...)
	cmd.Stderr = &printed
	s.must(cmd.Start())
	c.operate(s)
	_ = cmd.Wait() // the exit code is what counts
	if strings.Contains(printed.String(), "deadline exceeded") && c.code != stalled {
		return "hang"
	}
	return grade(c.code, cmd.ProcessState.ExitCode())
}

// gateOn sets up "rollout-gate run FLAGS -- helm upgrade" for a chart that may have custom kinds.
func (h *helmUser) gateOn(chart string, flags ...string) *gate {
	h.Helper()
	args := slices.Concat([]string{"--soak", "0", "--grace", "3s", "--progress-deadline", objectDeadline}, flags, []string{"--", "helm"})
	return h.withRights(slices.Concat(helmRights, customRights), "run", append(args, h.upgradeArgs(chart)...)...)
}

func TestOtherObjects(t *testing.T) {
	t.Parallel()
	for name, c := range objectCases() {
		on(t, name, func(s *scenario) {
			h, chart := c.begin(s)
			g := h.gateOn(chart).start()
			c.operate(s)
			v := g.ends(c.code, cmp.Or(c.reason, "Completed"), c.cause).objects(c.objects...).warnsOfObjects(c.warnings...).mentions(c.mention)
			if *compare != "" {
				v.noteGrades(grade(c.code, v.ExitCode), c.gradeHelm(begin(s.T, name+"-helm", cluster.NoArgo)))
			}
		}, cluster.NoArgo)
	}
}

func TestObjectsAndTheRelease(t *testing.T) {
	t.Parallel()
	for name, breaks := range map[string]bool{"service-renamed-under-a-route": true, "service-removed-beside-a-route": false} {
		on(t, name, func(s *scenario) {
			renamed, route := strings.Replace(plainService, "inner", "other", 1), routeTo("edge", "inner")
			c := objectCase{before: []string{plainService, renamed, route}, after: []string{plainService, route}}
			if breaks {
				c.after[0] = renamed
			}
			h, chart := c.begin(s)
			s.reportsRoute(statusCondition("ResolvedRefs", "True", 1, "ResolvedRefs", ""))
			g := h.gateOn(chart).start()
			if !breaks {
				g.ends(passed, "Completed").objects("HTTPRoute=ready", "Service=notJudged")
				return
			}
			g.await("waiting: HTTPRoute web")
			s.reportsRoute(statusCondition("ResolvedRefs", "False", 1, "BackendNotFound", "there is no Service inner"))
			g.ends(stalled, "ObjectNotReady", "there is no Service inner")
		}, cluster.NoArgo)
	}
	applying := func(s *scenario, documents []string, flags ...string) *gate {
		flags = append([]string{"--progress-deadline", objectDeadline}, flags...)
		return s.gating(slices.Concat(applyRights, customRights), clientSideApply.command(s, documents...), flags...)
	}
	on(t, "object-stalls-and-is-rolled-back", func(s *scenario) {
		h, chart := objectCase{after: []string{loadBalancer}}.begin(s)
		h.gateOn(chart, "--on-failure", "rollback").start().ends(stalled, "ObjectNotReady", "no address").
			objects("Service=notReady").confirmsRollback(true)
		s.holds(oldWorker)
	}, cluster.NoArgo)
	on(t, "object-stalls-a-rerun", func(s *scenario) {
		h := s.using(helm4)
		h.upgrade(oldWorker.yaml(), loadBalancer)
		h.gateOn(h.chart(oldWorker.yaml(), loadBalancer)).start().ends(stalled, "ObjectNotReady", "no address")
	}, cluster.NoArgo)
	on(t, "object-of-a-named-release", func(s *scenario) {
		h := s.using(helm4)
		h.upgrade(oldWorker.yaml(), loadBalancer, widget(1))
		g := h.following("wait", shopRelease).start().await("Service web is a load balancer with no address").keepsWaiting(3 * time.Second)
		s.assignAddress()
		g.ends(passed, "Completed").objects("Service=ready", "Widget=notJudged").mentions("not judged: Widget web cannot be read")
	}, cluster.NoArgo)
	on(t, "object-alone-in-an-apply", func(s *scenario) {
		g := applying(s, []string{widget(9)}).start()
		s.reports(cluster.Widget, 1, conditionsOf(statusCondition("Stalled", "True", 1, "TooLarge", "size must be at most 5")))
		g.ends(failed, "ObjectFailed", "size must be at most 5").objects("Widget=notReady")
	}, cluster.NoArgo)
	on(t, "object-left-out-by-a-target", func(s *scenario) {
		applying(s, []string{oldWorker.yaml(), loadBalancer}, oldWorker.arg()).start().ends(passed, "Completed").objects("Service=notJudged")
	}, cluster.NoArgo)
	on(t, "object-holds-a-promotion", func(s *scenario) {
		a := s.deploy(app{strategy: canary(manualPause)})
		g := applying(s, []string{a.at("v2").yaml(), loadBalancer}, "--on-pause", "promote", "--progress-deadline", "60s").start()
		s.await(revision(2), paused)
		g.await("no address").keepsWaiting(5 * time.Second)
		s.check(paused(s.rollout()), "the Rollout was promoted while its load balancer had no address")
		s.assignAddress()
		g.ends(passed, "Completed").objects("Service=ready")
	}, v110)
	on(t, "claim-binds", func(s *scenario) {
		s.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: spare}, spec: {storageClassName: spare,
capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /spare}}}`)
		claim := strings.Replace(unusedClaim, "storageClassName: none", "storageClassName: spare", 1)
		applying(s, []string{oldWorker.yaml(), claim}, "--soak", "5s").start().ends(passed, "Completed").
			objects("PersistentVolumeClaim=ready").warnsOfObjects()
	}, cluster.NoArgo)
	for name, c := range map[string]struct {
		kind         cluster.Kind
		plural       string
		code         int
		reason, want string
	}{
		"crd-is-established":    {"Doodad", "doodads", passed, "Completed", "ready"},
		"crd-takes-a-used-name": {cluster.Widget, "namesakes", failed, "ObjectFailed", "notReady"},
	} {
		on(t, name, func(s *scenario) {
			g := applying(s, []string{oldWorker.yaml(), cluster.CRDOf(c.kind, c.plural) + "\n"})
			g.access.Token = s.Admin().Token // a Role cannot grant a kind that has no namespace
			v := g.start().ends(c.code, c.reason).objects("CustomResourceDefinition=" + c.want)
			s.check(len(v.Objects) == 1 && v.Objects[0].Namespace == "", "got %+v, want no namespace", v.Objects)
		}, cluster.NoArgo)
	}
	on(t, "selector-names-cronjobs", func(s *scenario) {
		worker := s.install(builtin{kind: deployment, meta: "labels: {part-of: shop}"})
		s.apply(cronJobOf("report:v1", ""))
		args := []string{"-l", "part-of=shop", "--strict", "--image", worker.image()}
		s.gate(args...).ends(passed, "Completed").warnsOfObjects("CronJobUntried").mentions("not gated: cronjob/report")
		s.prepareAs(without(s.leastRole(args...), "cronjobs"), args...).named("unreadable").start().ends(passed, "Completed").warnsOfObjects()
	}, cluster.NoArgo)
}

// manyObjects returns that many objects of each of 20 kinds. The first 7 kinds are custom ones.
func manyObjects(each int) []string {
	var kinds []string
	for _, kind := range cluster.WidgetKinds {
		kinds = append(kinds, "example.com/v1, kind: "+string(kind))
	}
	kinds = append(kinds,
		"v1, kind: ConfigMap", "v1, kind: Secret", "v1, kind: ServiceAccount", "v1, kind: LimitRange",
		"v1, kind: Service, spec: {clusterIP: None}",
		"v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
		"rbac.authorization.k8s.io/v1, kind: Role", "coordination.k8s.io/v1, kind: Lease",
		"policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 0}",
		"networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}",
		"networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}",
		`autoscaling/v2, kind: HorizontalPodAutoscaler,
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}}`,
		`batch/v1, kind: CronJob, spec: {schedule: "0 0 30 2 *",
jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "worker:v1"}]}}}}}`,
	)
	var documents []string
	for _, kind := range kinds {
		for i := range each {
			documents = append(documents, fmt.Sprintf("{metadata: {name: object-%d}, apiVersion: %s}\n", i, kind))
		}
	}
	return documents
}

func TestObjectsCostRequestsByKind(t *testing.T) {
	t.Parallel()
	// readsOf gates a release, and returns the lists and gets of the gate itself. Helm reads only its Secrets and the server's version.
	readsOf := func(s *scenario, documents []string) (verdict, []faultproxy.Request) {
		h := s.using(helm4ClientSide)
		h.upgrade(append([]string{oldWorker.yaml()}, documents...)...)
		s.awaitKind(deployment, oldWorker.id(), settled)
		g := h.withRights(customRights, "wait", shopRelease, "--grace", "1s")
		v := g.start().ends(passed, "Completed")
		return v, slices.DeleteFunc(g.proxy.Requests(), func(r faultproxy.Request) bool {
			ofWorkload := strings.Contains(r.Path, "/apps/") || strings.Contains(r.Path, "/argoproj.io/") || strings.HasSuffix(r.Path, "/pods")
			return r.IsWatch() || ofWorkload || strings.HasSuffix(r.Path, "/secrets") || r.Path == "/version"
		})
	}
	on(t, "500-objects", func(s *scenario) {
		const groupVersions, kindsWithARule = 8, 10
		v, reads := readsOf(s, manyObjects(25))
		s.Logf("%d objects cost %d reads", len(v.Objects), len(reads))
		s.check(len(v.Objects) == 500, "got %d objects, want 500", len(v.Objects))
		s.check(len(reads) <= groupVersions+kindsWithARule, "got %d reads: %v", len(reads), reads)
	}, cluster.NoArgo)
	on(t, "only-services-and-configmaps", func(s *scenario) {
		v, reads := readsOf(s, []string{plainService, helmSettings("fast")})
		v.objects("Service=notJudged", "ConfigMap=notJudged")
		s.check(len(reads) == 2, "got the reads %v, want discovery and one list", reads)
		s.check(!strings.Contains(v.stderr.String(), "waiting: Service"), "the gate waited for a plain Service")
	}, cluster.NoArgo)
}
