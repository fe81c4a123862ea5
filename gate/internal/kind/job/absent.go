package job

import (
	"cmp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Absent implements judge.Transient. A TTL deletes a Job after either ending, and
// Helm and Argo CD delete their hooks, so one that is not there may well have run.
func (w *workload) Absent(look judge.Look) (judge.Absence, bool) {
	b := look.Snapshot.Builtin()
	if look.Pin != nil {
		return w.vanished(look)
	}
	if w.target.Manifest && !w.target.Expires && !w.target.Hook {
		return judge.Absence{}, false // nothing deletes such a Job, so any events are of an earlier one
	}
	// The rest may be the last release's Job, with this release's still to come. So
	// each waits until the other workloads are done, which shows that it was applied.
	later := func(s judge.Standing) (judge.Absence, bool) {
		return judge.Absence{Standing: s, AfterOthers: true}, true
	}
	if b != nil && w.leftOverHook(b) && len(look.Expect.Unmet(look.Snapshot)) == 0 {
		s := ending(look, b)
		if s.Goal != nil {
			s.Goal.Proofs.Prove(result.ProofIdentity, "it has %s", look.Expect)
		}
		return later(s)
	}
	run := lastRun(look.Snapshot, "")
	wanted := w.expectedImages(look)
	earlier := slices.ContainsFunc(wanted, func(i expect.Image) bool { return i.Concerns(run.template) && !i.In(run.template) })
	switch {
	case b == nil && run.end != nil && !earlier:
		s := run.standing(look.Ref)
		if s.Goal != nil && !w.target.Hook {
			proveIdentity(&s.Goal.Proofs, look.Expect, wanted, run.template)
		}
		return later(s)
	case w.target.Hook:
		pass := rule.End(result.HookNotSeen, "this hook was not seen; whatever ran it answers for it")
		return later(judge.Standing{Activity: rule.Waiting("this hook has not been seen"), Goal: &judge.Goal{Pass: pass}})
	case b != nil || earlier || !w.target.Expires:
		return judge.Absence{}, false
	}
	// The gate may have been started just before the Job.
	s := judge.Standing{Activity: rule.Waiting("there is no such Job, and no event says how it ended")}
	if s.Wake = min(look.Options.Grace, look.Options.SyncTimeout) - look.Now.Run; s.Wake <= 0 {
		s.Faults.Verdict = rule.End(result.JobGone, "there is no such Job, and no event says how it ended; its TTL may have deleted it, or it was never created")
	}
	return later(s)
}

// vanished rules on a pinned Job that is gone. With no ending known, it was deleted in the middle.
func (w *workload) vanished(look judge.Look) (judge.Absence, bool) {
	if b := look.Snapshot.Builtin(); b != nil && b.UID != look.Pin.UID {
		return judge.Absence{}, false // another Job has its name, and may end differently
	}
	if w.ending != nil {
		return judge.Absence{Standing: *w.ending}, true
	}
	if run := lastRun(look.Snapshot, look.Pin.UID); run.end != nil {
		return judge.Absence{Standing: run.standing(look.Ref)}, true
	}
	return judge.Absence{}, false
}

// Traces implements judge.Transient.
func (*workload) Traces(s *model.Snapshot) model.Template { return lastRun(s, "").template }

// expectedImages leaves out the names of containers, which events do not give.
func (w *workload) expectedImages(look judge.Look) []expect.Image {
	images := slices.Clone(look.Expect.Images)
	for _, spelt := range w.target.Images {
		if image, err := expect.ParseImage(spelt); err == nil {
			images = append(images, image)
		}
	}
	for i := range images {
		images[i].Container = ""
	}
	return images
}

func proveIdentity(proofs *rule.Proofs, want expect.Update, images []expect.Image, ran model.Template) {
	onlyImages := len(images) > 0 && !want.Manifest && len(want.Annotations) == 0
	if onlyImages && !slices.ContainsFunc(images, func(i expect.Image) bool { return !i.In(ran) }) {
		proofs.Prove(result.ProofIdentity, "its events show %s", want)
		return
	}
	proofs.Unknown(result.ProofIdentity, rule.Warning{
		Reason: result.NotProven, Subject: string(result.ProofIdentity),
		Message: "the Job is gone, and its events do not show that it was this release's; give it a longer TTL, or start the gate before it",
	})
}

// pastRun is what events tell of a Job that is gone.
type pastRun struct {
	// end is the event of its completion or failure, or nil.
	end *model.Event
	// template holds the images that its pods ran, as far as events name them.
	template model.Template
}

// lastRun reads the events of the Job with that UID, or else of the last Job of this name.
func lastRun(s *model.Snapshot, uid string) pastRun {
	if uid == "" && len(s.Events) > 0 {
		uid = slices.MaxFunc(s.Events, func(a, b model.Event) int { return cmp.Compare(a.Version, b.Version) }).Owner
	}
	var run pastRun
	for i, e := range s.Events {
		switch {
		case e.Owner != uid:
		case e.Reason == model.EventJobCompleted || e.Reason.JobFailure():
			run.end = &s.Events[i]
		case e.Reason == model.EventCreatedPod: // Created pod: NAME
			run.addImages(s.PodEvents, e.Message[strings.LastIndexByte(e.Message, ' ')+1:])
		}
	}
	return run
}

// addImages reads the kubelet's events, which are named after the pod, and quote the image.
func (r *pastRun) addImages(events []model.Event, pod string) {
	for _, e := range events {
		parts := strings.Split(e.Message, `"`)
		if strings.HasPrefix(e.Name, pod+".") && (e.Reason == model.EventPulled || e.Reason == model.EventPulling) && len(parts) > 2 {
			r.template.Containers = append(r.template.Containers, model.Container{Image: parts[1]})
		}
	}
}

func (r pastRun) standing(ref model.Ref) judge.Standing {
	if r.end.Reason.JobFailure() {
		return failedWith(ref, string(r.end.Reason), r.end.Message, nil)
	}
	return completed(rule.End(result.Completed, "the Job is gone, and its events say that it completed"), "an event says that it completed")
}
