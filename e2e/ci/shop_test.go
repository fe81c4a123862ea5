package ci

import (
	"crypto/rand"
	"path"
	"strings"
	"testing"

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
	return openShopIn(t, "shop-"+strings.ToLower(rand.Text()[:8]), sample)
}

func openShopIn(t *testing.T, namespace, sample string) *shop {
	t.Helper()
	c, err := sharedCluster()
	check(t, err)
	s := &shop{t: t, cluster: c, metrics: metrics.Start()}
	t.Cleanup(s.metrics.Close)
	s.Namespace, err = c.Namespace(namespace)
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
