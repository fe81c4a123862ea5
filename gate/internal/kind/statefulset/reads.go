package statefulset

import (
	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
)

// Plan says what a source reads and writes for a StatefulSet.
var Plan = builtin.RevisionedPlan(access.Resource{Group: "apps", Version: "v1", Name: "statefulsets", Kind: "StatefulSet"}, "controller.kubernetes.io/hash")
