package ci

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

var (
	// root is the top of the checkout, and gate a build of it.
	root, gate string

	started *cluster.Cluster
	// sharedCluster starts on first use, since many tests need none.
	sharedCluster = sync.OnceValues(func() (c *cluster.Cluster, err error) {
		started, err = cluster.Start(context.Background(), cluster.V110)
		return started, err
	})
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "rollout-gate-ci-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if root, err = tools.Root(); err != nil {
		return err
	}
	if gate, err = tools.Gate(context.Background(), dir); err != nil {
		return err
	}
	m.Run()
	if started != nil {
		started.Stop()
	}
	return nil
}
