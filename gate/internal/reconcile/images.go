package reconcile

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// images shares the expected images out among several Rollouts: each applies
// to those that use its repository. While one fits none, any Rollout may be about
// to get it, and none is judged on its images alone.
type images struct {
	shared   bool
	unplaced []expect.Image
	// surveyed is set once every Rollout has been looked at, and expired once the wait is over.
	surveyed, expired bool
}

func newImages(c Config) images {
	if len(c.Targets) < 2 || len(c.Options.Expect.Images) == 0 {
		return images{}
	}
	return images{shared: true, unplaced: slices.Clone(c.Options.Expect.Images)}
}

func (i images) names() []string {
	var names []string
	for _, image := range i.unplaced {
		names = append(names, image.String())
	}
	return names
}

func (i images) complaint() string {
	return "no Rollout uses the repository of the expected image " + strings.Join(i.names(), ", ")
}

func (l *loop) awaitingImages() bool { return len(l.images.unplaced) > 0 && !l.images.expired }

// imagesOnly reports whether nothing but images says which update of t is meant.
func (t *tracker) imagesOnly() bool {
	return !t.options.Expect.Manifest && len(t.options.Expect.Annotations) == 0
}

// held reports whether it is too early to say what is expected of t.
func (l *loop) held(t *tracker) bool {
	return l.awaitingImages() && !l.images.surveyed && t.imagesOnly()
}

func (l *loop) unsorted(t *tracker) []string {
	if !l.awaitingImages() || !t.imagesOnly() {
		return nil
	}
	return l.images.names()
}

// mayGain reports whether t lacks one of the images. Gaining it would reopen t.
func (l *loop) mayGain(t *tracker) bool {
	return l.images.shared && len(t.options.Expect.Images) < len(l.Options.Expect.Images)
}

// sortImages gives t the images that concern it, and judges it anew if it gains one.
func (l *loop) sortImages(t *tracker) {
	if !l.mayGain(t) || !t.snapshot.Loaded() || t.snapshot.Rollout() == nil {
		return
	}
	template, _ := t.snapshot.Template()
	unreadable := t.snapshot.Unreadable(model.Workloads) != ""
	// Matching hundreds of images at every change would be slow.
	if !unreadable && slices.Equal(template.Containers, t.sorted) {
		return
	}
	t.sorted = template.Containers
	// With its template out of sight any image may be its own, which the judge then refuses.
	gained := slices.DeleteFunc(slices.Clone(l.Options.Expect.Images), func(image expect.Image) bool {
		return slices.Contains(t.options.Expect.Images, image) || !unreadable && !image.Concerns(template)
	})
	if len(gained) == 0 {
		return
	}
	awaited := len(l.images.unplaced)
	l.images.unplaced = slices.DeleteFunc(l.images.unplaced, func(image expect.Image) bool { return slices.Contains(gained, image) })
	t.options.Expect.Images = append(t.options.Expect.Images, gained...)
	if t.done {
		t.done, l.open = false, l.open+1
	}
	t.judge = judge.New(t.key, t.options)
	if len(l.images.unplaced) < awaited {
		l.wakeWaiting()
	}
}

// releaseImages notes the end of the survey, and of the wait.
func (l *loop) releaseImages() {
	if !l.awaitingImages() {
		return
	}
	if !l.images.surveyed && !slices.ContainsFunc(l.trackers, func(t *tracker) bool { return !t.done && !t.snapshot.Loaded() }) {
		l.images.surveyed = true
		l.say(model.Ref{}, result.Line{Kind: result.WarningLine, Text: l.images.complaint() + "; waiting for one that does"})
		l.wakeWaiting()
	}
	if timeout := l.Options.Timeout; l.now >= l.Options.SyncTimeout && l.images.surveyed || timeout > 0 && l.now >= timeout {
		l.images.expired = true
		l.wakeWaiting()
	}
}

// wakeWaiting has the trackers that wait on the images judged again.
func (l *loop) wakeWaiting() {
	for _, t := range l.trackers {
		if !t.done && t.imagesOnly() && t.snapshot.Loaded() {
			t.wake = l.now
		}
	}
}
