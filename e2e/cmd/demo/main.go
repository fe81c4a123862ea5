// Command demo starts the local cluster and gates a live canary.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

//go:embed canary.yaml
var canary string

const rollout = "checkout"

type options struct {
	controller, image string
	keep, noGate      bool
}

func main() {
	var o options
	flag.StringVar(&o.controller, "controller", string(cluster.V110), "Argo Rollouts version, from 1.6 to 1.10")
	flag.StringVar(&o.image, "image", "example.com/checkout:v2", "image to roll out; the tags crash, oom and missing fail")
	flag.BoolVar(&o.keep, "keep", false, "print a KUBECONFIG line and stay up until interrupted")
	flag.BoolVar(&o.noGate, "no-gate", false, "only start the cluster; use with -keep")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		code = 2
	}
	os.Exit(code)
}

func run(ctx context.Context, o options) (int, error) {
	if !tools.APIServer.Built() {
		fmt.Println("The first run compiles Kubernetes and Argo Rollouts, which takes many minutes.")
	}
	fmt.Printf("Starting a local cluster with Argo Rollouts %s\n", o.controller)
	c, err := cluster.Start(ctx, cluster.Version(o.controller))
	if err != nil {
		return 0, err
	}
	defer c.Stop()
	server := metrics.Start()
	defer server.Close()

	code := 0
	if !o.noGate {
		if code, err = gateCanary(ctx, c, server, o.image); err != nil {
			return 0, err
		}
	}
	if o.keep {
		fmt.Printf("export KUBECONFIG=%s\nThe cluster stays up until you press Ctrl-C.\n", c.Kubeconfig)
		<-ctx.Done()
	}
	return code, nil
}

// gateCanary deploys a first version, updates it, and returns the gate's exit code.
func gateCanary(ctx context.Context, c *cluster.Cluster, server *metrics.Server, image string) (int, error) {
	gate, err := tools.Gate(ctx, c.Dir)
	if err != nil {
		return 0, err
	}
	ns, err := c.Namespace("default")
	if err != nil {
		return 0, err
	}
	server.Set("success-rate", 0.99)
	fmt.Println("Deploying the first version of", rollout)
	if err := ns.Apply(strings.ReplaceAll(canary, "METRIC_URL", server.URL("success-rate"))); err != nil {
		return 0, err
	}
	if _, err := ns.WaitFor(cluster.Rollout, rollout, cluster.Healthy); err != nil {
		return 0, err
	}
	fmt.Printf("\n$ kubectl argo rollouts set image %s app=%s\n", rollout, image)
	if _, err := ns.Argo("set", "image", rollout, "app="+image); err != nil {
		return 0, err
	}

	args := []string{"wait", rollout, "--strict", "--image", image}
	fmt.Println("$ rollout-gate", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, gate, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it still reports
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}
