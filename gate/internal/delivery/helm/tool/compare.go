package tool

import (
	"bytes"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// compareForRollback says what Helm would do to go from one manifest back to an earlier one.
func compareForRollback(from, to *contents.Contents) *model.HelmRollback {
	plan := &model.HelmRollback{Same: sameManifest(from, to)}
	for _, o := range from.Objects {
		earlier := to.Find(o.ObjectRef)
		switch {
		case earlier == nil && isKept(o):
			plan.Keeps = append(plan.Keeps, objectName(o.ObjectRef))
		case earlier == nil && (contents.MayOwnData(o.ObjectRef) || deletesClaims(o, "whenDeleted")):
			plan.Destroys = append(plan.Destroys, objectName(o.ObjectRef))
		case earlier != nil && deletesClaims(*earlier, "whenScaled") && mayScaleDown(o, *earlier):
			plan.Destroys = append(plan.Destroys, objectName(o.ObjectRef))
		}
	}
	plan.Changes = changedTemplates(from, to)
	for _, o := range to.Objects {
		if o.Group() == "batch" && o.Kind == string(model.KindJob) && mayBeGone(o, from) {
			plan.Reruns = append(plan.Reruns, objectName(o.ObjectRef))
		}
	}
	return plan
}

func changedTemplates(from, to *contents.Contents) []model.Ref {
	// A manifest that cannot be understood has no workloads here, and is reported when it is judged.
	now, _ := from.Workloads(kind.Names())
	earlier, _ := to.Workloads(kind.Names())
	var changed []model.Ref
	for _, w := range now.Workloads {
		if template := templateOf(w.Ref, earlier); template != nil && !bytes.Equal(template, w.Template) {
			changed = append(changed, w.Ref)
		}
	}
	return changed
}

// templateOf returns nil if the set has no such workload.
func templateOf(workload model.Ref, set manifest.Set) expect.TemplateJSON {
	at := slices.IndexFunc(set.Workloads, func(w manifest.Workload) bool { return w.Ref == workload })
	if at < 0 {
		return nil
	}
	return set.Workloads[at].Template
}

func sameManifest(a, b *contents.Contents) bool {
	return len(a.Objects) == len(b.Objects) && !slices.ContainsFunc(a.Objects, func(o contents.Object) bool {
		other := b.Find(o.ObjectRef)
		return other == nil || !reflect.DeepEqual(o.Body, other.Body)
	})
}

func isKept(o contents.Object) bool {
	policy, _, _ := unstructured.NestedString(o.Body, "metadata", "annotations", "helm.sh/resource-policy")
	return policy == "keep"
}

// deletesClaims reports whether the object is a StatefulSet whose controller deletes its claims at that event.
func deletesClaims(o contents.Object, event string) bool {
	policy, _, _ := unstructured.NestedString(o.Body, "spec", "persistentVolumeClaimRetentionPolicy", event)
	return policy == "Delete"
}

// mayScaleDown reports whether going from one manifest of a workload to another could remove pods.
// If the first has no replicas, an autoscaler may have set any number. If only the second has none, Kubernetes sets 1.
func mayScaleDown(from, to contents.Object) bool {
	present, givesPresent, _ := unstructured.NestedInt64(from.Body, "spec", "replicas")
	next, givesNext, _ := unstructured.NestedInt64(to.Body, "spec", "replicas")
	switch {
	case !givesPresent:
		return givesNext
	case !givesNext:
		return present > 1
	}
	return next < present
}

// mayBeGone reports whether Helm would have to create a Job of the earlier manifest again:
// the upgrade has deleted it, or its TTL may have.
func mayBeGone(job contents.Object, present *contents.Contents) bool {
	now := present.Find(job.ObjectRef)
	if now == nil {
		return !isKept(job)
	}
	_, expires, _ := unstructured.NestedInt64(now.Body, "spec", "ttlSecondsAfterFinished")
	return expires
}

// makersOf returns the revisions that a pod template in the cluster was made from, given each revision's own template.
//
// The cluster fills in defaults, so a manifest can only be shown to be part of what it has. A revision that merely
// removed a field is such a part too. The maker is therefore the fullest of the templates that fit.
func makersOf(live map[string]any, templates map[int]expect.TemplateJSON) []int {
	var makers []int
	fullest := 0
	for number, encoded := range templates {
		template := encoded.Decode()
		unmet := template.Compare(live, nil, nil).Unmet
		if template == nil || len(unmet) > 0 || len(template.Extras(live)) > 0 || len(encoded) < fullest {
			continue
		}
		if len(encoded) > fullest {
			makers, fullest = nil, len(encoded)
		}
		makers = append(makers, number)
	}
	slices.Sort(makers)
	return makers
}
