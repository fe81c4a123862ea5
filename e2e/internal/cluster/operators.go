package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// The kinds of other projects that the cluster without Argo Rollouts has. Their operators do not run: a scenario writes the status.
const (
	Certificate    Kind = "Certificate"
	ExternalSecret Kind = "ExternalSecret"
	Gateway        Kind = "Gateway"
	HTTPRoute      Kind = "HTTPRoute"
)

// Widget is the first of WidgetKinds.
const Widget Kind = "Widget"

// WidgetKinds are made up. They are in example.com/v1, and take any spec and any status.
var WidgetKinds = []Kind{Widget, "Gadget", "Gizmo", "Sprocket", "Flange", "Grommet", "Spindle"}

var operatorCRDs = []struct {
	kind         Kind
	module, file string
}{
	{Certificate, "github.com/cert-manager/cert-manager", "deploy/crds/cert-manager.io_certificates.yaml"},
	{ExternalSecret, "github.com/external-secrets/external-secrets", "config/crds/bases/external-secrets.io_externalsecrets.yaml"},
	{Gateway, "sigs.k8s.io/gateway-api", "config/crd/standard/gateway.networking.k8s.io_gateways.yaml"},
	{HTTPRoute, "sigs.k8s.io/gateway-api", "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml"},
}

// CRDOf returns the definition of a made-up kind in example.com/v1.
func CRDOf(kind Kind, plural string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]s.example.com},
spec: {group: example.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s}, versions: [{name: v1, served: true, storage: true,
subresources: {status: {} }, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true} } }]} }`, kind, plural)
}

func (c *Cluster) installOperatorCRDs(ctx context.Context) error {
	var kinds []Kind
	var documents []string
	for _, crd := range operatorCRDs {
		source, err := tools.CRDs.Source(ctx, crd.module)
		if err != nil {
			return err
		}
		text, err := os.ReadFile(filepath.Join(source, crd.file))
		if err != nil {
			return err
		}
		kinds, documents = append(kinds, crd.kind), append(documents, string(text))
	}
	for _, kind := range WidgetKinds {
		kinds, documents = append(kinds, kind), append(documents, CRDOf(kind, strings.ToLower(string(kind))+"s"))
	}
	return c.serve(ctx, kinds, documents)
}
