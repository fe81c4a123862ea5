// Package pods says how the pods of an update are doing, whoever owns them:
// which cannot start, why, and whether that has gone on for too long.
package pods

import (
	"cmp"
	"slices"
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
	Pods      *model.PodSet
	// Noun is what messages call one of them. The default is "new pod".
	Noun string
	// Events are those about the pods, and may include others.
	Events []model.Event
	// ClaimEvents are those about PersistentVolumeClaims. They are read only for a verdict.
	ClaimEvents []model.Event
	// Unreadable says why the pods cannot be seen, or is "".
	Unreadable string
	// NewStage is set when the update has just taken a step. The pods were good
	// enough for that, so their faults get a new grace.
	NewStage bool
	Demand   Demand
	// Prerequisite excuses the pods' crashes, but for no longer than Deadline.
	Prerequisite Prerequisite
	Deadline     time.Duration
}

// Health remembers the faults of the pods. The zero value is ready.
type Health struct {
	cursor model.PodCursor
	// byUID has every pod that no node has rejected or evicted.
	byUID map[string]*examined
	tally tally
	// registryAnswers keeps the registry's first answer for each image. The
	// kubelet soon replaces it with "Back-off pulling image".
	registryAnswers map[string]string
	// rejected is the newest pod that a node has rejected. A StatefulSet or DaemonSet deletes it at once.
	rejected  model.Pod
	evictions evictions
	excuse    excuse
	// unhealed is the last fault that the pods were not seen to get over, or nil.
	unhealed *unhealed
	sighting sighting
}

// examined is a pod, and how it stood when it was last examined.
type examined struct {
	pod *model.Pod
	history
	// fault is zero if nothing is wrong with it. explained is set if an event or a readiness gate says why it is not ready.
	fault     fault
	explained bool
	// started is set if the container with the fault has run.
	started bool
	// due is the sighted time at which its standing changes by itself, or clock.Never.
	due time.Duration
}

// Update takes in a look at the pods, and reports on them. It examines only the
// pods that have changed, have a new event, or have come to the end of a wait.
func (h *Health) Update(in Input) Report {
	if h.byUID == nil {
		h.byUID, h.registryAnswers = map[string]*examined{}, map[string]string{}
	}
	changed, gone := h.cursor.Advance(in.Pods)
	excuseChanged := h.excuse.update(in)
	if in.NewStage || excuseChanged {
		changed = in.Pods.All()
	}
	for _, uid := range gone {
		h.forget(uid)
	}
	var stale []string
	for _, pod := range changed {
		h.noteFleeting(in, pod)
		if pod.Rejected != "" || pod.Evicted != nil {
			h.forget(pod.UID)
		} else {
			h.remember(pod)
			stale = append(stale, pod.UID)
		}
	}
	for i := range in.Events {
		e := &in.Events[i]
		if p := h.byUID[e.Owner]; p != nil && p.pod.Scheduled && p.events.add(e) {
			stale = append(stale, e.Owner)
		}
	}
	for _, p := range h.tally.dueBy(in.Now.Sighted) {
		stale = append(stale, p.pod.UID)
	}
	for _, uid := range stale {
		if p := h.byUID[uid]; p != nil {
			h.examine(in, p)
		}
	}
	h.excuse.noteUse(h.tally)
	h.evictions.mostPods = max(h.evictions.mostPods, len(h.byUID))
	r := h.report(in)
	h.unhealed = stillUnhealed(h.unhealed, r, h.tally.sound)
	h.sighting.update(in.Demand, len(h.byUID), h.tally.sound)
	if h.unhealed != nil && !h.unhealed.started && h.sighting.up {
		h.unhealed = nil // some pod has got past it, even if the watch of pods has yet to show that
	}
	r.unhealed = h.unhealed
	if r.unhealed == nil && in.Demand.Wanted == 0 {
		r.unhealed = h.sighting.doubt(in.Demand.AllPods)
	}
	return r
}

// noteFleeting keeps what a later version of the pod might no longer show.
func (h *Health) noteFleeting(in Input, pod *model.Pod) {
	if pod.Evicted != nil {
		h.evictions.note(in.Now, pod, h.byUID[pod.UID] != nil)
	}
	if pod.Rejected != "" && pod.Created.After(h.rejected.Created) {
		h.rejected = *pod
	}
	for _, c := range pod.Containers {
		if c.Waiting == errImagePull && h.registryAnswers[c.Image] == "" {
			h.registryAnswers[c.Image] = c.Message
		}
	}
}

// remember takes in a version of a pod, and keeps its history for as long as it is on a node.
func (h *Health) remember(pod *model.Pod) {
	p := &examined{pod: pod, due: clock.Never}
	if former := h.byUID[pod.UID]; former != nil && pod.Scheduled {
		p.history = former.history
	}
	h.forget(pod.UID)
	h.byUID[pod.UID] = p
	h.tally.add(p)
}

func (h *Health) forget(uid string) {
	if p := h.byUID[uid]; p != nil {
		h.tally.remove(p)
		delete(h.byUID, uid)
	}
}

func (h *Health) examine(in Input, p *examined) {
	h.tally.remove(p)
	wait := clock.Never
	if p.pod.Scheduled {
		wait = p.update(in, h.excuse, p.pod)
	}
	f := h.diagnose(in, p)
	p.fault, p.explained, p.started, p.due = f.fault, f.explained, f.started, clock.Never
	wait = clock.Soonest(wait, f.expiresIn)
	if wait != clock.Never {
		p.due = in.Now.Sighted + wait
	}
	h.tally.add(p)
}

func (h *Health) report(in Input) Report {
	t := &h.tally
	all := func(count int) bool { return count > 0 && count == t.scheduled }
	r := Report{
		Wake: clock.Never, allFailed: all(t.failed), allBroken: all(t.broken),
		count: len(h.byUID), sound: t.sound, noun: cmp.Or(in.Noun, "new pod"), unreadable: in.Unreadable,
		provenCrashLoop: t.failedByCrash > 0, excuse: h.excuse, evictions: h.evictions.summary(in.Now),
	}
	if len(t.waiting) > 0 {
		r.Wake = t.waiting[0].due - in.Now.Sighted
	}
	r.Wake = clock.Soonest(r.Wake, h.excuse.left(in))
	for _, group := range t.groups() {
		// The words are made anew, since another pod may have brought the registry's answer.
		example := group.example()
		f := h.diagnose(in, example)
		f.pod, f.count = example.pod.Name, len(group.all)
		r.findings = append(r.findings, f)
	}
	// A rejected pod is replaced at once. It explains nothing if its replacement was admitted.
	replaces := func(pod *model.Pod) bool {
		admitted := pod.Rejected == "" && pod.Scheduled && len(pod.Containers) > 0
		return admitted && !pod.Created.Before(h.rejected.Created)
	}
	if h.rejected.Rejected != "" && !slices.ContainsFunc(in.Pods.All(), replaces) {
		r.findings = append(r.findings, rejected(&h.rejected))
	}
	if r.evictions.count > 0 {
		r.findings = append(r.findings, r.evictions.finding())
	}
	r.sort()
	return r
}
