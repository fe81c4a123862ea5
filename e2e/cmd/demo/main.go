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

// firstImage is the image in canary.yaml.
const firstImage = "example.com/checkout:v1"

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
	if _, err := c.Namespace("default"); err != nil {
		return err
	}
	server.Set("success-rate", 0.99)
	manifest := strings.ReplaceAll(canary, "METRIC_URL", server.URL("success-rate"))
	for _, release := range []struct{ story, image, flags string }{
		{"The first version.", firstImage, "--soak 0"},
		{"A good release.", "example.com/checkout:v2", "--soak 5s --on-failure rollback"},
		{"A release that passes its analysis, and whose pods crash later.", image, "--soak 1m --on-failure rollback"},
	} {
		edited := strings.ReplaceAll(manifest, firstImage, release.image)
		if err := os.WriteFile(filepath.Join(c.Dir, "checkout.yaml"), []byte(edited), 0o600); err != nil {
			return err
		}
		args := "run " + release.flags + " -- kubectl apply -f checkout.yaml"
		fmt.Printf("\n# %s checkout.yaml has the image %s.\n$ rollout-gate %s\n", release.story, release.image, args)
		cmd := exec.CommandContext(ctx, gate, strings.Fields(args)...)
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
