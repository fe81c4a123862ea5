// Command demo starts the local cluster and gates two releases: a good one, and one that is rolled back.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

//go:embed canary.yaml
var canary string

const rollout = "checkout"

// deployScript stands for helm upgrade or kubectl apply.
const deployScript = `#!/bin/sh
kubectl patch rollout checkout --type json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"'"$1"'"}]'
`

type options struct {
	controller, image string
	keep, noGate      bool
}

func main() {
	var o options
	flag.StringVar(&o.controller, "controller", string(cluster.V110), "Argo Rollouts version, from 1.6 to 1.10")
	flag.StringVar(&o.image, "image", "example.com/checkout:crashafter-20s", "image of the second release; the tags crash, oom and missing fail sooner")
	flag.BoolVar(&o.keep, "keep", false, "print a KUBECONFIG line and stay up until interrupted")
	flag.BoolVar(&o.noGate, "no-gate", false, "only start the cluster; use with -keep")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, o options) error {
	if !tools.APIServer.Built() {
		fmt.Println("The first run compiles Kubernetes and Argo Rollouts, which takes many minutes.")
	}
	fmt.Printf("Starting a local cluster with Argo Rollouts %s\n", o.controller)
	c, err := cluster.Start(ctx, cluster.Version(o.controller))
	if err != nil {
		return err
	}
	defer c.Stop()
	server := metrics.Start()
	defer server.Close()

	if !o.noGate {
		if err := gateReleases(ctx, c, server, o.image); err != nil {
			return err
		}
	}
	if o.keep {
		fmt.Printf("export KUBECONFIG=%s\nThe cluster stays up until you press Ctrl-C.\n", c.Kubeconfig)
		<-ctx.Done()
	}
	return nil
}

// gateReleases deploys a first version, and then gates a good release and one of that image.
func gateReleases(ctx context.Context, c *cluster.Cluster, server *metrics.Server, image string) error {
	gate, err := tools.Gate(ctx, c.Dir)
	if err != nil {
		return err
	}
	kubectl, err := tools.Kubectl.Path(ctx)
	if err != nil {
		return err
	}
	ns, err := c.Namespace("default")
	if err != nil {
		return err
	}
	server.Set("success-rate", 0.99)
	fmt.Println("Deploying the first version of", rollout)
	if err := ns.Apply(strings.ReplaceAll(canary, "METRIC_URL", server.URL("success-rate"))); err != nil {
		return err
	}
	if _, err := ns.WaitFor(cluster.Rollout, rollout, cluster.Healthy); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Dir, "deploy.sh"), []byte(deployScript), 0o700); err != nil {
		return err
	}
	for _, release := range []struct{ story, image, soak string }{
		{"A good release.", "example.com/checkout:v2", "5s"},
		{"A release that passes its analysis, and whose pods crash later.", image, "1m"},
	} {
		deploy := "./deploy.sh " + release.image
		args := []string{"wait", rollout, "--strict", "--soak", release.soak, "--on-failure", "rollback", "--deploy"}
		fmt.Printf("\n# %s\n$ rollout-gate %s '%s'\n", release.story, strings.Join(args, " "), deploy)
		cmd := exec.CommandContext(ctx, gate, append(args, deploy)...)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it still reports
		cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "PATH="+filepath.Dir(kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))
		cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, os.Stdout, os.Stderr
		if err := cmd.Run(); ctx.Err() != nil || cmd.ProcessState == nil {
			return err
		}
		fmt.Printf("$ echo $?\n%d\n", cmd.ProcessState.ExitCode())
	}
	return nil
}
