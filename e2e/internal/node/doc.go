// Package node stands in for the scheduler and the kubelet. It runs no
// containers: it reports the status, events and logs that a real node would,
// with waits of minutes shortened to about a second.
//
// The start of each image tag chooses what that container does. Anything may
// follow, so crash-2 is a second crashing version. D is a Go duration.
//
//	slow-D             ContainerCreating for D, then good
//	missing            ErrImagePull and ImagePullBackOff in turn
//	pullonce           ErrImagePull for 1.5 s, then good
//	missingthenconfig  ErrImagePull for 1.5 s, then CreateContainerConfigError
//	onebad-D           missing for D in the first pod of its owner; slow-D in the rest
//	crash              a crash loop with exit code 1
//	oom                a crash loop with OOMKilled
//	crashonce          one crash, then good
//	crashafter-D       good for D, then a crash loop
//	norun              a loop of RunContainerError
//	unready            Running, never Ready
//	flap               Ready every other second
//	fills-D            good for D, and then its pod is evicted for overrunning an emptyDir
//	pass-D, fail-D     exits 0 or 1 after D
//	any other tag      good: Ready at once, or Completed if it is an init container
//
// Other faults come from the pod's spec. All but the first two heal with their cause.
//
//	an invalid image name                  InvalidImageName
//	runAsNonRoot with no runAsUser         CreateContainerConfigError
//	env from a missing Secret or ConfigMap CreateContainerConfigError
//	a volume from a missing one            ContainerCreating, with FailedMount events
//	a nodeSelector that the node lacks     Unschedulable
//	a readiness gate that is not True      Running, not Ready
//
// A test may create further Node objects for the pods of a DaemonSet, and give them a StateAnnotation.
//
// It rejects no pod, and has no sandboxes or CSI volumes. Those, and the length
// of the kubelet's back-offs, are tested on the real node.
package node

// Name is the name of the Node object. Label it to satisfy a nodeSelector.
const Name = "simulated"

const (
	// BehaviourAnnotation on a pod holds Evicted, or a tag to use for all but its
	// init containers. Removing it brings back the behaviour of the images.
	BehaviourAnnotation = "e2e.rollout-gate/behaviour"
	// Evicted fails the pod as memory pressure would. As on a real node, that is final.
	Evicted = "evicted"
	// LogAnnotation on a pod holds lines to put before the last line of its logs.
	LogAnnotation = "e2e.rollout-gate/log"
	// StateAnnotation on a Node holds Full or Dead.
	StateAnnotation = "e2e.rollout-gate/state"
	// Full leaves new pods unschedulable.
	Full = "full"
	// Dead stops the node's kubelet, so its pods turn not ready and never finish terminating.
	Dead = "dead"
	// IgnoreLabel hides a pod from the node, whatever its value.
	IgnoreLabel = "e2e.rollout-gate/ignore"
)
