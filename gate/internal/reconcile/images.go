package reconcile

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// images shares the expected images out among several Rollouts: each applies
// to those that use its repository. While one fits none, a Rollout with no
// expectation of its own may be about to get it, and is not judged.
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

// held reports whether it is too early to say what is expected of t.
func (l *loop) held(t *tracker) bool {
	return l.awaitingImages() && !l.images.surveyed && !t.options.Expect.Any()
}

func (l *loop) unsorted(t *tracker) []string {
	if !l.awaitingImages() || t.options.Expect.Any() {
		return nil
	}
	return l.images.names()
}

// candidates lists the images that t may still gain, which would reopen it.
func (l *loop) candidates(t *tracker) []expect.Image {
	if l.images.shared && len(t.options.Expect.Images) == 0 {
		return l.Options.Expect.Images
	}
	return l.images.unplaced
}

// sortImages gives t the images that concern it, and judges it anew if it gains one.
func (l *loop) sortImages(t *tracker) {
	candidates := l.candidates(t)
	if len(candidates) == 0 || !t.snapshot.Loaded() || t.snapshot.Rollout() == nil {
		return
	}
	template, _ := t.snapshot.Template()
	unreadable := t.snapshot.Unreadable(argo.Workloads) != ""
	// With its template out of sight any image may be its own, which the judge then refuses.
	gained := slices.DeleteFunc(slices.Clone(candidates), func(image expect.Image) bool { return !unreadable && !image.Concerns(template) })
	if len(gained) == 0 {
		return
	}
	l.images.unplaced = slices.DeleteFunc(l.images.unplaced, func(image expect.Image) bool { return slices.Contains(gained, image) })
	t.options.Expect.Images = append(t.options.Expect.Images, gained...)
	if t.done {
		t.done, l.open = false, l.open+1
	}
	t.judge = judge.New(t.key, t.options)
	l.wakeWaiting()
}

// releaseImages notes the end of the survey, and of the wait.
func (l *loop) releaseImages() {
	if !l.awaitingImages() {
		return
	}
	if !l.images.surveyed && !slices.ContainsFunc(l.trackers, func(t *tracker) bool { return !t.done && !t.snapshot.Loaded() }) {
		l.images.surveyed = true
		l.say(argo.Key{}, result.Line{Kind: result.WarningLine, Text: l.images.complaint() + "; waiting for one that does"})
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
		if !t.done && !t.options.Expect.Any() && t.snapshot.Loaded() {
			t.wake = l.now
		}
	}
}
