package cluster

import (
	"context"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Argo's sample plugins, as built from 1.10. Controllers before 1.8 have no plugin steps.
const (
	// StepPlugin ends as its config says: {return: Successful|Running|Failed|Error, requeue: 10s}.
	StepPlugin = "argoproj/e2e-step"
	// RouterPlugin fails to set any weight while the Ingress named by its
	// config, {stableIngress: NAME}, is missing. It answers only to this name.
	RouterPlugin = "argoproj/sample-nginx"
)

const controllerNamespace = "argo-rollouts"

func (c *Cluster) startController(ctx context.Context, tool tools.Tool) error {
	if _, err := c.Namespace(controllerNamespace); err != nil {
		return err
	}
	if err := c.configurePlugins(ctx); err != nil {
		return err
	}
	if !c.version.AtLeast(V110) {
		if err := c.startNudging(); err != nil {
			return err
		}
	}
	controller := c.add(&process{
		name: tool.Name, program: tool,
		// The router plugin finds the cluster through KUBECONFIG, as the controller does.
		env: []string{"KUBECONFIG=" + c.Kubeconfig, "POD_NAMESPACE=" + controllerNamespace},
		args: []string{
			"--leader-elect=false",
			// These would bind every interface. Given an invalid port, the
			// controller logs an error and carries on without them.
			"--metricsport=-1", "--healthzPort=-1",
			"--qps=2000", "--burst=4000", "--rollout-threads=30",
		},
	})
	return controller.start(ctx, controller.logs("Started controller"))
}

func (c *Cluster) configurePlugins(ctx context.Context) error {
	data := map[string]string{}
	for _, plugin := range []struct {
		key, name string
		tool      tools.Tool
	}{
		{"stepPlugins", StepPlugin, tools.StepPlugin},
		{"trafficRouterPlugins", RouterPlugin, tools.RouterPlugin},
	} {
		path, err := plugin.tool.Path(ctx)
		if err != nil {
			return err
		}
		data[plugin.key] = fmt.Sprintf("[{name: %q, location: %q}]", plugin.name, &url.URL{Scheme: "file", Path: path})
	}
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "argo-rollouts-config"}, Data: data}
	_, err := c.Client.CoreV1().ConfigMaps(controllerNamespace).Create(ctx, config, metav1.CreateOptions{})
	return err
}
