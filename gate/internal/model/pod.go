package model

import "time"

// Pod is a pod of a workload, or of an analysis Job.
type Pod struct {
	Meta
	// Hash is the revision of a StatefulSet's or DaemonSet's pod. Node is set for those too.
	Hash, Node string
	Scheduled  bool
	// Unschedulable is the scheduler's message.
	Unschedulable string
	// Disrupted is set for a pod that was evicted, preempted or has ended.
	Disrupted bool
	// Rejected is why the kubelet refused to run it. Such a pod is also Disrupted.
	Rejected string
	Ready    bool
	// UnreadySince is when a DaemonSet's pod stopped being ready, or was first reported as not ready.
	UnreadySince time.Time
	// ClosedGate is the first readiness gate whose condition is not True.
	ClosedGate *ReadinessGate
	Containers []ContainerState
}

// ReadinessGate is a condition that another controller must set before a pod is Ready.
type ReadinessGate struct{ Name, Message string }

// ContainerState is a container's status, with the parts of its spec that explain it.
type ContainerState struct {
	Container
	// Sidecar is set for an init container that runs beside the others.
	Sidecar bool
	// Batch is set for the main containers of a pod that runs to an end, such as a Job's.
	Batch       bool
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

// Completed reports whether the container has done its work. Any other is restarted even if it exits with 0.
func (c ContainerState) Completed() bool {
	return c.Exited && c.Exit != nil && c.Exit.Code == 0 && (c.Batch || c.Init && !c.Sidecar)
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
