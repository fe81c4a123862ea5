package release

import (
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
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
	// since is when the wait began, and warned is set once the log has told of it.
	since  time.Duration
	warned bool
}

func newImages(expected []expect.Image) images {
	return images{all: expected, unplaced: slices.Clone(expected)}
}

func (i *images) awaited() bool { return len(i.unplaced) > 0 && !i.expired }

// missed reports whether the wait ended with an image that matches no workload.
func (i *images) missed() bool { return len(i.unplaced) > 0 && i.expired }

// place returns the images that concern a workload and that it does not have yet.
func (i *images) place(have []expect.Image, template model.Template, unreadable bool) []expect.Image {
	// If its template cannot be read, any image may be its own. Its judge then refuses to go on.
	gained := slices.DeleteFunc(slices.Clone(i.all), func(image expect.Image) bool {
		return slices.Contains(have, image) || !unreadable && !image.Concerns(template)
	})
	i.unplaced = slices.DeleteFunc(i.unplaced, func(image expect.Image) bool { return slices.Contains(gained, image) })
	return gained
}

// resume starts the wait when the deploy command has ended, for the images that none of the members that are left has.
func (i *images) resume(now time.Duration, members []*member) {
	i.since, i.unplaced = now, slices.DeleteFunc(slices.Clone(i.all), func(image expect.Image) bool {
		return slices.ContainsFunc(members, func(m *member) bool { return slices.Contains(m.options.Expect.Images, image) })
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

func (i *images) complaint() string {
	var names []string
	for _, image := range i.unplaced {
		names = append(names, image.String())
	}
	return "no " + i.noun + " uses the repository of the expected image " + strings.Join(names, ", ")
}

// deadline returns when the wait for an image ends; 0 if there is none to wait for.
func (i *images) deadline(syncTimeout time.Duration) time.Duration {
	if len(i.unplaced) == 0 {
		return 0
	}
	return i.since + syncTimeout
}
