// Package model holds the fields of Argo Rollouts and Kubernetes objects that
// the gate reads, and the snapshot they add up to.
//
// A field that is added here also needs a key in package recording, or a replay
// would not see it. A test there fails until it has one.
package model

import (
	"strings"
	"time"
)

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

// Meta is what every object has.
type Meta struct {
	Name string
	UID  string
	// Version is the resourceVersion. It orders a watch against a fresh read.
	Version uint64
	// Owner is the UID of the controlling object, or of an event's subject.
	Owner    string
	Created  time.Time
	Deleting bool
}

func (m Meta) meta() Meta { return m }

// ReplicaSet is one revision of a Rollout or a Deployment.
type ReplicaSet struct {
	Meta
	Revision int
	Hash     string
	// Reused is set when it has served an earlier revision.
	Reused bool
	// ScalingDown is set while it waits out a scale-down delay.
	ScalingDown bool
	Template    Template
	Desired     int
	Pods        int
	Available   int
	// Failure is why it cannot create pods.
	Failure string
}

// Workload is the object that a workloadRef names.
type Workload struct {
	Meta
	Generation int64
	Template   Template
	// GitOps names the tool that manages it, if any.
	GitOps      string
	Restoration Restoration
}

// Service is a canary's stable Service.
type Service struct {
	Meta
	// Hash is the pod hash in its selector; without one it selects every revision.
	Hash string
}

// Target is a workload to follow.
type Target struct {
	Ref
	// Manifest is set when a manifest gave its pod template.
	Manifest bool
	// Hook is set for a Job that Helm or Argo CD runs during a release, and Expires
	// for one with a TTL, as their manifests say. Either may be gone when the gate looks.
	Hook, Expires bool
	// Images are those of a Job's manifest, to be compared with its events if it is gone.
	Images []string
	// App names the Argo CD app that it is read through, or that it is. Commit is what is expected of an app.
	App, Commit string
	// Revision is the one that --revision expects of it, or 0.
	Revision int
}
