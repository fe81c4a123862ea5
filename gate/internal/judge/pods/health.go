// Package pods says how the pods of an update are doing, whoever owns them:
// which cannot start, why, and whether that has gone on for too long.
package pods

import (
	"cmp"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Input is one look at the pods.
type Input struct {
	Now clock.Time
	// Grace is how long a fault must last to be fatal, and a container must stay up to have healed.
	Grace time.Duration
	// SkipRetry makes a fault fatal at the end of the grace, without waiting for the kubelet to try again.
	SkipRetry bool
	Pods      []*model.Pod
	// Noun is what messages call one of them. The default is "new pod".
	Noun string
	// Events are those about the pods, and may include others.
	Events []model.Event
	// Unreadable says why the pods cannot be seen, or is "".
	Unreadable string
	// NewStage is set when the update has just taken a step. The pods were good
	// enough for that, so their faults get a new grace.
	NewStage bool
}

// Owned returns the pods of one owner, less those that are evicted, preempted
// or being deleted: that is not the update's fault. A pod that its node rejected may be.
func Owned(all []model.Pod, ownerUID string) []*model.Pod {
	var pods []*model.Pod
	for i := range all {
		if pod := &all[i]; pod.Owner == ownerUID && (pod.Rejected != "" || !pod.Deleting && !pod.Disrupted) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Health remembers the faults of the scheduled pods. The zero value is ready.
type Health struct {
	byUID map[string]*history
	// registryAnswers keeps the registry's first answer for each image. The
	// kubelet soon replaces it with "Back-off pulling image".
	registryAnswers map[string]string
	// rejected is the newest pod that a node has rejected. A StatefulSet or DaemonSet deletes it at once.
	rejected model.Pod
}

// Update takes in a look at the pods, and reports on them. It visits each pod and each event once.
func (h *Health) Update(in Input) Report {
	h.remember(in)
	some := len(h.byUID) > 0
	r := Report{
		Wake: clock.Never, AllCrashing: some, allFailed: some, allBroken: some,
		noun: cmp.Or(in.Noun, "new pod"), unreadable: in.Unreadable,
	}
	var newestAdmitted time.Time
	for _, pod := range in.Pods {
		if pod.Rejected != "" {
			continue
		}
		r.count++
		if !pod.Scheduled {
			r.add(unscheduled(pod), pod)
			continue
		}
		past := h.byUID[pod.UID]
		r.Wake = min(r.Wake, past.update(in, pod))
		r.AllCrashing, r.allFailed, r.allBroken = r.AllCrashing && past.looping, r.allFailed && past.failed, r.allBroken && past.broken
		if f, found := h.diagnose(in, pod); found {
			r.add(f, pod)
		}
		if len(pod.Containers) > 0 && pod.Created.After(newestAdmitted) {
			newestAdmitted = pod.Created
		}
	}
	// A rejected pod is replaced at once. It explains nothing if its replacement was admitted.
	if h.rejected.Created.After(newestAdmitted) {
		r.add(rejected(&h.rejected), &h.rejected)
	}
	r.sort()
	return r
}

// remember keeps a history for each pod that is on a node, and what a later look might no longer show.
func (h *Health) remember(in Input) {
	if h.byUID == nil {
		h.byUID, h.registryAnswers = map[string]*history{}, map[string]string{}
	}
	for _, past := range h.byUID {
		past.present = false
	}
	for _, pod := range in.Pods {
		switch {
		case pod.Rejected != "" && pod.Created.After(h.rejected.Created):
			h.rejected = *pod
		case pod.Rejected == "" && pod.Scheduled:
			if h.byUID[pod.UID] == nil {
				h.byUID[pod.UID] = &history{}
			}
			h.byUID[pod.UID].present = true
		}
		for _, c := range pod.Containers {
			if c.Waiting == errImagePull && h.registryAnswers[c.Image] == "" {
				h.registryAnswers[c.Image] = c.Message
			}
		}
	}
	for uid, past := range h.byUID {
		if !past.present {
			delete(h.byUID, uid)
		}
	}
	for _, e := range in.Events {
		if past := h.byUID[e.Owner]; past != nil {
			past.events.add(e)
		}
	}
}
