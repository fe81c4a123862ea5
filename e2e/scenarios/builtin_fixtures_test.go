package scenarios

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

const (
	deployment  = cluster.Deployment
	statefulSet = cluster.Kind("StatefulSet")
	daemonSet   = cluster.Kind("DaemonSet")
	job         = cluster.Kind("Job")
)

// builtin is a Deployment, a StatefulSet, a DaemonSet or a Job. Its text fields hold flow-style YAML.
type builtin struct {
	kind                  cluster.Kind
	name, repository, tag string
	// imageName is that of the workload if it is empty.
	imageName string
	// replicas is 1 if it is empty.
	replicas string
	// These hold further fields of the metadata, spec, pod spec and container.
	meta, spec, pod, container string
	// others holds further containers.
	others string
}

func (b builtin) id() string { return cmp.Or(b.name, "worker") }

// arg is how the gate and kubectl name it.
func (b builtin) arg() string { return strings.ToLower(string(b.kind)) + "/" + b.id() }

func (b builtin) image() string {
	return b.repository + cmp.Or(b.imageName, b.id()) + ":" + cmp.Or(b.tag, "v1")
}

func (b builtin) at(tag string) builtin {
	b.tag = tag
	return b
}

func (b builtin) withSpec(fields string) builtin {
	b.spec = fields
	return b
}

func (b builtin) running(container string) builtin {
	b.container = container
	return b
}

func (b builtin) yaml() string {
	labels := fmt.Sprintf("{app: %s-%s}", b.id(), strings.ToLower(string(b.kind)))
	version, spec, pod := "apps/v1", "selector: {matchLabels: "+labels+"}, ", b.pod
	switch b.kind {
	case deployment, statefulSet:
		spec += "replicas: " + cmp.Or(b.replicas, "1") + ", "
	case job:
		version, spec, pod = "batch/v1", "", cmp.Or(pod, "restartPolicy: Never")
	}
	containers := fmt.Sprintf("[{name: app, image: %q, %s}, %s]", b.image(), b.container, b.others)
	template := fmt.Sprintf("{metadata: {labels: %s}, spec: {containers: %s, %s}}", labels, containers, pod)
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, spec: {%stemplate: %s, %s}}\n",
		version, b.kind, b.id(), b.meta, spec, template, b.spec)
}

// settled holds once every wanted pod is new and available, and no other is left.
func settled(o *cluster.Object) bool {
	status := func(field string) string { return cmp.Or(cluster.Field(o, "status", field), "0") }
	wanted, counts := cluster.Field(o, "spec", "replicas"), []string{"replicas", "updatedReplicas", "availableReplicas"}
	if o.GetKind() == string(daemonSet) {
		wanted, counts = status("desiredNumberScheduled"), []string{"updatedNumberScheduled", "numberAvailable"}
	}
	return status("observedGeneration") == fmt.Sprint(o.GetGeneration()) && !slices.ContainsFunc(counts, func(field string) bool { return status(field) != wanted })
}

// install applies a version, and waits until it has all its pods.
func (s *scenario) install(b builtin) builtin {
	s.Helper()
	s.apply(b.yaml())
	s.awaitKind(b.kind, b.id(), settled)
	return b
}

// update applies a new version, and starts a gate that expects it.
func (s *scenario) update(b builtin, flags ...string) *gate {
	s.Helper()
	g := s.prepare(append([]string{b.arg(), "--image", b.image()}, flags...)...)
	s.apply(b.yaml())
	return g.start()
}

// watchUpdate is update with the gate started first, so that it sees the version before.
func (s *scenario) watchUpdate(b builtin, flags ...string) *gate {
	s.Helper()
	g := s.gate(append([]string{b.arg(), "--image", b.image()}, flags...)...).await("waiting: ")
	s.apply(b.yaml())
	return g
}

// manifestFile saves manifests for -f.
func (s *scenario) manifestFile(documents ...string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "release.yaml")
	s.must(os.WriteFile(path, []byte(strings.Join(documents, "---\n")), 0o600))
	return path
}

// holds asserts the image in the workload's template.
func (s *scenario) holds(b builtin) {
	s.Helper()
	got := cluster.Field(s.awaitKind(b.kind, b.id()), "spec", "template", "spec", "containers")
	s.check(strings.Contains(got, "image:"+b.image()+" "), "the template has %s, want the image %s", got, b.image())
}

func (s *scenario) awaitGone(b builtin) {
	s.Helper()
	s.eventually(b.arg()+" to be deleted", func() bool {
		left, err := s.List(b.kind, "")
		return err == nil && !slices.ContainsFunc(left, func(o *cluster.Object) bool { return o.GetName() == b.id() })
	})
}

// kinds asserts the reason of each workload, by KIND/NAME.
func (v verdict) kinds(want map[string]string) {
	v.Helper()
	v.check(len(v.Rollouts) == len(want), "got %d workloads, want %d", len(v.Rollouts), len(want))
	for _, r := range v.Rollouts {
		id := strings.ToLower(r.Kind) + "/" + r.Name
		v.check(r.Reason == want[id], "%s: got %s (%s), want %s", id, r.Reason, r.Message, want[id])
	}
}

// output returns one variable of the dotenv report.
func (v verdict) output(name string) string {
	_, rest, _ := strings.Cut(v.read("gate.env"), "GATE_"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

var (
	rollingBack = []string{"--on-failure", "rollback", "--grace", "2s"}
	exiting     = []string{"--on-pause", "exit"}
)

func partition(n int) string {
	return fmt.Sprintf("updateStrategy: {rollingUpdate: {partition: %d}}", n)
}
