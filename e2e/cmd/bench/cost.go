package main

import (
	"fmt"
	"os"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
	"github.com/OWNER/rollout-gate/e2e/internal/node"
)

func (b *bench) size() error {
	heading("Stripped binary")
	var sizes []float64
	for _, path := range []string{b.gate, b.plugin, b.bare} {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		sizes = append(sizes, float64(info.Size())/1e6)
	}
	target(sizes[0] <= 17, "at most 17 MB", "gate %.1f MB, plugin %.1f MB, bare client %.1f MB", sizes[0], sizes[1], sizes[2])
	return nil
}

// healthy compares the three programs on one healthy Rollout, and returns the plugin's costs over the gate's.
func (b *bench) healthy(ns *cluster.Namespace) (faster, leaner float64, err error) {
	m, err := b.inTurn(0,
		[]string{b.gate, "wait", "web", "-n", ns.Name}, []string{b.plugin, "status", "web", "-n", ns.Name}, []string{b.bare, ns.Name, "web"})
	if err != nil {
		return 0, 0, err
	}
	fmt.Printf("gate   %s\nplugin %s\nbare   %s\n", m[0], m[1], m[2])
	return float64(m[1].wall) / float64(m[0].wall), m[1].mib() / m[0].mib(), nil
}

func (b *bench) quiet() error {
	heading(fmt.Sprintf("One healthy Rollout in a quiet namespace, median of %d", runs))
	ns, err := b.namespace("quiet", plainCanary, "web")
	if err != nil {
		return err
	}
	time.Sleep(settle)
	faster, leaner, err := b.healthy(ns)
	if err == nil {
		target(faster >= 4, "4x faster", "%.1fx faster than the plugin, %.1fx less memory", faster, leaner)
	}
	return err
}

func (b *bench) busy() error {
	heading(fmt.Sprintf("The same beside 5,000 other pods, median of %d", runs))
	ns, err := b.namespace("busy", plainCanary, "web")
	if err != nil {
		return err
	}
	if err := fill(ns, `{apiVersion: v1, kind: Pod, metadata: {name: other-%d, labels: {`+node.IgnoreLabel+`: "yes"}}, spec: {containers: [{name: app, image: other}]}}`); err != nil {
		return err
	}
	faster, leaner, err := b.healthy(ns)
	if err == nil {
		target(faster >= 10 && leaner >= 6, "10x faster, 6x less memory", "%.1fx faster than the plugin, %.1fx less memory", faster, leaner)
	}
	return err
}

// clutter takes the gate's dearest case: pods that cannot start, and other events that are about pods.
func (b *bench) clutter() error {
	heading(fmt.Sprintf("A failing update beside 5,000 each of unrelated AnalysisRuns, ReplicaSets and Events, median of %d", runs))
	var commands [][]string
	var ns *cluster.Namespace
	for _, name := range []string{"tidy", "cluttered"} {
		var err error
		if ns, err = b.namespace(name, pausedCanary, "web"); err != nil {
			return err
		}
		if err = ns.Apply(rollout("web", "missing", pausedCanary)); err != nil {
			return err
		}
		commands = append(commands, []string{b.gate, "wait", "web", "-n", name, "--image", "app:missing", "--grace", "0"})
	}
	const labels = `labels: {rollouts-pod-template-hash: other, argo-rollouts.argoproj.io/controller-instance-id: other}`
	err := fill(ns,
		`{apiVersion: argoproj.io/v1alpha1, kind: AnalysisRun, metadata: {name: other-%d, `+labels+`}, spec: {metrics: [{name: m, provider: {}}]}}`,
		`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: other-%[1]d, `+labels+`}, spec: {replicas: 0, selector: {matchLabels: {app: other-%[1]d}},
		  template: {metadata: {labels: {app: other-%[1]d}}, spec: {containers: [{name: app, image: other}]}}}}`,
		`{apiVersion: v1, kind: Event, metadata: {name: other-%[1]d}, type: Warning, reason: Unhealthy, message: Readiness probe failed,
		  involvedObject: {kind: Pod, name: other-5d9c7b-%[1]d, namespace: cluttered}}`)
	if err != nil {
		return err
	}
	m, err := b.inTurn(1, commands...)
	if err != nil {
		return err
	}
	fmt.Printf("tidy      %s\ncluttered %s\n", m[0], m[1])
	growth := 100 * (m[1].mib()/m[0].mib() - 1)
	target(growth < 20, "under 20%", "%+.0f%% memory", growth)
	return nil
}

func (b *bench) many() error {
	heading("Many Rollouts in one run: a whole update of each, then the answer once all are stable")
	const strategy = "canary: {steps: [{setWeight: 50}, {analysis: {templates: [{templateName: check}]}}]}"
	var whole, stable []sample
	for _, n := range []int{20, 200} {
		names := make([]string, n)
		for i := range names {
			names[i] = fmt.Sprint("app-", i)
		}
		ns, err := b.namespace(fmt.Sprint("many-", n), strategy, names...)
		if err != nil {
			return err
		}
		command := []string{b.gate, "wait", "-l", "bench", "-n", ns.Name, "--image", "app:v2"}
		p, err := b.start(b.Kubeconfig, command...)
		for _, name := range names {
			if err == nil {
				err = ns.Apply(rollout(name, "v2", strategy))
			}
		}
		if err != nil {
			return err
		}
		s, err := p.finish(0)
		if err != nil {
			return err
		}
		time.Sleep(settle)
		m, err := b.inTurn(0, command)
		if err != nil {
			return err
		}
		fmt.Printf("%3d updating %s\n%3d stable   %s\n", n, s, n, m[0])
		whole, stable = append(whole, s), append(stable, m[0])
	}
	peak := max(whole[1].mib(), stable[1].mib())
	target(peak < 100, "under 100 MiB", "%.1f MiB for 200", peak)
	cpu, wall, memory := float64(whole[1].cpu)/float64(whole[0].cpu), float64(stable[1].wall)/float64(stable[0].wall), whole[1].mib()/whole[0].mib()
	target(max(cpu, wall, memory) <= 10, "at most 10x", "from 20 to 200: %.1fx CPU and %.1fx memory when updating, %.1fx time when stable", cpu, memory, wall)
	return nil
}
