package cluster

import (
	"slices"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// Version is a release line of the Argo Rollouts controller.
type Version string

// The versions that Start accepts.
const (
	V16  Version = "1.6"
	V17  Version = "1.7"
	V18  Version = "1.8"
	V19  Version = "1.9"
	V110 Version = "1.10"
	// NoArgo is a cluster with neither the controller nor its CRDs.
	NoArgo Version = "none"
)

// Versions lists the controllers, oldest first.
var Versions = []Version{V16, V17, V18, V19, V110}

var controllers = map[Version]tools.Tool{
	V16: tools.Controller16, V17: tools.Controller17, V18: tools.Controller18, V19: tools.Controller19, V110: tools.Controller110,
}

// AtLeast reports whether v is that version or a later one.
func (v Version) AtLeast(other Version) bool {
	return slices.Index(Versions, v) >= slices.Index(Versions, other)
}
