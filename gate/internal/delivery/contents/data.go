package contents

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// HoldsData reports whether deleting the object, or changing it back, could destroy data.
func HoldsData(ref model.ObjectRef) bool {
	switch ref.Group() + "/" + ref.Kind {
	case "/PersistentVolumeClaim", "/PersistentVolume", "/Namespace", "apiextensions.k8s.io/CustomResourceDefinition":
		return true
	}
	return false
}

// dataless lists the custom groups, and single kinds, whose objects only configure routing, scaling, monitoring or credentials.
var dataless = []string{
	"argoproj.io/Rollout", "argoproj.io/AnalysisTemplate", "argoproj.io/ClusterAnalysisTemplate",
	"monitoring.coreos.com/ServiceMonitor", "monitoring.coreos.com/PodMonitor", "monitoring.coreos.com/PrometheusRule",
	"networking.istio.io", "security.istio.io", "traefik.io", "route.openshift.io", "serving.knative.dev",
	"cert-manager.io", "external-secrets.io/ExternalSecret", "keda.sh",
}

// MayOwnData reports whether deleting the object could destroy data. A custom resource
// may stand for a database or a bucket, so any that is not known to be harmless counts.
func MayOwnData(ref model.ObjectRef) bool {
	group := ref.Group()
	isVolumeSnapshot := group == "snapshot.storage.k8s.io"
	if HoldsData(ref) || isVolumeSnapshot {
		return true
	}
	// The oldest groups, such as apps and batch, have no domain.
	isOfKubernetes := !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
	isKnownDataless := slices.Contains(dataless, group) || slices.Contains(dataless, group+"/"+ref.Kind)
	return !isOfKubernetes && !isKnownDataless
}
