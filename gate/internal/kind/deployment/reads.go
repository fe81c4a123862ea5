package deployment

import (
	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind/builtin"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Plan says what a source reads and writes for a Deployment.
var Plan = access.Plan{
	Resource: access.Deployments, Collection: model.Builtins, Exists: builtin.Exists, History: access.ReplicaSets,
	Needs: func(_ string, o *model.Objects) []access.Need {
		b := o.Builtin()
		if b == nil {
			return nil
		}
		// A ReplicaSet is named DEPLOYMENT-HASH, and its pods DEPLOYMENT-HASH-RANDOM.
		return append(builtin.Causes(builtin.Settled(b), access.PodEvents(2)),
			builtin.Selected(b, model.ReplicaSets, access.ReplicaSets, decode.DeploymentHashLabel, access.OwnedBy(access.Deployments.Kind, 0)),
			builtin.Selected(b, model.Pods, access.Pods, decode.DeploymentHashLabel, access.OwnedBy(access.ReplicaSets.Kind, 1)))
	},
	Rules: func(use access.Use) []access.Rule {
		return builtin.Rules(use, access.Deployments, access.Read("Tell the revisions apart.", access.ReplicaSets))
	},
}
