package pods

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Crash describes the last crash of a container, and refers to its log.
func Crash(pod *model.Pod, c model.ContainerState) rule.Evidence {
	if c.Exit == nil { // the kubelet forgets how a container ended once that is garbage collected
		return rule.Finding("Pod", pod.Name, containerName(c)+" was restarted")
	}
	c.Restarts = 0 // the caller counts the crashes, and a second, lower number would only puzzle
	f := diagnoseCrash(events{}, pod, c)
	evidence := rule.Finding("Pod", pod.Name, f.message)
	evidence.LogRef = f.log
	return evidence
}

// Eviction describes a pod that was evicted for overrunning its own limit. The kubelet removes its logs.
func Eviction(pod *model.Pod) rule.Evidence {
	return rule.Finding("Pod", pod.Name, evictedWords+pod.Evicted.Message)
}

// Refused is the stall of an update whose pods a quota or an admission policy refuses. kind and name are those of the pods' owner.
func Refused(kind, name, why string) *rule.Verdict {
	return rule.End(result.PodsRefused, "the new pods cannot be created: %s", why).With(kind, name, why)
}
