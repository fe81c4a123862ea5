package release

import (
	"slices"
	"strings"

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
}

func newImages(expected []expect.Image, noun string) images {
	return images{all: expected, noun: noun, unplaced: slices.Clone(expected)}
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
