package scenarios

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

// checkout is the name of most Rollouts here.
const checkout = "checkout"

// app is a Rollout. Its text fields hold flow-style YAML.
type app struct {
	name, tag string
	// repository starts the image's name. Only the real node needs one.
	repository string
	// replicas is 2 if it is empty.
	replicas string
	strategy string
	// These hold further fields of the metadata, spec, pod spec and container.
	meta, spec, pod, container string
	// viaDeployment moves the template into a Deployment, behind a workloadRef.
	viaDeployment bool
}

func (a app) id() string { return cmp.Or(a.name, checkout) }

func (a app) image() string { return a.repository + a.id() + ":" + cmp.Or(a.tag, "v1") }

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

func (s *scenario) setImage(rollout, image string) {
	s.Helper()
	_, err := s.Argo("set", "image", rollout, "app="+image)
	s.must(err)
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
	// An older controller that is in the middle of a write puts the Rollout back into its cache, and goes on.
	if !s.version.AtLeast(v110) {
		last := ""
		s.eventually("the controller to go quiet", func() bool {
			before := last
			time.Sleep(500 * time.Millisecond)
			last = cluster.Field(s.rollout(), "status")
			return last == before
		})
	}
	s.must(s.Patch(cluster.Rollout, checkout, "{metadata: {"+foreignInstance+"}}"))
}

func manifests(apps ...app) string {
	var documents []string
	for _, a := range apps {
		documents = append(documents, a.yaml())
	}
	return strings.Join(documents, "---\n")
}

func experiment(fields, analysisFields string) string {
	return fmt.Sprintf("{experiment: {templates: [{name: trial, specRef: canary}], analyses: [{name: compare, templateName: compare, %s}], %s}}", analysisFields, fields)
}

func (s *scenario) terminate(run *cluster.Object) {
	s.Helper()
	s.must(s.Patch(cluster.AnalysisRun, run.GetName(), "{spec: {terminate: true}}"))
}

// probed keeps a crashing pod from ever being Ready.
const probed = "readinessProbe: {httpGet: {path: /healthz, port: 8080}}"

const abortingDeadline = "progressDeadlineAbort: true, progressDeadlineSeconds: 6"
