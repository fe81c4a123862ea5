package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type endpoint struct {
	Path string
	Port scalar
}

type probe struct {
	HTTPGet, TCPSocket, GRPC *endpoint

	InitialDelaySeconds, PeriodSeconds, TimeoutSeconds, FailureThreshold scalar
}

func (p *probe) String() string {
	switch {
	case p == nil:
		return ""
	case p.HTTPGet != nil:
		path, _, _ := strings.Cut(p.HTTPGet.Path, "?")
		return fmt.Sprintf("GET %s on port %s", cmp.Or(path, "/"), p.HTTPGet.Port)
	case p.TCPSocket != nil:
		return "TCP port " + string(p.TCPSocket.Port)
	case p.GRPC != nil:
		return "gRPC port " + string(p.GRPC.Port)
	}
	return "a command"
}

type containerState struct {
	Waiting    struct{ Reason, Message string }
	Running    *struct{ StartedAt time.Time }
	Terminated *struct {
		ExitCode              int
		Reason, Message       string
		StartedAt, FinishedAt time.Time
	}
}

type containerStatus struct {
	Name             string
	Ready            bool
	RestartCount     int
	State, LastState containerState
}

type podContainer struct {
	container
	RestartPolicy      string
	RestartPolicyRules []struct{}
}

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName, RestartPolicy    string
		Containers, InitContainers []podContainer
		ReadinessGates             []struct{ ConditionType string }
		Affinity                   nodeAffinity
		Volumes                    []struct {
			Name                  string
			PersistentVolumeClaim *struct{ ClaimName string }
			Ephemeral             *struct{}
		}
	}
	Status struct {
		Phase, Reason, Message                   string
		Conditions                               []condition
		StartTime                                time.Time
		ContainerStatuses, InitContainerStatuses []containerStatus
	}
}

func (w *pod) convert() model.Pod {
	p := model.Pod{
		Meta: w.Metadata.meta(), Scheduled: w.Spec.NodeName != "",
		Disrupted: w.Status.Phase == "Failed" || w.Status.Phase == "Succeeded",
	}
	if cause, rejected := strings.CutPrefix(w.Status.Message, "Pod was rejected: "); rejected && p.Disrupted {
		p.Rejected = clip(w.Status.Reason + ": " + cause)
	}
	p.ClosedGate = w.closedGate()
	if !p.Scheduled {
		p.Claims = w.claims()
	}
	p.Hash = w.Metadata.Labels[RevisionHashLabel]
	if p.Hash != "" {
		p.Node = cmp.Or(w.Spec.NodeName, w.Spec.Affinity.onlyNode())
	}
	for _, c := range w.Status.Conditions {
		holds := c.Status == "True"
		switch {
		case c.Type == "Ready":
			p.Ready = holds
			p.WasReady = !holds && p.Hash != "" && hasChangedSince(w.Status.StartTime, c)
			if !holds && w.Metadata.OwnerReferences.controller().Kind == string(model.KindDaemonSet) {
				p.UnreadySince = c.LastTransitionTime
			}
		case c.Type == "DisruptionTarget" && holds:
			p.Disrupted = true
		case c.Type == "PodScheduled" && !holds:
			p.Unschedulable = clip(cmp.Or(c.Message, c.Reason))
		}
	}
	statuses := slices.Concat(w.Status.InitContainerStatuses, w.Status.ContainerStatuses)
	for i, c := range slices.Concat(w.Spec.InitContainers, w.Spec.Containers) {
		if at := slices.IndexFunc(statuses, func(s containerStatus) bool { return s.Name == c.Name }); at >= 0 {
			state := statuses[at].convert(c.container, i < len(w.Spec.InitContainers))
			state.Sidecar = state.Init && c.RestartPolicy == "Always"
			if !state.Init {
				state.Batch = w.Spec.RestartPolicy == "Never" || w.Spec.RestartPolicy == "OnFailure"
				state.OneTry = cmp.Or(c.RestartPolicy, w.Spec.RestartPolicy) == "Never" && len(c.RestartPolicyRules) == 0
			}
			p.Containers = append(p.Containers, state)
		}
	}
	if p.Rejected == "" && w.evictedForItsOwnLimit() {
		p.Evicted, p.Ready = &model.Eviction{Message: clip(strings.TrimSpace(w.Status.Message)), At: w.stoppedAt()}, false
	}
	return p
}

// evictedForItsOwnLimit reports whether the pod overran its ephemeral-storage or emptyDir limit. The kubelet sets
// DisruptionTarget only on a pod that it evicts for the node's sake. Before Kubernetes 1.26, only the message tells.
func (w *pod) evictedForItsOwnLimit() bool {
	if w.Status.Phase != "Failed" || w.Status.Reason != "Evicted" || strings.HasPrefix(w.Status.Message, "The node ") {
		return false
	}
	return !slices.ContainsFunc(w.Status.Conditions, func(c condition) bool { return c.Type == "DisruptionTarget" && c.Status == "True" })
}

// stoppedAt returns when a pod that has ended did so. The kubelet may have lost the
// times of an evicted pod's containers, but it changes the pod's conditions as well.
func (w *pod) stoppedAt() time.Time {
	times := []time.Time{w.Metadata.CreationTimestamp}
	for _, c := range w.Status.Conditions {
		times = append(times, c.LastTransitionTime)
	}
	for _, c := range w.Status.ContainerStatuses {
		if exit := c.State.Terminated; exit != nil {
			times = append(times, exit.FinishedAt)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (w *pod) claims() []string {
	var names []string
	for _, volume := range w.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			names = append(names, w.Metadata.Name+"-"+volume.Name)
		}
	}
	return names
}

func (w *pod) closedGate() *model.ReadinessGate {
	for _, gate := range w.Spec.ReadinessGates {
		at := slices.IndexFunc(w.Status.Conditions, func(c condition) bool { return c.Type == gate.ConditionType })
		if at < 0 {
			return &model.ReadinessGate{Name: gate.ConditionType}
		}
		if c := w.Status.Conditions[at]; c.Status != "True" {
			return &model.ReadinessGate{Name: c.Type, Message: clip(cmp.Or(c.Message, c.Reason))}
		}
	}
	return nil
}

func (s containerStatus) convert(c container, init bool) model.ContainerState {
	state := model.ContainerState{
		Container:   model.Container{Name: c.Name, Image: c.Image, Init: init},
		MemoryLimit: string(c.Resources.Limits.Memory), Probe: c.ReadinessProbe.String(),
		Ready: s.Ready, Restarts: s.RestartCount,
		Waiting: s.State.Waiting.Reason, Message: clip(s.State.Waiting.Message),
		Exited: s.State.Terminated != nil,
	}
	if running := s.State.Running; running != nil {
		state.Running, state.Started = true, running.StartedAt
	}
	if exit := cmp.Or(s.State.Terminated, s.LastState.Terminated); exit != nil {
		state.Exit = &model.Exit{Code: exit.ExitCode, Reason: exit.Reason}
		// Any other termination message is the application's own output.
		if state.Exit.NeverRan() {
			state.Exit.Message = clip(exit.Message)
		} else if exit.StartedAt.Unix() > 0 { // a runtime gives the epoch for a start that it does not know
			state.Exit.Started, state.Exit.Finished = exit.StartedAt, exit.FinishedAt
		}
	}
	return state
}

// hasChangedSince reports whether a pod's condition has changed since the kubelet first set it, which is as it takes the pod on.
func hasChangedSince(start time.Time, c condition) bool {
	const rounding = time.Second
	return !start.IsZero() && c.LastTransitionTime.Sub(start) > rounding
}
