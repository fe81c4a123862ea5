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
	var documents []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		documents = append(documents, string(text))
	}
	return c.serve(ctx, customKinds, documents)
}

// serve creates those of the CRDs that define the kinds, and waits until the kinds are served.
func (c *Cluster) serve(ctx context.Context, kinds []Kind, documents []string) error {
	for _, document := range documents {
		if err := c.createCRDs(ctx, kinds, document); err != nil {
			return fmt.Errorf("install the CRDs: %w", err)
		}
	}
	served := func(context.Context) (bool, error) { return c.discover(kinds) }
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, served); err != nil {
		return fmt.Errorf("wait for the CRDs to be served: %w", err)
	}
	return nil
}

func (c *Cluster) createCRDs(ctx context.Context, kinds []Kind, document string) error {
	objects, err := decode(document)
	if err != nil {
		return err
	}
	crds := c.dynamic.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, crd := range objects {
		if !slices.Contains(kinds, Kind(Field(crd, "spec", "names", "kind"))) {
			continue
		}
		if _, err := crds.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// discover learns the served kinds and reports whether all of these are there.
func (c *Cluster) discover(kinds []Kind) (bool, error) {
	groups, err := restmapper.GetAPIGroupResources(c.Client.Discovery())
	if err != nil {
		return false, err
	}
	c.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	return !slices.ContainsFunc(kinds, func(kind Kind) bool {
		_, err := c.mapping(kind)
		return err != nil
	}), nil
}
