package decode

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// The labels by which the built-in controllers tell the pods of one revision from those of another.
const (
	DeploymentHashLabel = "pod-template-hash"
	RevisionHashLabel   = "controller-revision-hash"
)

const deploymentRevisionAnnotation = "deployment.kubernetes.io/revision"

type updateStrategy struct {
	Type          string
	RollingUpdate struct {
		MaxUnavailable *scalar
		Partition      int
	}
}

// builtin has the fields of all four kinds. Those of one name mean the same in each.
type builtin struct {
	Metadata metadata
	Spec     struct {
		Selector                                           *metav1.LabelSelector
		Template                                           podTemplate
		Replicas, MinReadySeconds, ProgressDeadlineSeconds int
		Paused, Suspend                                    bool
		Strategy, UpdateStrategy                           updateStrategy
		PodManagementPolicy, ManagedBy                     string
		Ordinals                                           struct{ Start int }
		Parallelism, Completions                           int
	}
	Status struct {
		ObservedGeneration                             int64
		Conditions                                     []condition
		Replicas, UpdatedReplicas, AvailableReplicas   int
		UpdateRevision                                 string
		DesiredNumberScheduled, CurrentNumberScheduled int
		UpdatedNumberScheduled, NumberAvailable        int
		NumberMisscheduled                             int
		Active, Succeeded, Failed                      int
	}
}

func (d *Decoder) builtin(w *builtin, target model.Ref) model.Builtin {
	spec, status := &w.Spec, &w.Status
	b := model.Builtin{
		Meta: w.Metadata.meta(), Generation: w.Metadata.Generation, ObservedGeneration: status.ObservedGeneration,
		Annotations: d.expectedAnnotations(w.Metadata.Annotations), GitOps: w.Metadata.gitOps(), Restoration: w.Metadata.restoration(), Flagger: w.scaledByFlagger(),
		Template: withoutMarks(d.comparedTemplate(spec.Template, w.Metadata, target, d.Schemas.PodTemplate)),
		Desired:  spec.Replicas, MinReadySeconds: spec.MinReadySeconds, OnDelete: spec.UpdateStrategy.Type == "OnDelete",
		Pods: status.Replicas, Updated: status.UpdatedReplicas, Available: status.AvailableReplicas,
	}
	if selector, err := metav1.LabelSelectorAsSelector(spec.Selector); err == nil {
		b.Selector = selector.String()
	}
	if ownFields := kinds[target.Kind].ownFields; ownFields != nil {
		ownFields(w, &b)
	}
	b.MaxUnavailable = intOrPercent(valueOr(cmp.Or(spec.Strategy.RollingUpdate.MaxUnavailable, spec.UpdateStrategy.RollingUpdate.MaxUnavailable), "0"), b.Desired)
	b.Conditions = usefulConditions(status.Conditions)
	return b
}

// scaledByFlagger reports whether Flagger has written to the workload. Between
// runs it scales its target to zero, a DaemonSet by a node selector that no node meets.
func (w *builtin) scaledByFlagger() bool {
	_, noNode := w.Spec.Template.fields.Spec.NodeSelector["flagger.app/scale-to-zero"]
	isPrimary := w.Metadata.OwnerReferences.controller().Kind == "Canary"
	return noNode || !isPrimary && slices.ContainsFunc(w.Metadata.ManagedFields, func(f managedField) bool { return strings.HasPrefix(f.Manager, "flagger") })
}

// withoutMarks drops the digests of single fields. The built-in controllers copy
// a template exactly, so the digest of the whole shows which revision holds it.
func withoutMarks(t model.Template) model.Template {
	t.Marks, t.AnnotationMarks = nil, nil
	return t
}

// revisionTemplate decodes the copy of a template that a built-in controller keeps.
func (d *Decoder) revisionTemplate(kind model.Kind, w podTemplate) model.Template {
	var fields map[string]any
	_ = json.Unmarshal(w.raw, &fields) // decoded once already
	removeControllerFields(kind, fields)
	t := withoutMarks(d.template(w))
	t.Digest = d.digest(kind, fields)
	return t
}

func (d *Decoder) deploymentReplicaSet(w *replicaSet) model.ReplicaSet {
	rs := d.replicaSet(w)
	rs.Revision, rs.Hash = number(w.Metadata.Annotations[deploymentRevisionAnnotation]), w.Metadata.Labels[DeploymentHashLabel]
	rs.Reused = w.Metadata.Annotations[deploymentRevisionAnnotation+"-history"] != ""
	rs.Template = d.revisionTemplate(model.KindDeployment, w.Spec.Template)
	return rs
}

type controllerRevision struct {
	Metadata metadata
	Revision int
	Data     struct {
		Spec struct{ Template podTemplate }
	}
}

func (d *Decoder) controllerRevision(w *controllerRevision, kind model.Kind) model.ControllerRevision {
	var template struct {
		Spec struct{ NodeName, NodeSelector, Affinity, Tolerations any }
	}
	_ = json.Unmarshal(w.Data.Spec.Template.raw, &template) // decoded once already
	placement, _ := json.Marshal(template)
	return model.ControllerRevision{
		Placement: d.mark(string(placement)),
		Meta:      w.Metadata.meta(), Revision: w.Revision, Template: d.revisionTemplate(kind, w.Data.Spec.Template),
		// A DaemonSet labels its revisions and pods with a hash. A StatefulSet labels its pods with the revision's name.
		Hash: cmp.Or(w.Metadata.Labels[RevisionHashLabel], w.Metadata.Name),
	}
}

// nodeAffinity is the part of a pod's affinity with which the DaemonSet controller ties it to one node.
type nodeAffinity struct {
	NodeAffinity struct {
		Required struct {
			NodeSelectorTerms []struct{ MatchFields []struct{ Values []string } }
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	}
}

// onlyNode returns the node that a DaemonSet's pod is for, even before it is scheduled, or "".
func (a nodeAffinity) onlyNode() string {
	for _, term := range a.NodeAffinity.Required.NodeSelectorTerms {
		if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
			return term.MatchFields[0].Values[0]
		}
	}
	return ""
}
