package builtin

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Follower is the judge.KindRules of a Deployment, a StatefulSet or a DaemonSet.
type Follower struct {
	ref        model.Ref
	controller Controller
	// uid is the workload that the rest was seen of.
	uid string
	// finished is the last revision that was seen with all its pods available.
	finished pin.Stable
	// doneWith is the number of pods with which the pinned update was first seen done, or 0.
	doneWith  int
	seenEmpty string
	// firstNumbers holds, by hash, the number that a revision had when it was first
	// seen. Going back to an earlier template gives its old revision a new number.
	firstNumbers map[string]int
	// deadlocked runs while the controller waits for one old pod, and excusing while only nodes that are down lack the update.
	deadlocked clock.TimerFor[string]
	excusing   clock.Timer
}

// New returns the Follower for a kind with that controller.
func New(ref model.Ref, controller Controller) *Follower {
	return &Follower{ref: ref, controller: controller}
}

// reading is a View together with its State.
type reading struct {
	View
	State
	newest Revision
	// excusing is the Follower's.
	excusing clock.Timer
}

func (w *Follower) read(s *model.Snapshot) reading {
	r := reading{View: View{Builtin: s.Builtin(), Ref: w.ref, Snapshot: s, SeenEmpty: w.seenEmpty}, excusing: w.excusing}
	r.State = w.controller(r.View)
	r.View, r.newest = r.Without(r.Excused), r.Newest()
	r.NewAvailable = max(r.NewAvailable-r.Excused.Ready, 0)
	if !r.Observed() {
		r.Stale, r.Hold = fmt.Sprintf("the controller has not seen generation %d yet", r.Generation), nil
	}
	return r
}

func (r reading) newPods() *model.PodSet { return r.newest.Pods.Where(model.LivingPods) }

// unfinished says what the newest revision still lacks, or "". Pods that are
// terminating are in no count of the controller's, and are not waited for.
func (r reading) unfinished() string {
	switch old := r.Pods - r.Updated; {
	case r.Stale != "":
		return r.Stale
	case r.Fault != nil:
		return r.Fault.Message
	case r.Updated < r.Desired || r.NewAvailable < r.Desired || r.Available < r.Desired:
		return fmt.Sprintf("%d of %s available", r.NewAvailable, result.Count(r.Desired, "new pod"))
	case old > 0:
		return result.Count(old, "old pod") + " still running"
	case r.Pods > r.Desired:
		return result.Count(r.Pods-r.Desired, "surplus pod") + " still running"
	}
	return ""
}

// stable returns the revision that is known to be good. No controller records
// that, so it is one that the gate saw finished, or the only other one that still serves.
func (w *Follower) stable(r reading) pin.Stable {
	if r.unfinished() == "" {
		return pin.Stable{Hash: r.newest.Hash, Revision: r.newest.Number, Down: r.Desired == 0}
	}
	if w.finished.Hash != "" && w.uid == r.UID {
		return w.finished
	}
	var serving []Revision
	for _, other := range r.Revisions {
		// While the status is stale, the newest revision is that of the template before.
		if other.Serving && (other.Hash != r.newest.Hash || r.Stale != "") {
			serving = append(serving, other)
		}
	}
	if len(serving) != 1 {
		return pin.Stable{}
	}
	// If somebody has gone back to a revision that still serves, the other is the one that they fled.
	only := serving[0]
	if only.Hash != r.newest.Hash && r.newest.Serving && (r.newest.Reused || r.newest.Created.Before(only.Created)) {
		return pin.Stable{}
	}
	return pin.Stable{Hash: only.Hash, Revision: only.Number}
}

// Describe implements judge.KindRules.
func (w *Follower) Describe(s *model.Snapshot) *judge.Subject {
	if s.Builtin() == nil {
		return nil
	}
	r := w.read(s)
	subject := &judge.Subject{
		Subject: pin.Subject{
			Meta: r.Meta, Revision: r.newest.Number, Hash: r.newest.Hash, HashRevision: r.newest.Number,
			Template: r.Template, TemplateKnown: true, TemplateGeneration: r.Generation, Images: r.Template.Images(),
			Restoration: r.Restoration, Stable: w.stable(r), First: r.newest.Number == 1,
		},
		TemplateVersion: r.Version, Strategy: r.Strategy, GitOps: r.GitOps,
		Deadline: judge.Deadline{Limit: r.Deadline, Exceeded: r.DeadlineExceeded},
		Status:   fmt.Sprintf("revision %d: %d wanted, %d updated, %d available, %d in all", r.newest.Number, r.Desired, r.Updated, r.Available, r.Pods),
	}
	subject.Health = judge.Health{Wanted: r.Desired, WasAvailable: r.WasAvailable && r.Stale == ""}
	if r.PodsSeen() {
		subject.Health.Pods = r.newPods()
	}
	subject.Promoted = r.unfinished() == "" || w.finished.Hash == r.newest.Hash && w.finished.Revision == r.newest.Number
	if r.newest.Reused || cmp.Or(w.firstNumbers[r.newest.Hash], r.newest.Number) < r.newest.Number {
		subject.RollbackTo = r.newest.Hash
	}
	return subject
}

// Verify implements judge.KindRules. It also notes what was good, while that can still be seen.
func (w *Follower) Verify(look judge.Look, _ bool) judge.Freshness {
	r := w.read(look.Snapshot)
	if w.uid != r.UID {
		*w = Follower{ref: w.ref, controller: w.controller, uid: r.UID, firstNumbers: map[string]int{}}
	}
	if look.Pin == nil { // a stamp may have replaced the update that was pinned
		w.doneWith, w.excusing = 0, clock.Timer{}
	}
	maps.DeleteFunc(w.firstNumbers, func(hash string, _ int) bool { _, kept := r.revision(hash); return !kept })
	for _, each := range r.Revisions {
		w.firstNumbers[each.Hash] = cmp.Or(w.firstNumbers[each.Hash], each.Number)
	}
	switch {
	case r.unfinished() == "":
		if w.finished = w.stable(r); r.Desired == 0 {
			w.seenEmpty = r.newest.Hash
		}
	case r.Stale == "" && w.finished.Hash == r.newest.Hash:
		w.finished.Down = r.NewAvailable == 0
	}
	return judge.Freshness{Stale: r.Stale}
}

// Track implements judge.KindRules.
func (w *Follower) Track(look judge.Look) judge.Progress {
	r := w.read(look.Snapshot)
	w.excusing.Update(look.Now, w.doneWith == 0 && r.Excused.Down > 0 && r.unfinished() == "")
	r.excusing = w.excusing
	if r.Deadlock == nil {
		w.deadlocked.Update(look.Now, false, "")
	} else {
		w.deadlocked.Update(look.Now, true, r.Deadlock.PodUID)
	}
	if w.doneWith == 0 && r.unfinished() == "" && r.podsProofs(look, r.Desired).Outstanding() == "" {
		w.doneWith = r.Desired
	}
	old := max(r.OldPods().Len(), r.Pods-r.Updated) + max(r.Updated-r.Desired, 0)
	return judge.Progress{
		Marks: &clock.Marks{Available: r.NewAvailable, Old: old, Draining: true},
		Pods:  r.newPods(), PodsUnreadable: look.Snapshot.Unreadable(model.Pods),
		Demand: pods.Demand{Wanted: r.Desired, Available: r.NewAvailable, AllPods: r.newest.Pods},
	}
}

// Analyses implements judge.KindRules. The built-in kinds have no checks.
func (*Follower) Analyses(judge.Look, string) []result.Analysis { return nil }
