package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/restmapper"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// customKinds leaves out most of Istio: each CRD costs start-up time and watches.
var customKinds = []Kind{Rollout, AnalysisRun, AnalysisTemplate, ClusterAnalysisTemplate, Experiment, VirtualService, DestinationRule}

// installCRDs loads the CRDs from the source of the controller that will run,
// so that the two cannot drift apart.
func (c *Cluster) installCRDs(ctx context.Context, module tools.Module) error {
	source, err := module.Source(ctx, tools.ArgoRollouts)
	if err != nil {
		return err
	}
	dir := filepath.Join(source, "manifests", "crds")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	files := []string{filepath.Join(source, "test", "e2e", "crds", "istio.yaml")}
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, entry.Name()))
	}
	for _, file := range files {
		if err := c.createCRDs(ctx, file); err != nil {
			return fmt.Errorf("install %s: %w", file, err)
		}
	}
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, c.discover); err != nil {
		return fmt.Errorf("wait for the CRDs to be served: %w", err)
	}
	return nil
}

func (c *Cluster) createCRDs(ctx context.Context, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	objects, err := decode(string(data))
	if err != nil {
		return err
	}
	crds := c.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, crd := range objects {
		if !slices.Contains(customKinds, Kind(Field(crd, "spec", "names", "kind"))) {
			continue
		}
		if _, err := crds.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// discover learns the served kinds and reports whether all custom ones are there.
func (c *Cluster) discover(context.Context) (bool, error) {
	groups, err := restmapper.GetAPIGroupResources(c.Client.Discovery())
	if err != nil {
		return false, err
	}
	c.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	return !slices.ContainsFunc(customKinds, func(kind Kind) bool {
		_, err := c.mapping(kind)
		return err != nil
	}), nil
}
