package ci

import (
	"crypto/rand"
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
)

const repository = "registry.example.com/checkout"

// shop is a namespace that runs v1 of a sample Rollout.
type shop struct {
	*cluster.Namespace
	t          *testing.T
	cluster    *cluster.Cluster
	kubeconfig string
	metrics    *metrics.Server
	sample     string
}

func openShop(t *testing.T, sample string) *shop {
	t.Helper()
	c, err := sharedCluster()
	check(t, err)
	s := &shop{t: t, cluster: c, metrics: metrics.Start()}
	t.Cleanup(s.metrics.Close)
	s.Namespace, err = c.Namespace("shop-" + strings.ToLower(rand.Text()[:8]))
	check(t, err)
	s.kubeconfig, err = c.WriteKubeconfig(s.Admin())
	check(t, err)

	const metric = "http://metrics.example.com/checkout/success-rate"
	s.metrics.Set(path.Base(metric), 0.99)
	s.sample = strings.ReplaceAll(read(t, root, "examples/rollouts", sample), metric, s.metrics.URL(path.Base(metric)))
	if strings.Contains(s.sample, "://metrics.") {
		t.Fatalf("%s has a metric that this test does not serve", sample)
	}
	check(t, s.Apply(s.sample))
	_, err = s.WaitFor(cluster.Rollout, "checkout", cluster.Healthy)
	check(t, err)
	return s
}

func (s *shop) manifest(tag string) string {
	return strings.ReplaceAll(s.sample, repository+":v1", repository+":"+tag)
}

// deploy applies only the Rollout, which comes last. A forced apply of a Service
// drops the hash from its selector, and blue-green then skips its pause.
func (s *shop) deploy(tag string) {
	s.t.Helper()
	documents := strings.Split(s.manifest(tag), "\n---\n")
	check(s.t, s.Apply(documents[len(documents)-1]))
}

// wantPromoted asks the cluster, so that no test has only the gate's word for it.
func (s *shop) wantPromoted(want bool) {
	s.t.Helper()
	rollout, err := s.Get(cluster.Rollout, "checkout")
	check(s.t, err)
	if got := cluster.Field(rollout, "status", "stableRS") == cluster.Field(rollout, "status", "currentPodHash"); got != want {
		s.t.Errorf("promoted is %t, want %t: %v", got, want, rollout.Object["status"])
	}
}

// state is where a release stands: the image tags of the Rollout and of its stable ReplicaSet.
type state struct {
	wanted, stable string
	aborted        bool
}

func (s *shop) wantState(want state) {
	s.t.Helper()
	rollout, err := s.Get(cluster.Rollout, "checkout")
	check(s.t, err)
	stable, err := s.Get(cluster.ReplicaSet, "checkout-"+cluster.Field(rollout, "status", "stableRS"))
	check(s.t, err)
	got := state{s.tag(rollout), s.tag(stable), cluster.Field(rollout, "status", "abort") == "true"}
	if got != want {
		s.t.Errorf("the release stands at %+v, want %+v: %v", got, want, rollout.Object["status"])
	}
}

func (s *shop) tag(workload *cluster.Object) string {
	s.t.Helper()
	containers, _, err := unstructured.NestedSlice(workload.Object, "spec", "template", "spec", "containers")
	check(s.t, err)
	image := cluster.Field(&cluster.Object{Object: containers[0].(map[string]any)}, "image")
	return strings.TrimPrefix(image, repository+":")
}
