package model

import "time"

// Pod is a pod of a Rollout.
type Pod struct {
	Meta
	Scheduled bool `json:"scheduled,omitempty"`
	// Unschedulable is the scheduler's message.
	Unschedulable string `json:"unschedulable,omitempty"`
	// Disrupted is set for a pod that was evicted, preempted or has ended.
	Disrupted  bool             `json:"disrupted,omitempty"`
	Ready      bool             `json:"ready,omitempty"`
	Containers []ContainerState `json:"containers,omitempty"`
}

// ContainerState is a container's status, with the parts of its spec that explain it.
type ContainerState struct {
	Container
	MemoryLimit string `json:"memoryLimit,omitempty"`
	// Probe describes the readiness probe, without its headers or command.
	Probe    string `json:"probe,omitempty"`
	Ready    bool   `json:"ready,omitempty"`
	Restarts int    `json:"restarts,omitempty"`
	// Waiting is the reason why it is not running, and Message the detail.
	Waiting string    `json:"waiting,omitempty"`
	Message string    `json:"message,omitempty"`
	Running bool      `json:"running,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Exited is set while it lies terminated. Exit is its latest exit, now or earlier.
	Exited bool  `json:"exited,omitempty"`
	Exit   *Exit `json:"exit,omitempty"`
}

// Exit is how a container ended.
type Exit struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// NeverRan reports whether the runtime could not start the container at all.
func (e *Exit) NeverRan() bool {
	return e != nil && (e.Reason == "StartError" || e.Reason == "ContainerCannotRun")
}
