package release

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// images shares the expected images out among several workloads: each --image
// applies to those that use its repository. If an image matches no workload
// yet, the gate waits, because it cannot tell which workload will get it.
type images struct {
	all []expect.Image
	// noun is what messages call a workload.
	noun string
	// unplaced are those that match no workload yet.
	unplaced []expect.Image
	// surveyed is set once every workload has been looked at, and expired once the wait is over.
	surveyed, expired bool
	// warned is set once the log has told of the wait.
	warned bool
	// fullName is what one of the unplaced images should have been called, or "".
	fullName string
}

func newImages(expected []expect.Image) images {
	return images{all: expected, unplaced: slices.Clone(expected)}
}

// shared reports whether there are any images to share out.
func (i *images) shared() bool { return len(i.all) > 0 }

func (i *images) awaited() bool { return len(i.unplaced) > 0 && !i.expired }

// missed reports whether the wait ended with an image that matches no workload.
func (i *images) missed() bool { return len(i.unplaced) > 0 && i.expired }

// giveUp ends the wait without complaint, because something else has decided the run.
func (i *images) giveUp() { i.unplaced = nil }

// mayGain reports whether the member lacks one of the images. If it gains that, it is judged anew.
func (i *images) mayGain(m *member) bool { return len(m.expect.Images) < len(i.all) }

// place returns the images that concern a workload and that it does not have yet.
func (i *images) place(have []expect.Image, template model.Template, unreadable bool) []expect.Image {
	var gained []expect.Image
	for _, image := range i.all {
		// If its template cannot be read, any image may be its own. Its judge then refuses to go on.
		if !slices.Contains(have, image) && (unreadable || image.Concerns(template)) {
			gained = append(gained, image)
		}
	}
	i.unplaced = slices.DeleteFunc(i.unplaced, func(image expect.Image) bool { return slices.Contains(gained, image) })
	return gained
}

// recount finds the images that none of these members has, after some may have left the release.
func (i *images) recount(members []*member) {
	i.unplaced = slices.DeleteFunc(slices.Clone(i.all), func(image expect.Image) bool {
		return slices.ContainsFunc(members, func(m *member) bool { return slices.Contains(m.expect.Images, image) })
	})
}

// expectations words the unplaced images for a judge that waits on them.
func (i *images) expectations() []string {
	var list []string
	for _, image := range i.unplaced {
		list = append(list, "expected image "+image.String()+", whose repository no "+i.noun+" uses yet")
	}
	return list
}

// complaint says which images no workload has, with the cure if that is known.
func (i *images) complaint() string {
	if i.fullName == "" {
		return i.absence()
	}
	return i.absence() + "; " + expect.FullNameAdvice(i.fullName)
}

func (i *images) absence() string {
	var names []string
	for _, image := range i.unplaced {
		names = append(names, image.String())
	}
	return "no " + i.noun + " uses the repository of the expected image " + strings.Join(names, ", ")
}

// deployedFullName returns the full name of an unplaced image that the deploy command has written with a registry in front, or "".
func (r *Release) deployedFullName() string {
	for _, m := range r.members {
		if !r.delivery.Progress(m.target).Wrote() {
			continue
		}
		for _, image := range r.images.unplaced {
			if name := image.FullName(m.judge.Template(&m.snapshot)); name != "" {
				return name
			}
		}
	}
	return ""
}

// placeImages gives m the images that concern it.
func (r *Release) placeImages(m *member) {
	if !r.images.mayGain(m) || !m.Loaded() {
		return
	}
	template := m.judge.Template(&m.snapshot)
	unreadable := m.snapshot.Unreadable(model.Workloads) != ""
	// Matching hundreds of images at every change would be slow.
	if !unreadable && slices.Equal(template.Containers, m.matched) {
		return
	}
	m.matched = template.Containers
	unplaced := len(r.images.unplaced)
	gained := r.images.place(m.expect.Images, template, unreadable)
	if len(gained) == 0 {
		return
	}
	m.expect.Images = append(m.expect.Images, gained...)
	r.instruct(m)
	r.updateSiblings()
	if len(r.images.unplaced) < unplaced {
		r.wakeImageWaiters()
	}
}

// endImageWait notes when every workload has been looked at, and when the wait for an image is over.
func (r *Release) endImageWait() {
	if !r.images.awaited() {
		return
	}
	if !r.images.surveyed && !slices.ContainsFunc(r.members, func(m *member) bool { return !m.Done() && !m.Loaded() }) {
		r.images.surveyed = true
		r.wakeImageWaiters()
	}
	if r.delivery.Status().Running {
		return // the command may yet bring the image
	}
	if r.images.surveyed && !r.images.warned && r.options.Command == judge.Wait {
		r.images.warned, r.images.fullName = true, r.deployedFullName()
		if r.images.fullName == "" && !r.delivery.Status().Synchronous {
			r.say(model.Ref{}, result.Line{Kind: result.WarningLine, Text: r.images.complaint() + "; waiting for one that does"})
		}
	}
	overdue := r.images.surveyed && r.at.Now >= r.expectedBy()
	timedOut := r.options.Timeout > 0 && r.at.Now >= r.options.Timeout
	if overdue || timedOut || r.images.fullName != "" {
		r.images.expired = true
		r.updateSiblings()
		r.wakeImageWaiters()
		r.refuseOtherRelease()
	}
}

// refuseOtherRelease ends the run if the tool has applied a release that lacks an expected image.
// Each workload matches its manifest, and would go on to be promoted in a run that can no longer pass.
func (r *Release) refuseOtherRelease() {
	tool := r.delivery.Status()
	if !tool.Synchronous || tool.Failed {
		return
	}
	for _, m := range r.members {
		r.stop(m, result.Problem{Reason: result.UpdateNotSynced, Message: r.images.complaint()})
	}
}

func (r *Release) wakeImageWaiters() {
	for _, m := range r.members {
		if !m.Done() && m.imagesOnly() && m.Loaded() {
			m.wake = r.at.Now
		}
	}
}

// shareImagesAnew keeps each image with the workloads that use its repository, after members have come or gone.
func (r *Release) shareImagesAnew() {
	if !r.images.shared() && len(r.members) != 1 {
		r.images = newImages(r.options.Expect.Images)
		r.images.noun = r.noun()
		for _, m := range r.members {
			m.expect.Images, m.matched = nil, nil
			r.placeImages(m)
			r.lookAgain(m)
		}
	}
	r.images.recount(r.members)
	r.updateSiblings()
}
