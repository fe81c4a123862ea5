package model

import (
	"slices"
	"time"
)

// ConditionType is the subject of a condition.
type ConditionType string

// The types that the judge reads.
const (
	Healthy        ConditionType = "Healthy"
	Progressing    ConditionType = "Progressing"
	Completed      ConditionType = "Completed"
	InvalidSpec    ConditionType = "InvalidSpec"
	ReplicaFailure ConditionType = "ReplicaFailure"
)

// Useful reports whether the judge reads such conditions. Others are not kept.
func (t ConditionType) Useful() bool {
	return slices.Contains([]ConditionType{Healthy, Progressing, Completed, InvalidSpec, ReplicaFailure, JobComplete, JobFailed, JobFailing}, t)
}

// The reasons of the Progressing condition that the judge reads.
const (
	ReasonAborted          = "RolloutAborted"
	ReasonNewAvailable     = "NewReplicaSetAvailable"
	ReasonDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonCreateError      = "ReplicaSetCreateError"
)

// Condition is one entry of status.conditions.
type Condition struct {
	Type    ConditionType
	True    bool
	Reason  string
	Message string
	Updated time.Time
	Changed time.Time
}

// Conditions is status.conditions.
type Conditions []Condition

// Get returns the condition of that type, or the zero Condition.
func (cs Conditions) Get(t ConditionType) Condition {
	for _, c := range cs {
		if c.Type == t {
			return c
		}
	}
	return Condition{}
}
