package model

import "time"

// Pod is a pod of a Rollout.
type Pod struct {
	Meta
	Scheduled bool
	// Unschedulable is the scheduler's message.
	Unschedulable string
	// Disrupted is set for a pod that was evicted, preempted or has ended.
	Disrupted  bool
	Ready      bool
	Containers []ContainerState
}

// ContainerState is a container's status, with the parts of its spec that explain it.
type ContainerState struct {
	Container
	MemoryLimit string
	// Probe describes the readiness probe, without its headers or command.
	Probe    string
	Ready    bool
	Restarts int
	// Waiting is the reason why it is not running, and Message the detail.
	Waiting string
	Message string
	Running bool
	Started time.Time
	// Exited is set while it lies terminated. Exit is its latest exit, now or earlier.
	Exited bool
	Exit   *Exit
}

// Exit is how a container ended.
type Exit struct {
	Code    int
	Reason  string
	Message string
}

// NeverRan reports whether the runtime could not start the container at all.
func (e *Exit) NeverRan() bool {
	return e != nil && (e.Reason == "StartError" || e.Reason == "ContainerCannotRun")
}
