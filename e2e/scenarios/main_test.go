// Package scenarios runs the built gate against real controllers.
//
// Every gate runs under the Role that "rollout-gate rbac" prints for its flags,
// through a proxy that logs its requests, and is replayed from its recording.
package scenarios

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

var (
	capture = flag.Bool("capture", false, "replace the golden and example recordings with those of this run")
	compare = flag.String("compare", "", "also run kubectl-argo-rollouts status, and append what each tool said to this `file`")

	clusters   = map[cluster.Version]*cluster.Cluster{}
	webMetrics *metrics.Server
	gateBinary string
)

const (
	v110 = cluster.V110
	v17  = cluster.V17
)

func TestMain(m *testing.M) {
	// Scenarios mostly wait, so more run at once than there are cores.
	_ = flag.Set("test.parallel", "16")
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
	dir, err := os.MkdirTemp("", "rollout-gate-scenarios")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if gateBinary, err = tools.Gate(ctx, dir); err != nil {
		return 0, err
	}
	var (
		starting sync.WaitGroup
		mu       sync.Mutex
	)
	for _, version := range []cluster.Version{v110, v17} {
		starting.Go(func() {
			c, startErr := cluster.Start(ctx, version)
			mu.Lock()
			defer mu.Unlock()
			if err = errors.Join(err, startErr); startErr == nil {
				clusters[version] = c
			}
		})
	}
	starting.Wait()
	for _, c := range clusters {
		defer c.Stop()
	}
	if err != nil {
		return 0, err
	}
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
	gates   int
}

// on runs a story in parallel with all others, once for each controller version.
func on(t *testing.T, name string, story func(s *scenario), versions ...cluster.Version) {
	t.Helper()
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
	c := clusters[version]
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
	return &scenario{T: t, Namespace: ns, name: name, cluster: c}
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
