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
		ExitCode        int
		Reason, Message string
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
	RestartPolicy string
}

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName, RestartPolicy    string
		Containers, InitContainers []podContainer
		ReadinessGates             []struct{ ConditionType string }
		Affinity                   nodeAffinity
	}
	Status struct {
		Phase, Reason, Message                   string
		Conditions                               []condition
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
	if p.Hash = w.Metadata.Labels[RevisionHashLabel]; p.Hash != "" {
		p.Node = cmp.Or(w.Spec.NodeName, w.Spec.Affinity.onlyNode())
	}
	for _, c := range w.Status.Conditions {
		switch holds := c.Status == "True"; {
		case c.Type == "Ready":
			p.Ready = holds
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
			state.Batch = !state.Init && (w.Spec.RestartPolicy == "Never" || w.Spec.RestartPolicy == "OnFailure")
			p.Containers = append(p.Containers, state)
		}
	}
	return p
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
		}
	}
	return state
}
