package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// nginx returns the canary fields for routing by ingress-nginx, and creates what they name.
func (s *scenario) nginx() string {
	s.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: checkout}, spec: {rules: [{host: shop.example, http: {paths: [
	  {path: /, pathType: Prefix, backend: {service: {name: stable, port: {number: 80}}}}]}}]}}`)
	return s.twoServices() + "trafficRouting: {nginx: {stableIngress: checkout}}"
}

func (s *scenario) twoServices() string {
	s.service("stable")
	s.service("canary")
	return "stableService: stable, canaryService: canary, "
}

// sicken makes that many of the current pods unready.
func (s *scenario) sicken(count int) {
	s.Helper()
	pods := s.currentPods()
	for _, pod := range pods[:count] {
		s.behave(pod, "unready")
	}
	s.awaitKind(cluster.ReplicaSet, pods[0].GetOwnerReferences()[0].Name, has("status.availableReplicas", fmt.Sprint(len(pods)-count)))
}

// proves asserts the checklist, as NAME=STATE in the order reported.
func (v verdict) proves(want string) verdict {
	v.Helper()
	var got []string
	for _, p := range v.only().Proofs {
		got = append(got, p.Name+"="+p.State)
	}
	v.check(strings.Join(got, " ") == want, "got the proofs %v, want %s", got, want)
	return v
}

func TestProofs(t *testing.T) {
	t.Parallel()
	on(t, "every-proof", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.nginx(), half, analysis(s.webMetric("success-rate", 1, "")), manualPause)})
		const all = "identity=proven promoted=proven pods=proven traffic=proven checks=proven"
		s.follow(a.at("v2"), "--strict", "--until", "weight=50").ends(passed, "TargetReached").proves(all).warns()
		s.gate(checkout, "--strict", "--revision", "2", "--on-pause", "promote").named("promoted").ends(passed, "Completed", "1 of 1 check verified").proves(all).warns()
		s.gate(checkout).named("no-expectation").ends(passed, "AlreadyStable", "nothing says that this is your update").proves(strings.Replace(all, "proven", "unknown", 1))
	}, v110, v17)
	on(t, "unknown-under-strict", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)}).at("v2")
		args := []string{checkout, "--image", a.image(), "--strict", "--on-pause", "promote", "--on-failure", "abort"}
		s.apply(a.yaml())
		s.prepareAs(without(s.leastRole(args...), "pods"), args...).start().
			ends(unverified, "NotProven", "cannot show that its pods are up").proves("identity=proven promoted=proven pods=unknown").acted(0)
	}, v110)
	on(t, "slow-pod-list", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause)}).at("v2")
		s.apply(a.yaml())
		s.await(revision(2), paused)
		g := s.prepare(checkout, "--image", a.image(), "--strict", "--until", "weight=50", "--progress-deadline", "2s")
		g.proxy.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
			if isRead(r) && strings.HasSuffix(r.URL.Path, "/pods") {
				time.Sleep(6 * time.Second)
			}
			return false
		})
		g.start().keepsWaiting(5*time.Second).ends(passed, "TargetReached").proves("identity=proven promoted=proven pods=proven")
	}, v110)
	on(t, "until-with-no-pause", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, pause(1))}).at("v2")
		s.release(a, "--until", "weight=50").ends(passed, "Completed", "no manual pause").warns("TargetOutOfRange")
		s.gate(checkout, "--image", a.image(), "--until", "weight=50", "--strict").named("strict").ends(errored, "TargetOutOfRange", "no manual pause")
	}, v110)
	on(t, "progress-threshold", func(s *scenario) {
		s.needsAtLeast(v19, "replicaProgressThreshold")
		a := s.deploy(app{replicas: "4", strategy: canaryWith("replicaProgressThreshold: {type: Percent, value: 70}", "{setWeight: 100}", manualPause)}).at("v2")
		s.apply(a.yaml())
		s.await(revision(2), paused, has("status.updatedReplicas", "4"), has("status.availableReplicas", "4"))
		s.sicken(1)
		s.gate(checkout, "--image", a.image(), "--on-pause", "promote", "--progress-deadline", "20s").ends(passed, "Completed", "3 of 4 pods").acted(1, "promote")
	}, v110)
	on(t, "three-promotes", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, manualPause, manualPause)})
		s.follow(a.at("v2"), "--on-pause", "promote", "--progress-deadline", "40s").ends(passed, "Completed").acted(3, "promote", "promote", "promote")
	}, v110, v17)
}

func TestTrafficProof(t *testing.T) {
	t.Parallel()
	on(t, "analysis-without-its-weight", func(s *scenario) {
		s.needsAtLeast(v18, "the weight that is skipped while stable pods are unready")
		a := s.deploy(app{replicas: "4", strategy: canaryWith(s.nginx(), "{setWeight: 25}", analysis(s.webMetric("success-rate", 1, thrice)))})
		s.sicken(2)
		s.follow(a.at("v2")).ends(unverified, "AnalysisWithoutTraffic", "weight 25% wanted, 0% applied", "too few stable pods")
	}, v110)
	on(t, "weight-skipped", func(s *scenario) {
		s.needsAtLeast(v18, "the weight that is skipped while stable pods are unready")
		a := s.deploy(app{replicas: "4", strategy: canaryWith(s.nginx(), "{setWeight: 25}", pause(3), "{setWeight: 75}", manualPause)})
		s.sicken(2)
		s.follow(a.at("v2"), promoting...).ends(unverified, "WeightSkipped", "step 1 never took effect").acted(0)
	}, v110)
	on(t, "not-a-router", func(s *scenario) {
		a := s.deploy(app{strategy: canaryWith(s.twoServices()+"trafficRouting: {}", half, manualPause)}).at("v2")
		s.patchLoosely(rolloutPath(s, a), "{spec: {strategy: {canary: {trafficRouting: {notARouter: {}}}}}}")
		s.release(a, "--until", "weight=50").ends(passed, "TargetReached", "no weight was applied").warns("NoRouter")
		s.gate(checkout, "--image", a.image(), "--until", "weight=50", "--strict").named("strict").
			ends(unverified, "NotProven", "cannot show that it gets the traffic")
	}, v110)
	on(t, "stable-pod-blocks-istio", func(s *scenario) {
		s.needsAtLeast(v19, "the Istio subset switch that waits for the stable pods")
		a := s.deploy(app{container: probed, strategy: canaryWith(s.istio(), half, manualPause)})
		s.sicken(1)
		s.follow(a.at("v2"), "--progress-deadline", "8s").ends(stalled, "StablePodsNotReady", "1 of 2 stable pods", "readiness probe")
	}, v110)
	on(t, "abort-onto-sick-stable-pods", func(s *scenario) {
		a := s.deploy(app{container: probed, strategy: canary(half, manualPause)})
		stable := s.currentPods()
		for _, pod := range stable {
			s.behave(pod, "crash")
		}
		g := s.follow(a.at("v2")).await("stable pod")
		s.must(s.Abort(checkout))
		g.ends(failed, "Aborted", "of the stable revision", "exited with code 1")
	}, v110)
	on(t, "abort-leaves-traffic", func(s *scenario) {
		s.needsAtLeast(v110, "the abort that goes back through the weights")
		a := s.deploy(app{replicas: "10", strategy: canaryWith(s.nginx()+", dynamicStableScale: true, minPodsPerReplicaSet: 3", "{setWeight: 5}", pause(1), half, manualPause)})
		s.apply(a.at("v2").yaml())
		s.await(revision(2), paused, has("status.currentStepIndex", "3"))
		s.must(s.Abort(checkout))
		s.await(aborted, has("status.canary.weights.canary.weight", "5"))
		s.gate(checkout, "--revision", "2").ends(failed, "Aborted", "5% of the traffic still goes to the aborted revision")
	}, v110)
}

func TestChecksProof(t *testing.T) {
	t.Parallel()
	forgetEvents := func(s *scenario) {
		events, err := s.List(cluster.Event, "")
		s.must(err)
		for _, e := range events {
			s.must(s.Delete(cluster.Event, e.GetName()))
		}
	}
	on(t, "analysis-added-afterwards", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half)}).at("v2")
		s.release(a).ends(passed, "Completed")
		time.Sleep(2 * time.Second) // timestamps hold whole seconds
		a.strategy = canary(half, analysis(s.webMetric("success-rate", 1, "")))
		s.apply(a.yaml())
		s.await(stableAt(2))
		s.gate(checkout, "--revision", "2").named("late").ends(passed, "Completed", "edited after this update").warns("AnalysisNotFound")
		s.gate(checkout, "--revision", "2", "--strict").named("strict").ends(unverified, "NotProven")
		s.gate(checkout, "--revision", "2", "--strict", "--on-unverified", "warn").named("strict-warn").ends(passed, "Completed")
	}, v110)
	on(t, "oldest-run-pruned", func(s *scenario) {
		step := analysis(s.webMetric("success-rate", 1, ""))
		a := s.deploy(app{spec: "analysis: {successfulRunHistoryLimit: 1}", strategy: canary(step, pause(1), step, pause(1))})
		s.follow(a.at("v2")).ends(passed, "Completed")
		s.eventually("a run to be pruned", func() bool {
			runs, err := s.List(cluster.AnalysisRun, "")
			return err == nil && len(runs) == 1
		})
		s.gate(checkout, "--revision", "2").named("late").ends(passed, "Completed", "1 of 2 checks verified", "successfulRunHistoryLimit is 1").warns("AnalysisNotFound")
	}, v110)
	on(t, "failed-run-pruned", func(s *scenario) {
		a := s.deploy(app{spec: "analysis: {unsuccessfulRunHistoryLimit: 0}", strategy: canary(analysis(s.webMetric("success-rate", 0, "")))})
		s.apply(a.at("v2").yaml())
		s.await(aborted, mentions("status.message", "assessed Failed"))
		// Up to 1.9 the status goes on naming the run, which spares it.
		runs, err := s.List(cluster.AnalysisRun, "")
		s.must(err)
		for _, run := range runs {
			_ = s.Delete(cluster.AnalysisRun, run.GetName()) // the controller may have been faster
		}
		s.gate(checkout, "--revision", "2").ends(failed, "AnalysisFailed", "success-rate")
	}, v110)
	on(t, "only-job-fails-within-its-limit", func(s *scenario) {
		s.apply(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: smoke}, spec: {metrics: [{name: smoke, failureLimit: 1, provider: {job:
		  {spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: test, image: "smoke:fail-1s"}]}}}}}}]}}`)
		a := s.deploy(app{strategy: canary(analysis("smoke"))})
		s.release(a.at("v2")).ends(passed, "Completed", "0 of 1 check verified", "no good measurement").warns("NoGoodMeasurement")
	}, v110)
	on(t, "analysis-job-unschedulable", func(s *scenario) {
		s.apply(`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: smoke}, spec: {metrics: [{name: smoke, provider: {job:
		  {spec: {template: {spec: {restartPolicy: Never, nodeSelector: {pool: absent}, containers: [{name: test, image: "smoke:pass-1s"}]}}}}}}]}}`)
		a := s.deploy(app{strategy: canary(analysis("smoke"))})
		s.release(a.at("v2"), "--progress-deadline", "8s").ends(stalled, "AnalysisNotStarted", "the analysis Job", "not scheduled")
	}, v110)
	on(t, "full-promotion-with-its-events-gone", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, manualPause, analysis(s.webMetric("success-rate", 0, "")))})
		s.apply(a.at("v2").yaml())
		s.await(revision(2), paused)
		s.must(s.PromoteFull(checkout))
		s.await(stableAt(2))
		forgetEvents(s)
		// An event that was still on its way gives the same verdict.
		s.gate(checkout, "--revision", "2").ends(unverified, "AnalysisSkipped", "promote --full")
	}, v110, v17)
	on(t, "back-to-a-verified-template", func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 1, "")), manualPause)}).at("v2")
		s.release(a, promoting...).ends(passed, "Completed")
		s.apply(a.at("v3").yaml())
		s.await(revision(3), paused)
		s.apply(a.yaml())
		s.await(stableAt(4))
		forgetEvents(s)
		s.gate(checkout, "--revision", "4", "--strict").named("late").ends(passed, "Completed").warns()
	}, v110)
}
