package decode

import "github.com/OWNER/rollout-gate/gate/internal/model"

// kindDecoding is what must be decoded differently for one kind of workload.
type kindDecoding struct {
	// ownFields copies the fields that only this built-in kind has.
	ownFields func(*builtin, *model.Builtin)
	// replicaSet decodes a ReplicaSet of this kind's controller; nil if it makes none.
	replicaSet func(*Decoder, *replicaSet) model.ReplicaSet
}

func (k kindDecoding) isBuiltin() bool { return k.ownFields != nil }

var kinds = map[model.Kind]kindDecoding{
	model.KindRollout:     {replicaSet: (*Decoder).replicaSet},
	model.KindDeployment:  {ownFields: deploymentFields, replicaSet: (*Decoder).deploymentReplicaSet},
	model.KindStatefulSet: {ownFields: statefulSetFields},
	model.KindDaemonSet:   {ownFields: daemonSetFields},
	model.KindJob:         {ownFields: jobFields},
}

func (d *Decoder) replicaSetOf(kind model.Kind, w *replicaSet) model.ReplicaSet {
	if decode := kinds[kind].replicaSet; decode != nil {
		return decode(d, w)
	}
	return d.replicaSet(w)
}

func deploymentFields(w *builtin, b *model.Builtin) {
	b.Deployment = &model.Deployment{
		Revision: number(w.Metadata.Annotations[deploymentRevisionAnnotation]), Paused: w.Spec.Paused,
		Recreate: w.Spec.Strategy.Type == "Recreate", DeadlineSeconds: w.Spec.ProgressDeadlineSeconds,
	}
}

// comparesByValue reports whether the kind's controller ignores its own hash label in a template, and the
// spelling of quantities. The other controllers compare the text, and make a revision of another spelling.
func comparesByValue(kind model.Kind) bool { return kind == model.KindDeployment }

func statefulSetFields(w *builtin, b *model.Builtin) {
	b.StartupSeconds = w.Spec.Template.fields.Spec.startupSeconds()
	b.StatefulSet = &model.StatefulSet{
		UpdateRevision: w.Status.UpdateRevision, Partition: w.Spec.UpdateStrategy.RollingUpdate.Partition,
		FirstOrdinal: w.Spec.Ordinals.Start, Parallel: w.Spec.PodManagementPolicy == "Parallel",
	}
}

// daemonSetFields takes the counts from the status, where a DaemonSet has its own names for them.
func daemonSetFields(w *builtin, b *model.Builtin) {
	b.Desired, b.Pods = w.Status.DesiredNumberScheduled, w.Status.CurrentNumberScheduled
	b.Updated, b.Available = w.Status.UpdatedNumberScheduled, w.Status.NumberAvailable
	b.Misscheduled, b.StartupSeconds = w.Status.NumberMisscheduled, w.Spec.Template.fields.Spec.startupSeconds()
}

func jobFields(w *builtin, b *model.Builtin) {
	b.Job = &model.Job{
		Suspended: w.Spec.Suspend, Parallelism: w.Spec.Parallelism, Completions: w.Spec.Completions,
		Active: w.Status.Active, Succeeded: w.Status.Succeeded, Failed: w.Status.Failed,
	}
	if w.Spec.ManagedBy != "kubernetes.io/job-controller" {
		b.Job.ManagedBy = w.Spec.ManagedBy
	}
}
