// Package inservice words which revisions of a workload have pods that can take traffic.
package inservice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// mostImages keeps a pod with many sidecars to one line.
const mostImages = 2

// Revision is one pod template of a workload.
type Revision struct {
	Number int
	Images []string
	// Ready counts its pods that are ready.
	Ready int
	// Remark is what else there is to say, as in "with 20% of the traffic".
	Remark string
}

// Describe words the revisions that have a ready pod, oldest first. wanted is the number of pods that the spec asks for.
func Describe(revisions []Revision, wanted int) string {
	revisions = slices.SortedFunc(slices.Values(revisions), func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	serving := slices.DeleteFunc(slices.Clone(revisions), func(r Revision) bool { return r.Ready == 0 })
	switch {
	case len(serving) == 0 && wanted == 0:
		return "nothing, since no pod is wanted"
	case len(serving) == 0:
		return fmt.Sprintf("nothing: 0 of %s ready", result.Count(wanted, "pod"))
	}
	parts := make([]string, len(serving))
	for i, r := range serving {
		pods := result.Count(r.Ready, "pod")
		if len(serving) == 1 && r.Ready < wanted {
			pods = fmt.Sprintf("%d of %s", r.Ready, result.Count(wanted, "pod"))
		}
		parts[i] = strings.TrimSpace(fmt.Sprintf("revision %d%s on %s %s", r.Number, tellingImages(r, revisions), pods, r.Remark))
	}
	return strings.Join(parts, ", and ")
}

// tellingImages words the revision's images, first those that some other revision lacks.
func tellingImages(r Revision, all []Revision) string {
	isCommon := func(image string) bool {
		return !slices.ContainsFunc(all, func(other Revision) bool { return !slices.Contains(other.Images, image) })
	}
	images := slices.DeleteFunc(slices.Clone(r.Images), isCommon)
	if len(images) == 0 {
		images = r.Images
	}
	if len(images) == 0 {
		return ""
	}
	return " (" + result.List(images, mostImages) + ")"
}
