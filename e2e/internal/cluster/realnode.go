package cluster

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/registry"
	"github.com/OWNER/rollout-gate/e2e/internal/sandbox"
	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// RealNodeName is the name of the Node object of a real node.
const RealNodeName = "real"

//go:embed realnode
var realNodeConfig embed.FS

// PrepareRealNode says why this machine cannot run a real node, or else builds
// and downloads all that StartReal needs. Call it before sandbox.Rerun, since
// the sandbox has no network.
func PrepareRealNode(ctx context.Context, version Version) error {
	if err := sandbox.Check(); err != nil {
		return err
	}
	programs := []tools.Program{tools.Kubelet, tools.Helm, tools.Containerd,
		tools.Etcd, tools.APIServer, tools.ControllerManager, tools.KubectlPlugin, tools.StepPlugin, tools.RouterPlugin, tools.ArgoCD, tools.Redis}
	if _, err := tools.ArgoCD32.Source(ctx, tools.ArgoCDModule); err != nil {
		return err
	}
	if controller, needed := controllers[version]; needed {
		if _, err := controller.Module.Source(ctx, tools.ArgoRollouts); err != nil {
			return err
		}
		programs = append(programs, controller)
	}
	for _, program := range programs {
		if _, err := program.Path(ctx); err != nil {
			return err
		}
	}
	return nil
}

// StartReal is Start with a real scheduler, kubelet, containerd and registry.
// A sandbox holds one such cluster.
func StartReal(ctx context.Context, version Version) (*Cluster, error) {
	if !sandbox.Inside() {
		return nil, errors.New("a real node would change this machine: start it under sandbox.Rerun")
	}
	return start(ctx, version, true)
}

func (c *Cluster) startRealNode(ctx context.Context) (err error) {
	if err := c.writeNodeConfig(ctx); err != nil {
		return err
	}
	if c.Registry, err = registry.Start(ctx); err != nil {
		return err
	}
	containerd, err := tools.Containerd.Path(ctx)
	if err != nil {
		return err
	}
	// containerd finds its shim on the PATH, and the kubelet runs mount.
	path := []string{"PATH=" + filepath.Dir(containerd) + ":/usr/sbin:/usr/bin:/sbin:/bin"}

	images := c.add(&process{name: "registry", program: tools.Registry, args: []string{"serve", "registry.yaml"}})
	if err := images.start(ctx, func(ctx context.Context) error { return c.Registry.Push(ctx, registry.Pause) }); err != nil {
		return err
	}
	runtime := c.add(&process{name: "containerd", program: tools.Containerd, env: path, args: []string{"--config=containerd.toml"}})
	if err := runtime.start(ctx, runtime.logs("containerd successfully booted")); err != nil {
		return err
	}
	scheduler := c.add(&process{name: "kube-scheduler", program: tools.Scheduler, args: []string{
		"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
	}})
	// Pods wait for the scheduler by themselves.
	if err := scheduler.start(ctx, func(context.Context) error { return nil }); err != nil {
		return err
	}
	kubelet := c.add(&process{name: "kubelet", program: tools.Kubelet, env: path, args: []string{
		"--config=kubelet.yaml", "--kubeconfig=" + c.Kubeconfig, "--hostname-override=" + RealNodeName, "--node-ip=" + sandbox.NodeIP,
	}})
	return kubelet.start(ctx, c.realNodeReady)
}

func (c *Cluster) realNodeReady(ctx context.Context) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, RealNodeName, metav1.GetOptions{})
	if err == nil && !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("its conditions are %v", node.Status.Conditions)
	}
	return err
}

func (c *Cluster) writeNodeConfig(ctx context.Context) error {
	runc, err := tools.Runc.Path(ctx)
	if err != nil {
		return err
	}
	plugin, err := tools.CNIPlugin.Path(ctx)
	if err != nil {
		return err
	}
	values := struct{ Dir, Runc, CNIPlugins, SandboxImage, Registry string }{c.Dir, runc, filepath.Dir(plugin), registry.Pause, registry.Backend}
	files, err := template.ParseFS(realNodeConfig, "realnode/*")
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(c.Dir, "cni"), 0o700); err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var content strings.Builder
		if err := file.Execute(&content, values); err != nil {
			return err
		}
		path := filepath.Join(c.Dir, file.Name())
		if filepath.Ext(path) == ".conflist" {
			// containerd reads its networks again whenever anything in their folder changes.
			path = filepath.Join(c.Dir, "cni", file.Name())
		}
		if err := os.WriteFile(path, []byte(content.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}
