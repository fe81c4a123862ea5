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
	// Evicted is set if the kubelet evicted it for overrunning a storage limit of its own. Such a pod is also Disrupted.
	Evicted *Eviction
	// Claims names the PersistentVolumeClaims that it mounts. It is set only until the pod is scheduled.
	Claims []string
	Ready  bool
	// WasReady is set for a StatefulSet's or DaemonSet's pod that is not ready, and has been.
	WasReady bool
	// UnreadySince is when a DaemonSet's pod stopped being ready, or was first reported as not ready.
	UnreadySince time.Time
	// ClosedGate is the first readiness gate whose condition is not True.
	ClosedGate *ReadinessGate
	Containers []ContainerState
}

// AwaitedClaims names the claims of the pods that have no node yet.
func (o *Objects) AwaitedClaims() []string {
	var claims []string
	for i := range o.Pods {
		claims = append(claims, o.Pods[i].Claims...)
	}
	return claims
}

// Eviction is the kubelet's message about an eviction, and the time at which the pod stopped.
type Eviction struct {
	Message string
	At      time.Time
}

// ReadinessGate is a condition that another controller must set before a pod is Ready.
type ReadinessGate struct{ Name, Message string }

// ContainerState is a container's status, with the parts of its spec that explain it.
type ContainerState struct {
	Container
	// Sidecar is set for an init container that runs beside the others.
	Sidecar bool
	// Batch is set for the main containers of a pod that runs to an end, such as a Job's.
	Batch bool
	// OneTry is set for a main container that the kubelet never restarts, as under restartPolicy Never.
	OneTry      bool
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
	succeeded := c.Exited && c.Exit != nil && c.Exit.Code == 0
	return succeeded && c.runsToAnEnd()
}

func (c ContainerState) runsToAnEnd() bool {
	if c.Init {
		return !c.Sidecar
	}
	return c.Batch
}

// Exit is how a container ended.
type Exit struct {
	Code    int
	Reason  string
	Message string
	// Started and Finished bound the run that ended. They are zero if the kubelet does not know them.
	Started, Finished time.Time
}

// Ran returns the length of the run that ended, and whether that is known.
func (e *Exit) Ran() (time.Duration, bool) {
	if e == nil || e.Started.IsZero() || e.Finished.IsZero() {
		return 0, false
	}
	return max(e.Finished.Sub(e.Started), 0), true
}

// NeverRan reports whether the runtime could not start the container at all.
func (e *Exit) NeverRan() bool {
	return e != nil && (e.Reason == "StartError" || e.Reason == "ContainerCannotRun")
}
