package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	maxPodFindings = 5
	// routineProbeFailures is how often a probe fails while a sound pod starts.
	routineProbeFailures = 3
)

// podFinding is one fault, and the pods that share it.
type podFinding struct {
	reason    result.Reason
	container string
	message   string
	pod       string
	count     int
	log       *model.LogRef
	// worthWarning is not set for what every pod goes through on its way up.
	worthWarning bool
}

func (f podFinding) summary(pods int) string {
	return fmt.Sprintf("%d of %s: %s", f.count, count(pods, "new pod"), f.message)
}

// podFindings groups the pinned pods by fault: fatal faults first, then the most common.
func (j *Judge) podFindings() []podFinding {
	var findings []podFinding
	for _, pod := range j.pinnedPods() {
		f, found := j.diagnose(pod)
		if !found {
			continue
		}
		at := slices.IndexFunc(findings, func(other podFinding) bool { return other.reason == f.reason && other.container == f.container })
		if at < 0 {
			f.pod = pod.Name
			at, findings = len(findings), append(findings, f)
		}
		findings[at].count++
	}
	rank := func(f podFinding) int {
		return slices.Index([]result.Verdict{result.Failed, result.Stalled}, f.reason.Verdict())
	}
	slices.SortStableFunc(findings, func(a, b podFinding) int { return cmp.Or(rank(a)-rank(b), b.count-a.count) })
	return findings
}

func (j *Judge) diagnose(pod *model.Pod) (podFinding, bool) {
	if !pod.Scheduled {
		return podFinding{
			reason: result.PodsUnschedulable, message: "not scheduled: " + cmp.Or(pod.Unschedulable, "the scheduler has not placed it"),
			worthWarning: pod.Unschedulable != "",
		}, true
	}
	if failure := j.mountFailure(pod); failure != "" {
		return podFinding{reason: result.ConfigMissing, message: failure, worthWarning: true}, true
	}
	for _, c := range pod.Containers {
		if f, found := j.diagnoseContainer(pod, c); found {
			f.container, f.worthWarning = c.Name, true
			return f, true
		}
	}
	if pod.Ready {
		return podFinding{}, false
	}
	return j.diagnoseUnready(pod), true
}

func (j *Judge) diagnoseContainer(pod *model.Pod, c model.ContainerState) (podFinding, bool) {
	name := containerName(c)
	switch reason := waitingFaults[c.Waiting]; {
	case reason == result.ImagePullFailed:
		return podFinding{reason: reason, message: fmt.Sprintf("%s cannot get image %s: %s", name, c.Image, j.registryAnswer(pod, c))}, true
	case cannotStart(c):
		return podFinding{reason: result.ContainerCannotRun, message: fmt.Sprintf("%s cannot run: %s", name, cmp.Or(c.Exit.Message, c.Message))}, true
	case reason != "":
		return podFinding{reason: reason, message: fmt.Sprintf("%s cannot start: %s", name, cmp.Or(c.Message, c.Waiting))}, true
	case !j.crashing(c, j.pods.of(pod)):
		return podFinding{}, false
	}
	f := podFinding{
		reason: result.CrashLoop, message: fmt.Sprintf("%s exited with code %d", name, c.Exit.Code),
		log: &model.LogRef{Namespace: j.key.Namespace, Pod: pod.Name, Container: c.Name, Previous: !c.Exited},
	}
	if c.Exit.Reason == "OOMKilled" {
		f.reason = result.OutOfMemory
		f.message += fmt.Sprintf(", OOMKilled (memory limit: %s)", cmp.Or(c.MemoryLimit, "none"))
	} else if e := j.probeFailure(pod, "Liveness", "Startup"); e != nil {
		f.message += " (" + e.Message + ")"
	}
	if c.Restarts > 0 {
		f.message += ", after " + count(c.Restarts, "restart")
	}
	return f, true
}

func (j *Judge) diagnoseUnready(pod *model.Pod) podFinding {
	f := podFinding{reason: result.PodsNotReady, message: "not ready"}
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
	f.log = &model.LogRef{Namespace: j.key.Namespace, Pod: pod.Name, Container: c.Name}
	if c.Probe != "" {
		f.message = fmt.Sprintf("%s does not pass its readiness probe (%s)", containerName(c), c.Probe)
	}
	if e := j.probeFailure(pod, "Readiness", "Startup"); e != nil {
		f.message += ": " + e.Message
		f.worthWarning = e.Count >= routineProbeFailures
	}
	return f
}

func (j *Judge) probeFailure(pod *model.Pod, probes ...string) *model.Event {
	return lastEvent(j.s.PodEvents, pod.UID, func(e model.Event) bool {
		probe, _, _ := strings.Cut(e.Message, " ")
		return e.Reason == model.EventUnhealthy && slices.Contains(probes, probe)
	})
}

// registryAnswer prefers what the registry said to the kubelet's "Back-off pulling image".
func (j *Judge) registryAnswer(pod *model.Pod, c model.ContainerState) string {
	if answer := j.pods.answers[c.Image]; answer != "" {
		return answer
	}
	prefix := fmt.Sprintf("Failed to pull image %q: ", c.Image)
	if e := lastEvent(j.s.PodEvents, pod.UID, func(e model.Event) bool { return e.Reason == model.EventFailed && strings.HasPrefix(e.Message, prefix) }); e != nil {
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

func (j *Judge) podEvidence() []evidence {
	if why := cmp.Or(j.s.Unreadable(model.Pods), j.s.Unreadable(model.ReplicaSets)); why != "" {
		return []evidence{{Evidence: result.Evidence{Kind: "Pod", Message: "pods could not be examined: " + why}}}
	}
	findings := j.podFindings()
	var list []evidence
	for _, f := range findings[:min(len(findings), maxPodFindings)] {
		list = append(list, evidence{Evidence: result.Evidence{Kind: "Pod", Name: f.pod, Count: f.count, Message: f.message}, log: f.log})
	}
	return list
}
