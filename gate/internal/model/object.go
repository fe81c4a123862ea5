// Package model holds the fields of Argo Rollouts and Kubernetes objects that
// the gate reads, and the snapshot they add up to.
//
// The JSON tags in this package are the recording format. Add fields freely;
// never rename one or change its meaning without a new format version.
package model

import "time"

// Kind is a type of workload, spelt as in a manifest.
type Kind string

// The kinds of workload.
const (
	KindRollout Kind = "Rollout"
)

// Ref names a workload.
type Ref struct {
	Kind      Kind   `json:"-"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// Meta is what every object has.
type Meta struct {
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
	// Version is the resourceVersion. It orders a watch against a fresh read.
	Version uint64 `json:"version,omitempty"`
	// Owner is the UID of the controlling object, or of an event's subject.
	Owner    string    `json:"owner,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	Deleting bool      `json:"deleting,omitempty"`
}

func (m Meta) meta() Meta { return m }

// ReplicaSet is one revision of a Rollout.
type ReplicaSet struct {
	Meta
	Revision int    `json:"revision"`
	Hash     string `json:"hash"`
	// Reused is set when it has served an earlier revision.
	Reused bool `json:"reused,omitempty"`
	// ScalingDown is set while it waits out a scale-down delay.
	ScalingDown bool     `json:"scalingDown,omitempty"`
	Template    Template `json:"template"`
	Desired     int      `json:"desired,omitempty"`
	Pods        int      `json:"pods,omitempty"`
	Available   int      `json:"available,omitempty"`
	// Failure is why it cannot create pods.
	Failure string `json:"failure,omitempty"`
}

// Workload is the object that a workloadRef names.
type Workload struct {
	Meta
	Generation int64    `json:"generation,omitempty"`
	Template   Template `json:"template"`
	// GitOps names the tool that manages it, if any.
	GitOps string `json:"gitOps,omitempty"`
}

// Service is a canary's stable Service.
type Service struct {
	Meta
	// Hash is the pod hash in its selector; without one it selects every revision.
	Hash string `json:"hash,omitempty"`
}

// Target is a Rollout to follow.
type Target struct {
	Ref
	// Manifest is set when a manifest gave its pod template.
	Manifest bool `json:"manifest,omitempty"`
}
