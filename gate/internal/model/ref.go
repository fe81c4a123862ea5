package model

import "strings"

// Kind is a type of workload, spelt as in a manifest.
type Kind string

// The kinds of workload.
const (
	KindRollout     Kind = "Rollout"
	KindDeployment  Kind = "Deployment"
	KindStatefulSet Kind = "StatefulSet"
	KindDaemonSet   Kind = "DaemonSet"
	KindJob         Kind = "Job"
)

// KindHelm is a Helm release. It is no workload, but it can be a target, and gets a verdict of its own.
const KindHelm Kind = "Helm"

// Ref names a workload.
type Ref struct {
	Kind      Kind
	Namespace string
	Name      string
	// Scope is its Argo CD app, in a run that has several.
	Scope string
}

// String returns NAMESPACE/NAME for a Rollout, and NAMESPACE/KIND/NAME for the other kinds.
func (r Ref) String() string {
	if r.Kind == KindApplication {
		return "app " + r.AppName()
	}
	if scope := r.Scope; scope != "" {
		r.Scope = ""
		return scope + ":" + r.String()
	}
	if r.Kind == KindRollout || r.Kind == "" {
		return r.Namespace + "/" + r.Name
	}
	return r.Namespace + "/" + r.KindAndName()
}

// KindAndName returns KIND/NAME, as kubectl takes it.
func (r Ref) KindAndName() string { return strings.ToLower(string(r.Kind)) + "/" + r.Name }

// Target is a workload to follow.
type Target struct {
	Ref
	// Manifest is set when a manifest gave its pod template.
	Manifest bool
	// Hook is set for a Job that Helm or Argo CD runs during a release, and Expires
	// for one with a TTL, as their manifests say. Either may be gone when the gate looks.
	Hook, Expires bool
	// InstallOnly is set for a hook that no upgrade runs, and Selected for a Job that
	// a label selector chose. Either may be left over from an earlier release.
	InstallOnly, Selected bool
	// Images are those of a Job's manifest, to be compared with its events if it is gone.
	Images []string
	// App names the Argo CD app that it is read through, or that it is. Commit is what is expected of an app.
	App, Commit string
	// Revision is the one that --revision expects of it, and ToRevision the one that --to-revision has it go back to. Either may be 0.
	Revision, ToRevision int
}

// NothingToUndo reports whether the release that the flags name left the target as it was.
func (t Target) NothingToUndo() bool { return t.ToRevision > 0 && t.ToRevision == t.Revision }
