// Package cluster runs a real Kubernetes control plane and Argo Rollouts
// controller on loopback. Only the node is simulated.
package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/OWNER/rollout-gate/e2e/internal/node"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Version is a release line of the Argo Rollouts controller.
type Version string

// The versions that Start accepts.
const (
	V110 Version = "1.10"
	V17  Version = "1.7"
)

// keepEnv names the variable that, when set, makes Stop leave Dir in place.
const keepEnv = "E2E_KEEP_LOGS"

// Cluster is a running cluster. Its clients are administrators.
type Cluster struct {
	Dir        string // holds each program's log
	Kubeconfig string // path
	Client     kubernetes.Interface

	version Version
	config  *rest.Config
	dynamic dynamic.Interface
	admin   Access
	mapper  meta.RESTMapper
	log     *os.File
	node    *node.Node

	// life ends at Stop, and with it every call still in flight.
	life context.Context
	end  context.CancelFunc

	etcd, apiServer, manager, controller *process
}

// Start returns a cluster that is ready for Rollouts. The context bounds only
// the start, which includes building any program that is not yet cached.
func Start(ctx context.Context, version Version) (*Cluster, error) {
	controller, known := map[Version]tools.Tool{V110: tools.Controller110, V17: tools.Controller17}[version]
	if !known {
		return nil, fmt.Errorf("unknown controller version %q: use %s or %s", version, V110, V17)
	}
	dir, err := os.MkdirTemp("", "rollout-gate-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "harness.log"))
	if err != nil {
		return nil, err
	}
	c := &Cluster{version: version, Dir: dir, log: log}
	// client-go logs every broken watch, which would bury the tests' own output.
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log)))
	c.life, c.end = context.WithCancel(klog.NewContext(context.Background(), logger))

	if err := c.start(ctx, controller); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the %s cluster: %w", version, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, controller tools.Tool) error {
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	// Both controller programs look for CRDs once at start, and seldom afterwards.
	if err := c.installCRDs(ctx, controller.Module); err != nil {
		return err
	}
	if err := c.startManager(ctx); err != nil {
		return err
	}
	if err := c.startController(ctx, controller); err != nil {
		return err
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
	for _, p := range []*process{c.controller, c.manager, c.apiServer, c.etcd} {
		p.stop()
	}
	_ = c.log.Close()
	if os.Getenv(keepEnv) != "" {
		fmt.Fprintf(os.Stderr, "the logs of the %s cluster are in %s\n", c.version, c.Dir)
		return
	}
	_ = os.RemoveAll(c.Dir) // a leftover temporary folder is no reason to fail
}
