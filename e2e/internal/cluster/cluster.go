// Package cluster runs a real Kubernetes control plane and Argo Rollouts
// controller on loopback. Its node is simulated, or real inside a sandbox.
package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/OWNER/rollout-gate/e2e/internal/node"
	"github.com/OWNER/rollout-gate/e2e/internal/registry"
)

// keepEnv names the variable that, when set, makes Stop leave Dir in place.
const keepEnv = "E2E_KEEP_LOGS"

// Cluster is a running cluster. Its clients are administrators.
type Cluster struct {
	Dir        string // holds each program's log
	Kubeconfig string // path
	Client     kubernetes.Interface
	Registry   *registry.Registry // nil unless the node is real

	version Version
	real    bool
	config  *rest.Config
	dynamic dynamic.Interface
	admin   Access
	mapper  meta.RESTMapper
	log     *os.File
	node    *node.Node

	// life ends at Stop, and with it every call still in flight.
	life context.Context
	end  context.CancelFunc

	processes []*process // in the order of their start
	apiServer *process

	unnudged sync.Map // the namespaces under HoldNudges
}

// Start returns a cluster that is ready for Rollouts. The context bounds only
// the start, which includes building any program that is not yet cached.
func Start(ctx context.Context, version Version) (*Cluster, error) {
	return start(ctx, version, false)
}

func start(ctx context.Context, version Version, realNode bool) (*Cluster, error) {
	if version != NoArgo && !slices.Contains(Versions, version) {
		return nil, fmt.Errorf("unknown controller version %q: use one of %s", version, Versions)
	}
	parent := os.TempDir()
	if realNode && os.Getenv(keepEnv) == "" {
		parent = "/run" // the sandbox's own, which goes with it even if it is killed
	}
	dir, err := os.MkdirTemp(parent, "rollout-gate-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "harness.log"))
	if err != nil {
		return nil, err
	}
	c := &Cluster{version: version, real: realNode, Dir: dir, log: log}
	// client-go logs every broken watch, which would bury the tests' own output.
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))
	c.life, c.end = context.WithCancel(klog.NewContext(context.Background(), logger))

	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the %s cluster: %w", version, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	// Both controller programs look for CRDs once at start, and seldom afterwards.
	controller, withArgo := controllers[c.version]
	if withArgo {
		if err := c.installCRDs(ctx, controller.Module); err != nil {
			return err
		}
	} else if err := c.installOperatorCRDs(ctx); err != nil {
		return err
	}
	if err := c.startManager(ctx); err != nil {
		return err
	}
	if withArgo {
		if err := c.startController(ctx, controller); err != nil {
			return err
		}
	}
	if c.real {
		return c.startRealNode(ctx)
	}
	var err error
	c.node, err = node.Start(c.life, c.Client)
	return err
}

// Stop ends every program and removes Dir. It may be called more than once.
func (c *Cluster) Stop() {
	c.end()
	if c.node != nil {
		c.node.Stop()
	}
	for _, p := range slices.Backward(c.processes) {
		p.stop()
	}
	if c.Registry != nil {
		c.Registry.Stop()
	}
	_ = c.log.Close()
	if os.Getenv(keepEnv) != "" {
		fmt.Fprintf(os.Stderr, "the logs of the %s cluster are in %s\n", c.version, c.Dir)
		return
	}
	_ = os.RemoveAll(c.Dir) // a leftover temporary folder is no reason to fail
}
