package release

import (
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// A Job outlives its release, so a selector or a list of hooks can name one that an earlier release ran.
// It cannot change, and this release does not answer for it. It is left out, with a warning.

// oldJobs holds the Jobs that were left out.
type oldJobs struct {
	// sorted is set once the Jobs that were there at the start have been told apart.
	sorted  bool
	leftOut []oldJob
}

type oldJob struct {
	*member
	uid string
}

// mayBeOld reports whether the member is a Job that is left out if it is older than the update.
func (r *Release) mayBeOld(m *member, progress delivery.Progress) bool {
	if r.oldJobs.sorted || r.options.Command != judge.Wait || progress.Changed {
		return false
	}
	if m.target.Hook {
		return m.target.InstallOnly || progress.ByCommand
	}
	return m.target.Selected && !m.hasExpectedImage()
}

func (m *member) hasExpectedImage() bool {
	template, _ := m.snapshot.Template()
	return slices.ContainsFunc(m.expect.Images, func(image expect.Image) bool { return image.In(template) })
}

func (m *member) existsAsExpected() bool {
	return m.Subject() != nil && len(m.Unmet(expect.Applied{})) == 0
}

// awaitsSorting reports whether a Job's verdict must wait until its age can be compared with the update's.
// One that fails an expectation has no verdict anyway, and --sync-timeout must go on counting for it.
func (r *Release) awaitsSorting(m *member, progress delivery.Progress) bool {
	return r.mayBeOld(m, progress) && !progress.Running && m.existsAsExpected()
}

// leaveOutOldJobs sorts the Jobs once, as soon as it is known what the release has changed and when.
func (r *Release) leaveOutOldJobs() {
	if r.oldJobs.sorted || r.delivery.Status().Running {
		return
	}
	var candidates []*member
	for _, m := range r.members {
		if r.mayBeOld(m, r.delivery.Progress(m.target)) {
			candidates = append(candidates, m)
		}
	}
	if len(candidates) == 0 {
		r.oldJobs.sorted = true
		return
	}
	if !r.updateIsKnown() {
		return
	}
	update := r.surveyUpdate()
	r.oldJobs.sorted = true
	for _, m := range candidates {
		if job := m.Subject(); job != nil && r.predates(m, job, update) && len(r.members) > 1 {
			r.leaveOut(oldJob{m, job.UID})
		} else {
			r.lookAgain(m)
		}
	}
}

// update is what is known of the release's own change.
type update struct {
	// byCommand is set if the deploy command changed any workload, or failed. All that it left alone is then older.
	byCommand bool
	// newImages are those that the deploy command gave to the workloads that keep running.
	newImages []string
	// at is when the last of the pod templates was first applied; zero if that is not known.
	at time.Time
	// returned is set if a workload has gone back to an earlier template, which it did at some time after that.
	returned bool
}

// updateIsKnown is false while some workload has yet to show its update.
func (r *Release) updateIsKnown() bool {
	isToCome := func(m *member) bool {
		if m.Pinned() || m.Decided() {
			return false
		}
		// A command that has changed nothing leaves no controller with anything to catch up on.
		leftAsExpected := r.delivery.Progress(m.target).ByCommand && m.existsAsExpected()
		return !m.Loaded() || (!m.RunsOnce() && !leftAsExpected)
	}
	return slices.ContainsFunc(r.members, r.commandChanged) || !slices.ContainsFunc(r.members, isToCome)
}

func (r *Release) commandChanged(m *member) bool {
	progress := r.delivery.Progress(m.target)
	return progress.Changed || progress.Failed
}

func (r *Release) surveyUpdate() update {
	u := update{byCommand: slices.ContainsFunc(r.members, r.commandChanged)}
	var newestExpectedJob time.Time
	for _, m := range r.members {
		subject := m.Subject()
		switch {
		case subject == nil:
		case !m.RunsOnce():
			at, returned := m.snapshot.NewestTemplate(subject.UID)
			u.at, u.returned = later(u.at, at), u.returned || returned
			u.newImages = append(u.newImages, r.delivery.Progress(m.target).NewImages...)
		case m.hasExpectedImage():
			newestExpectedJob = later(newestExpectedJob, subject.Created)
		}
	}
	if u.at.IsZero() {
		u.at = newestExpectedJob
	}
	return u
}

// brings reports whether the template has an image of the build that the deploy command has just deployed.
func (u update) brings(template model.Template) bool {
	return slices.ContainsFunc(template.Containers, func(c model.Container) bool {
		return slices.ContainsFunc(u.newImages, func(image string) bool { return expect.SameBuild(image, c.Image) })
	})
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// predates reports whether a Job belongs to an earlier release than the update.
func (r *Release) predates(m *member, job *judge.Subject, u update) bool {
	succeeded, byCommand := job.Promoted, r.delivery.Progress(m.target).ByCommand
	switch {
	case u.byCommand:
		// After a rollback, a re-run changes the workloads again, and leaves its own failed Job as it is.
		isOwnFailure := !succeeded && !m.target.Hook && u.brings(job.Template)
		return !isOwnFailure
	case byCommand && (succeeded || m.target.InstallOnly):
		return true // the first hides no failure, and no upgrade would ever mend the second
	case m.target.Hook && succeeded:
		return false // a first install runs its pre-install hooks before it applies anything
	}
	// Timestamps hold whole seconds, so a Job that began earlier and ended in the update's second counts too.
	endedBefore := !job.FinishedAt.IsZero() && !job.FinishedAt.After(u.at) && job.Created.Before(u.at)
	if len(m.expect.Images) > 0 { // it has another version of an expected image
		return endedBefore || u.returned || job.Created.Add(clock.StampSlack).Before(u.at)
	}
	// Applying a release takes a while, and its Job may be the first thing to be applied.
	return endedBefore || job.Created.Add(r.options.Grace).Before(u.at)
}

func (r *Release) leaveOut(job oldJob) {
	r.oldJobs.leftOut = append(r.oldJobs.leftOut, job)
	kept := slices.DeleteFunc(r.targets(), func(t model.Target) bool { return t.Ref == job.target.Ref })
	r.setMembers(kept, "is older than this update, and is left out")
	r.recountImages()
}

// takeBackReplaced makes a Job a member again if the change shows that a new one has taken its name.
func (r *Release) takeBackReplaced(change model.Change) {
	at := slices.IndexFunc(r.oldJobs.leftOut, func(job oldJob) bool { return job.target.Ref == change.Target })
	if at < 0 || change.Op == model.OpAsk {
		return
	}
	old := r.oldJobs.leftOut[at]
	old.snapshot.Apply(change, r.at.Now)
	if job := old.Subject(); job == nil || job.UID == old.uid {
		return
	}
	r.oldJobs.leftOut = slices.Delete(r.oldJobs.leftOut, at, at+1)
	r.setMembers(append(r.targets(), old.target), "")
	m := r.byRef[old.target.Ref]
	m.snapshot = old.snapshot
	r.placeImages(m)
	r.lookAgain(m)
}

func (r *Release) targets() []model.Target {
	targets := make([]model.Target, len(r.members))
	for i, m := range r.members {
		targets[i] = m.target
	}
	return targets
}

// recountImages waits anew for an expected image whose repository only a Job that is left out used.
func (r *Release) recountImages() {
	if !r.delivery.Status().Failed && !r.ending.hasEnded() {
		r.images.recount(r.members)
		r.updateSiblings()
	}
}

func (o oldJobs) warnings() []result.Warning {
	var warnings []result.Warning
	for _, job := range o.leftOut {
		message := fmt.Sprintf("%s is older than this update, and was left out; name it to have it judged", job.target.Ref)
		warnings = append(warnings, result.Warning{Reason: result.JobLeftOut, Message: message})
	}
	return warnings
}
