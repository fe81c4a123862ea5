// Package model holds the fields of Argo Rollouts and Kubernetes objects that
// the gate reads, and the snapshot they add up to.
//
// A field that is added here also needs a key in package recording, or a replay
// would not see it. A test there fails until it has one.
package model

import "time"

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

// TemplateHolder is the object that a Rollout's workloadRef names. It only holds the template, and is not judged itself.
type TemplateHolder struct {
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
