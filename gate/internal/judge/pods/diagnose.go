package pods

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// routineFailures is how often a probe or a mount may fail while a sound pod starts.
const routineFailures = 3

const errImagePull = "ErrImagePull"

var (
	// waitingFaults are the container states that no amount of waiting is expected to cure.
	waitingFaults = map[string]result.Reason{
		errImagePull: result.ImagePullFailed, "ImagePullBackOff": result.ImagePullFailed,
		"InvalidImageName": result.ImagePullFailed, "ErrImageNeverPull": result.ImagePullFailed,
		"ImageInspectError": result.ImagePullFailed, "RegistryUnavailable": result.ImagePullFailed,
		"SignatureValidationFailed":  result.ImagePullFailed,
		"CreateContainerConfigError": result.ConfigMissing,
		"CreateContainerError":       result.ContainerCannotRun, "RunContainerError": result.ContainerCannotRun,
	}
	// missingConfig matches the errors of a container's config that are about a Secret or
	// ConfigMap. The kubelet gives others the same reason, such as runAsNonRoot with a root image.
	missingConfig = regexp.MustCompile(`^$|^(secret|configmap)s? "|^couldn't find key |^failed to sync (secret|configmap) cache`)
	// pullPreamble matches what the kubelet and containerd put before the registry's answer. It only repeats the image.
	pullPreamble = regexp.MustCompile(`rpc error: code = \w+ desc = |failed to (pull and unpack image|resolve reference) "[^"]*": `)
)

func pullFails(c model.ContainerState) bool {
	return slices.Contains([]string{errImagePull, "ImagePullBackOff", "RegistryUnavailable", "SignatureValidationFailed"}, c.Waiting)
}

func cannotRun(c model.ContainerState) bool { return !c.Running && c.Exit.NeverRan() }

func unscheduled(pod *model.Pod, claimEvents []model.Event) finding {
	f := finding{fault: fault{reason: result.PodsUnschedulable}, worthWarning: pod.Unschedulable != ""}
	f.message = "not scheduled: " + cmp.Or(pod.Unschedulable, "the scheduler has not placed it")
	if wait := awaitedClaim(pod, claimEvents); wait != "" {
		f.message, f.advice = "not scheduled: "+wait, claimAdvice
	}
	return f
}

// CannotBeCreated reports whether the kubelet has been unable to create the container, as for want of its image or its config.
func CannotBeCreated(c model.ContainerState) bool {
	return waitingFaults[c.Waiting] != "" && !c.Exit.NeverRan()
}

func rejected(pod *model.Pod) finding {
	return finding{fault: fault{reason: result.PodsRefused}, message: pod.Rejected, pod: pod.Name, count: 1, worthWarning: true}
}

// diagnose says what is wrong with a pod. It returns the zero finding if nothing is.
func (h *Health) diagnose(in Input, p *examined) finding {
	pod := p.pod
	if !pod.Scheduled {
		return unscheduled(pod, in.ClaimEvents)
	}
	if e := p.events.missingVolume(pod); e != nil {
		return finding{fault: fault{reason: result.ConfigMissing}, message: e.Message, worthWarning: true}
	}
	for _, c := range pod.Containers {
		if f, found := h.diagnoseContainer(in, p, c); found {
			f.container, f.worthWarning = c.Name, true
			return f
		}
	}
	if pod.Ready {
		return finding{}
	}
	f := diagnoseUnready(p.events, pod)
	if e := p.events.warning(in.Now); e != nil && !f.explained {
		f.message += fmt.Sprintf(" (%s: %s)", e.Reason, e.Message)
		f.explained, f.worthWarning = true, e.Count >= routineFailures
		if age, known := in.Now.Ago(e.Last); known {
			f.expiresIn = recentEvent - age
		}
	}
	return f
}

func (h *Health) diagnoseContainer(in Input, p *examined, c model.ContainerState) (finding, bool) {
	found := func(reason result.Reason, format string, args ...any) (finding, bool) {
		return finding{fault: fault{reason: reason}, message: containerName(c) + " " + fmt.Sprintf(format, args...)}, true
	}
	reason := waitingFaults[c.Waiting]
	if reason == result.ConfigMissing && !missingConfig.MatchString(c.Message) {
		reason = result.ContainerCannotRun
	}
	switch {
	case reason == result.ImagePullFailed:
		answer := cmp.Or(h.registryAnswers[c.Image], p.events.pullError(c.Image), c.Message, c.Waiting)
		return found(reason, "cannot get image %s: %s", c.Image, pullPreamble.ReplaceAllString(answer, ""))
	case cannotRun(c):
		return found(result.ContainerCannotRun, "cannot run: %s", cmp.Or(c.Exit.Message, c.Message))
	case reason != "":
		return found(reason, "cannot start: %s", cmp.Or(c.Message, c.Waiting))
	case p.crashing(in, c):
		return diagnoseCrash(p.events, p.pod, c), true
	}
	return finding{}, false
}

func diagnoseCrash(events events, pod *model.Pod, c model.ContainerState) finding {
	f := finding{
		fault: fault{reason: result.CrashLoop}, message: fmt.Sprintf("%s exited with code %d", containerName(c), c.Exit.Code),
		log: &model.LogRef{Pod: pod.Name, Container: c.Name, Previous: !c.Exited}, started: true,
	}
	if c.Exit.Reason == "OOMKilled" {
		f.reason = result.OutOfMemory
		f.message += fmt.Sprintf(", OOMKilled (memory limit: %s)", cmp.Or(c.MemoryLimit, "none"))
	} else if e := events.probeFailure("Liveness", "Startup"); e != nil {
		f.message += " (" + e.Message + ")"
	} else if c.Exit.Code == 0 {
		f.message += " when it should keep running"
	}
	if c.Restarts > 0 {
		f.message += ", after " + result.Count(c.Restarts, "restart")
	}
	return f
}

func diagnoseUnready(events events, pod *model.Pod) finding {
	f := finding{fault: fault{reason: result.PodsNotReady}, message: "not ready"}
	at := slices.IndexFunc(pod.Containers, func(c model.ContainerState) bool { return !c.Ready && !c.Completed() })
	if at < 0 {
		f.started = len(pod.Containers) > 0
		if gate := pod.ClosedGate; gate != nil && f.started {
			why := cmp.Or(gate.Message, "nothing has set its condition to True")
			f.message, f.explained = fmt.Sprintf("readiness gate %q is closed: %s", gate.Name, why), true
		}
		return f
	}
	c := pod.Containers[at]
	f.container, f.started = c.Name, c.Running
	if !c.Running {
		f.message = fmt.Sprintf("%s is waiting: %s", containerName(c), cmp.Or(c.Waiting, "no reason given"))
		return f
	}
	f.message = containerName(c) + " is running and not ready"
	f.log = &model.LogRef{Pod: pod.Name, Container: c.Name}
	if c.Probe != "" {
		f.message = fmt.Sprintf("%s does not pass its readiness probe (%s)", containerName(c), c.Probe)
	}
	if e := events.probeFailure("Readiness", "Startup"); e != nil {
		f.message += ": " + e.Message
		f.explained, f.worthWarning = true, e.Count >= routineFailures
	}
	return f
}

func containerName(c model.ContainerState) string {
	switch {
	case c.Sidecar:
		return fmt.Sprintf("sidecar %q", c.Name)
	case c.Init:
		return fmt.Sprintf("init container %q", c.Name)
	}
	return fmt.Sprintf("container %q", c.Name)
}
