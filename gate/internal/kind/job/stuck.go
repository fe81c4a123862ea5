package job

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// A pod ends only when all its main containers have. One that never exits, such as a service mesh's proxy,
// therefore keeps the pod active after its work is over, and the controller neither counts it nor tries again.

// knownProxies are the names, of a container or of its image, under which well-known helpers run until they are killed.
var knownProxies = []string{
	"istio-proxy", "proxyv2", "linkerd-proxy", "envoy", "consul-dataplane", "kuma-sidecar", "daprd",
	"cloud-sql-proxy", "cloudsql-proxy", "gce-proxy", "alloydb-auth-proxy", "pgbouncer", "vault-agent",
}

const nativeSidecarAdvice = "make the proxy a native sidecar (an init container with restartPolicy: Always), or stop it when the work ends"

// partlyEnded keeps the pods in which one main container has ended for good while another runs.
var partlyEnded = model.NewPodFilter(func(p *model.Pod) bool {
	return slices.ContainsFunc(p.Containers, endedForGood) && slices.ContainsFunc(p.Containers, isRunningMain)
})

func endedForGood(c model.ContainerState) bool {
	if c.Init || !c.Exited {
		return false
	}
	return c.OneTry || c.Completed()
}

func isRunningMain(c model.ContainerState) bool { return c.Running && !c.Init }

// isProxy reports whether a container is a well-known proxy, or one that a webhook has injected into the Job's pod.
func isProxy(c model.ContainerState, template model.Template) bool {
	image, _, _ := strings.Cut(path.Base(c.Image), "@")
	image, _, _ = strings.Cut(image, ":")
	declared := slices.ContainsFunc(template.Containers, func(own model.Container) bool { return own.Name == c.Name })
	return !declared || slices.Contains(knownProxies, c.Name) || slices.Contains(knownProxies, image)
}

// stuckPod is a pod whose work is over and that has not ended. It holds the verdict if that lasts.
type stuckPod struct {
	uid     string
	verdict *rule.Verdict
}

// findStuckPod returns the zero value if the Job has none.
func findStuckPod(s *model.Snapshot, b *model.Builtin) stuckPod {
	for _, pod := range activePods(s, b).Where(partlyEnded).All() {
		if v := whyStuck(pod, b.Template); v != nil {
			return stuckPod{pod.UID, v}
		}
	}
	return stuckPod{}
}

func whyStuck(pod *model.Pod, template model.Template) *rule.Verdict {
	var work []model.ContainerState
	var running []string
	for _, c := range pod.Containers {
		if isRunningMain(c) {
			running = append(running, fmt.Sprintf("%q", c.Name))
		}
		if !c.Init && !isProxy(c, template) {
			work = append(work, c)
		}
	}
	runsOn := "container " + strings.Join(running, " and ") + " runs on, so the pod does not end"
	failed := slices.IndexFunc(work, func(c model.ContainerState) bool { return endedForGood(c) && !c.Completed() })
	if failed >= 0 {
		// Whatever the other container is, this pod can no longer succeed.
		return rule.End(result.JobFailed, "%s, and %s", describe(work[failed]), runsOn).WithAll(evidenceOf(pod, work[failed])).
			Advising(result.JobFailed.Next() + "; also " + nativeSidecarAdvice)
	}
	if len(work) == 0 || slices.ContainsFunc(work, func(c model.ContainerState) bool { return !c.Completed() }) {
		return nil
	}
	return rule.End(result.NoProgress, "the Job's work has exited with code 0, but %s", runsOn).
		With("Pod", pod.Name, runsOn).Advising(nativeSidecarAdvice)
}
