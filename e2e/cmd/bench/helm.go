package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// chart saves a chart with these objects, and returns its folder.
func (b *bench) chart(objects ...string) (string, error) {
	dir, err := os.MkdirTemp(b.Dir, "chart")
	if err != nil {
		return "", err
	}
	// Helm takes a document that starts with a brace for JSON, so each starts with a comment.
	const separator = "\n---\n# an object\n"
	return dir, errors.Join(
		os.Mkdir(filepath.Join(dir, "templates"), 0o755),
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o644),
		os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(separator+strings.Join(objects, separator)), 0o644),
	)
}

func (b *bench) helmCost() error {
	heading(fmt.Sprintf("helm upgrade of an unchanged chart of 20 workloads, bare and under run --soak 0, median of %d", runs))
	helm, err := tools.Helm.Path(context.Background())
	if err != nil {
		return err
	}
	ns, err := b.namespace("helm-cost", "")
	if err != nil {
		return err
	}
	var objects []string
	for i := range 10 {
		objects = append(objects, rollout(fmt.Sprint("rollout-", i), "v1", plainCanary), builtin("Deployment", fmt.Sprint("deployment-", i), "v1"))
	}
	chart, err := b.chart(objects...)
	if err != nil {
		return err
	}
	bare := []string{helm, "upgrade", "--install", "shop", chart, "-n", ns.Name}
	gated := slices.Concat([]string{b.gate, "run", "--soak", "0", "--"}, bare)
	if _, err := b.ownPeak(gated); err != nil {
		return err
	}
	time.Sleep(settle)
	m, err := b.inTurn(0, bare, gated)
	if err != nil {
		return err
	}
	peak, err := b.ownPeak(gated)
	if err != nil {
		return err
	}
	fmt.Printf("bare  %s\ngated %s (Helm's processes included)\n", m[0], m[1])
	added := m[1].wall - m[0].wall
	target(added <= time.Second, "at most 1 s", "the gate adds %.0f ms", millis(added))
	target(peak.mib() <= 30, "at most 30 MiB", "the gate's own process takes %.1f MiB", peak.mib())
	return nil
}

// ownPeak runs a program, and returns its peak memory without that of its children, which the figure at its exit would include.
func (b *bench) ownPeak(args []string) (sample, error) {
	var output strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + b.Kubeconfig, "HOME=" + b.Dir}, &output, &output
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	var s sample
	for ; ; time.Sleep(2 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // an error ends the loop below
		_, figure, running := strings.Cut(string(status), "VmHWM:")
		var kib int64
		if _, err := fmt.Sscan(figure, &kib); !running || err != nil {
			break
		}
		s.peak = kib << 10
	}
	if err := cmd.Wait(); err != nil {
		return s, fmt.Errorf("%w\n%s", err, &output)
	}
	if s.peak == 0 {
		return s, errors.New("this measurement needs Linux's /proc")
	}
	return s, nil
}
