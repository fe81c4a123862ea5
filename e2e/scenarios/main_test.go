// Package scenarios runs the built gate against real controllers.
//
// Every gate runs under the Role that "rollout-gate rbac" prints for its flags,
// through a proxy that logs its requests, and is replayed from its recording.
package scenarios

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
	"github.com/OWNER/rollout-gate/e2e/internal/sandbox"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

var (
	capture    = flag.Bool("capture", false, "replace the golden and example recordings with those of this run")
	compare    = flag.String("compare", "", "also run kubectl-argo-rollouts status, and append what each tool said to this `file`")
	controller = flag.String("controller", "", "run every scenario on this `version` of Argo Rollouts, such as 1.9")

	webMetrics *metrics.Server
	// gateBinary is built from the checkout, unless the variable names another.
	gateBinary = os.Getenv(gateEnv)
)

const gateEnv = "E2E_GATE"

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so more run at once than there are cores.
	_ = flag.Set("test.parallel", "16")
	if realNode {
		_ = flag.Set("test.parallel", "32")
		_ = flag.Set("test.run", "^TestReal")
	}
	flag.Parse()
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "scenarios:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	ctx := context.Background()
	if realNode && !sandbox.Inside() {
		if err := cluster.PrepareRealNode(ctx, chosen(v110)); err != nil {
			return 0, err
		}
	}
	if gateBinary == "" {
		dir, err := os.MkdirTemp("", "rollout-gate-scenarios")
		if err != nil {
			return 0, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		if gateBinary, err = tools.Gate(ctx, dir); err != nil {
			return 0, err
		}
	}
	if realNode && !sandbox.Inside() {
		return sandbox.Rerun(ctx, gateEnv+"="+gateBinary)
	}
	defer stopClusters()
	webMetrics = metrics.Start()
	defer webMetrics.Close()
	return m.Run(), nil
}

// scenario is one story, in a namespace of its own.
type scenario struct {
	*testing.T
	*cluster.Namespace
	name    string
	cluster *cluster.Cluster
	version cluster.Version
	gates   int
}

// on runs a story in parallel with all others, once for each controller
// version. Under -controller it runs once, on that version: see needsAtLeast.
func on(t *testing.T, name string, story func(s *scenario), versions ...cluster.Version) {
	t.Helper()
	if *controller != "" {
		versions = versions[:1]
	}
	for _, version := range versions {
		label := name
		if version != versions[0] {
			label += "-" + strings.ReplaceAll(string(version), ".", "-")
		}
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			story(begin(t, label, version))
		})
	}
}

func begin(t *testing.T, name string, version cluster.Version) *scenario {
	if realNode != strings.HasPrefix(t.Name(), "TestReal") {
		t.Fatal("tests named TestReal* run on the real node, under -tags real, and no others do")
	}
	version = chosen(version)
	c, err := clusterOf(version)
	if err != nil {
		t.Fatal(err)
	}
	ns, err := c.Namespace(name)
	if err != nil {
		t.Fatal(err)
	}
	// Only to save CPU, which removing the whole namespace would cost.
	t.Cleanup(func() {
		rollouts, _ := ns.List(cluster.Rollout, "")
		for _, r := range rollouts {
			if !cluster.Healthy(r) {
				_ = ns.Delete(cluster.Rollout, r.GetName())
			}
		}
	})
	return &scenario{T: t, Namespace: ns, name: name, cluster: c, version: version}
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// check fails the scenario, and goes on, unless ok.
func (s *scenario) check(ok bool, format string, args ...any) {
	s.Helper()
	if !ok {
		s.Errorf(format, args...)
	}
}
