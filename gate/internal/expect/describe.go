package expect

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// String lists what is expected, to follow "it has".
func (u Update) String() string {
	var parts []string
	if u.Revision > 0 {
		parts = append(parts, fmt.Sprint("revision ", u.Revision))
	}
	for _, image := range u.Images {
		parts = append(parts, "image "+image.String())
	}
	for _, key := range slices.Sorted(maps.Keys(u.Annotations)) {
		parts = append(parts, fmt.Sprintf("annotation %s=%s", key, u.Annotations[key]))
	}
	if u.Manifest {
		parts = append(parts, "the manifest's pod template")
	}
	return strings.Join(parts, " and ")
}
