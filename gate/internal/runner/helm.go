package runner

import (
	helm "github.com/OWNER/rollout-gate/gate/internal/delivery/helm/tool"
	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
)

// findHelm returns Helm if the deploy command is an upgrade or an install, or if a target is helm/NAME.
func findHelm(o *Options) (found *deployer.Found, err error) {
	found, o.HelmReleases, err = helm.Find(o.Deploy.Args, o.deployEnv(), plan.NamedHelmReleases(o.Arguments))
	return found, err
}
