package daemonset

import (
	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
)

// Plan says what a source reads and writes for a DaemonSet.
var Plan = builtin.RevisionedPlan(access.Resource{Group: "apps", Version: "v1", Name: "daemonsets", Kind: "DaemonSet"}, decode.RevisionHashLabel)
