// Command bench measures the gate on a local cluster, beside kubectl argo
// rollouts status, kubectl and a bare client.
// Name parts as arguments to run only those.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/metrics"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

type bench struct {
	*cluster.Cluster
	metrics                      *metrics.Server
	gate, plugin, bare, launcher string
}

type part struct {
	name string
	run  func(*bench) error
}

// The parts that leave thousands of objects behind come last.
var parts = []part{
	{"size", (*bench).size}, {"quiet", (*bench).quiet}, {"deployment", (*bench).deployment}, {"latency", (*bench).latency}, {"distant", (*bench).distant},
	{"helm-cost", (*bench).helmCost}, {"helm", (*bench).helmVerdicts},
	{"events", (*bench).events}, {"many", (*bench).many}, {"mixed", (*bench).mixed}, {"requests", (*bench).requests},
	{"thousand", (*bench).thousand}, {"pods", (*bench).busy}, {"clutter", (*bench).clutter},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only []string) error {
	names := []string{"verdicts", "kubectl", "objects", "argocd"}
	for _, p := range parts {
		names = append(names, p.name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%q is not one of %v", name, names)
		}
	}
	wanted := func(name string) bool { return len(only) == 0 || slices.Contains(only, name) }
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if chosen := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !wanted(p.name) }); len(chosen) > 0 {
		if err := onCluster(chosen); err != nil {
			return err
		}
	}
	if wanted("verdicts") {
		heading("Answers about Rollouts, in the live scenarios")
		if err := verdicts("plugin", "-run", comparedWithPlugin); err != nil {
			return err
		}
	}
	if wanted("kubectl") {
		heading("Answers about the built-in kinds, on a real node")
		if err := verdicts("kubectl", "-tags", "real", "-run", comparedWithKubectl); err != nil {
			return err
		}
	}
	if wanted("objects") {
		heading("Answers about a release's other objects, beside Helm 4's --wait")
		if err := verdicts("helm", "-run", "^TestOtherObjects$"); err != nil {
			return err
		}
	}
	if wanted("argocd") {
		heading("Answers through Argo CD, beside argocd app wait")
		return verdicts("argocd", "-tags", "real", "-run", "^TestRealArgoCD")
	}
	return nil
}

func onCluster(chosen []part) error {
	ctx := context.Background()
	c, err := cluster.Start(ctx, cluster.V110)
	if err != nil {
		return err
	}
	defer c.Stop()
	b := &bench{Cluster: c, metrics: metrics.Start()}
	defer b.metrics.Close()
	if b.plugin, err = tools.KubectlPlugin.Path(ctx); err != nil {
		return err
	}
	if b.gate, err = tools.Gate(ctx, c.Dir); err != nil {
		return err
	}
	for name, path := range map[string]*string{"bare": &b.bare, "measure": &b.launcher} {
		if *path, err = tools.Build(ctx, "e2e/cmd/bench/"+name, filepath.Join(c.Dir, name)); err != nil {
			return err
		}
	}
	for _, p := range chosen {
		if err := p.run(b); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func heading(title string) { fmt.Printf("\n== %s\n", title) }

// target prints a figure beside what it should be.
func target(met bool, goal, format string, args ...any) {
	fmt.Printf("%-7s %s (target: %s)\n", map[bool]string{true: "met", false: "MISSED"}[met], fmt.Sprintf(format, args...), goal)
}
