package pods

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// routineProbeFailures is how often a probe fails while a sound pod starts.
const routineProbeFailures = 3

var (
	// waitingFaults are the container states that no amount of waiting is expected to cure.
	waitingFaults = map[string]result.Reason{
		"ErrImagePull": result.ImagePullFailed, "ImagePullBackOff": result.ImagePullFailed,
		"InvalidImageName": result.ImagePullFailed, "ErrImageNeverPull": result.ImagePullFailed,
		"ImageInspectError": result.ImagePullFailed, "RegistryUnavailable": result.ImagePullFailed,
		"SignatureValidationFailed":  result.ImagePullFailed,
		"CreateContainerConfigError": result.ConfigMissing,
		"CreateContainerError":       result.ContainerCannotRun, "RunContainerError": result.ContainerCannotRun,
	}
	missingVolume = regexp.MustCompile(`(secret|configmap) "[^"]+" not found|references non-existent (secret|config) key`)
)

// diagnose says what is wrong with a pod, if anything is.
func (h *Health) diagnose(in Input, pod *model.Pod) (finding, bool) {
	if !pod.Scheduled {
		return finding{
			reason: result.PodsUnschedulable, message: "not scheduled: " + cmp.Or(pod.Unschedulable, "the scheduler has not placed it"),
			worthWarning: pod.Unschedulable != "",
		}, true
	}
	if failure := mountFailure(in.Events, pod); failure != "" {
		return finding{reason: result.ConfigMissing, message: failure, worthWarning: true}, true
	}
	for _, c := range pod.Containers {
		if f, found := h.diagnoseContainer(in, pod, c); found {
			f.container, f.worthWarning = c.Name, true
			return f, true
		}
	}
	if pod.Ready {
		return finding{}, false
	}
	return diagnoseUnready(in, pod), true
}

func (h *Health) diagnoseContainer(in Input, pod *model.Pod, c model.ContainerState) (finding, bool) {
	name := containerName(c)
	switch reason := waitingFaults[c.Waiting]; {
	case reason == result.ImagePullFailed:
		return finding{reason: reason, message: fmt.Sprintf("%s cannot get image %s: %s", name, c.Image, h.registryAnswer(in.Events, pod, c))}, true
	case cannotStart(c):
		return finding{reason: result.ContainerCannotRun, message: fmt.Sprintf("%s cannot run: %s", name, cmp.Or(c.Exit.Message, c.Message))}, true
	case reason != "":
		return finding{reason: reason, message: fmt.Sprintf("%s cannot start: %s", name, cmp.Or(c.Message, c.Waiting))}, true
	case !h.byUID[pod.UID].crashing(in, c):
		return finding{}, false
	}
	f := finding{
		reason: result.CrashLoop, message: fmt.Sprintf("%s exited with code %d", name, c.Exit.Code),
		log: &model.LogRef{Pod: pod.Name, Container: c.Name, Previous: !c.Exited},
	}
	if c.Exit.Reason == "OOMKilled" {
		f.reason = result.OutOfMemory
		f.message += fmt.Sprintf(", OOMKilled (memory limit: %s)", cmp.Or(c.MemoryLimit, "none"))
	} else if e := probeFailure(in.Events, pod, "Liveness", "Startup"); e != nil {
		f.message += " (" + e.Message + ")"
	}
	if c.Restarts > 0 {
		f.message += ", after " + result.Count(c.Restarts, "restart")
	}
	return f, true
}

func diagnoseUnready(in Input, pod *model.Pod) finding {
	f := finding{reason: result.PodsNotReady, message: "not ready"}
	at := slices.IndexFunc(pod.Containers, func(c model.ContainerState) bool { return !c.Ready })
	if at < 0 {
		return f
	}
	c := pod.Containers[at]
	f.container = c.Name
	if !c.Running {
		f.message = fmt.Sprintf("%s is waiting: %s", containerName(c), cmp.Or(c.Waiting, "no reason given"))
		return f
	}
	f.message = containerName(c) + " is running and not ready"
	f.log = &model.LogRef{Pod: pod.Name, Container: c.Name}
	if c.Probe != "" {
		f.message = fmt.Sprintf("%s does not pass its readiness probe (%s)", containerName(c), c.Probe)
	}
	if e := probeFailure(in.Events, pod, "Readiness", "Startup"); e != nil {
		f.message += ": " + e.Message
		f.worthWarning = e.Count >= routineProbeFailures
	}
	return f
}

func cannotStart(c model.ContainerState) bool { return !c.Running && c.Exit.NeverRan() }

// mountFailure returns why a volume's Secret or ConfigMap is missing, or "".
// Only events tell: the pod just stays in ContainerCreating.
func mountFailure(events []model.Event, pod *model.Pod) string {
	if len(pod.Containers) == 0 || slices.ContainsFunc(pod.Containers, func(c model.ContainerState) bool {
		return c.Exit != nil || c.Waiting != "ContainerCreating" && c.Waiting != "PodInitializing"
	}) {
		return ""
	}
	e := model.LastEvent(events, pod.UID, func(e model.Event) bool {
		return e.Reason == model.EventPulling || e.Reason == model.EventPulled || e.Reason == model.EventFailedMount && missingVolume.MatchString(e.Message)
	})
	if e == nil || e.Reason != model.EventFailedMount {
		return ""
	}
	return e.Message
}

func probeFailure(events []model.Event, pod *model.Pod, probes ...string) *model.Event {
	return model.LastEvent(events, pod.UID, func(e model.Event) bool {
		probe, _, _ := strings.Cut(e.Message, " ")
		return e.Reason == model.EventUnhealthy && slices.Contains(probes, probe)
	})
}

// registryAnswer prefers what the registry said to the kubelet's "Back-off pulling image".
func (h *Health) registryAnswer(events []model.Event, pod *model.Pod, c model.ContainerState) string {
	if answer := h.registryAnswers[c.Image]; answer != "" {
		return answer
	}
	prefix := fmt.Sprintf("Failed to pull image %q: ", c.Image)
	if e := model.LastEvent(events, pod.UID, func(e model.Event) bool { return e.Reason == model.EventFailed && strings.HasPrefix(e.Message, prefix) }); e != nil {
		return strings.TrimPrefix(e.Message, prefix)
	}
	return cmp.Or(c.Message, c.Waiting)
}

func containerName(c model.ContainerState) string {
	if c.Init {
		return fmt.Sprintf("init container %q", c.Name)
	}
	return fmt.Sprintf("container %q", c.Name)
}
