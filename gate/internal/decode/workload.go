package decode

import (
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type workload struct {
	Metadata metadata
	Spec     struct{ Template podTemplate }
	Template podTemplate // a PodTemplate has no spec
}

func (d *Decoder) workload(w *workload, target model.Ref) model.TemplateHolder {
	template := w.Spec.Template
	if template.raw == nil {
		template = w.Template
	}
	return model.TemplateHolder{
		Meta: w.Metadata.meta(), Generation: w.Metadata.Generation, GitOps: w.Metadata.gitOps(), Restoration: w.Metadata.restoration(),
		Template: d.comparedTemplate(template, w.Metadata, target, d.Schemas.PodTemplate),
	}
}

type replicaSet struct {
	Metadata metadata
	Spec     struct {
		Replicas *int
		Template podTemplate
	}
	Status struct {
		Replicas, AvailableReplicas int
		Conditions                  []condition
	}
}

func (d *Decoder) replicaSet(w *replicaSet) model.ReplicaSet {
	rs := model.ReplicaSet{
		Meta: w.Metadata.meta(), Revision: w.Metadata.revision(), Hash: w.Metadata.Labels[HashLabel],
		ScalingDown: w.Metadata.Annotations["scale-down-deadline"] != "",
		Template:    d.template(w.Spec.Template),
		Desired:     valueOr(w.Spec.Replicas, 1), Pods: w.Status.Replicas, Available: w.Status.AvailableReplicas,
	}
	// The history also grows, with the same number, when a copied annotation changes.
	for earlier := range strings.SplitSeq(w.Metadata.Annotations[revisionAnnotation+"-history"], ",") {
		rs.Reused = rs.Reused || earlier != "" && number(earlier) != rs.Revision
	}
	for _, c := range w.Status.Conditions {
		if c.Type == string(model.ReplicaFailure) && c.Status == "True" {
			rs.Failure = clip(c.Message)
		}
	}
	return rs
}
