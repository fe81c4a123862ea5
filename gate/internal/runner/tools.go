package runner

import (
	kubectl "github.com/OWNER/rollout-gate/gate/internal/delivery/kubectl/tool"
	"github.com/OWNER/rollout-gate/gate/internal/deployer"
)

// tools lists the deploy tools that the gate knows. Each looks at the options, and returns nil if it has no part in the run.
// Only run gives the deploy command as Deploy.Args, so no tool takes over a --deploy of wait.
var tools = []func(*Options) (*deployer.Found, error){findHelm, findKubectl}

func findKubectl(o *Options) (*deployer.Found, error) {
	tool, connection, err := kubectl.Parse(o.Deploy.Args, o.deployEnv())
	if tool == nil || err != nil {
		return nil, err
	}
	o.Judge.Kubectl = true
	return &deployer.Found{Tool: tool, Connection: connection, RunsCommand: true, KnowsWorkloads: true}, nil
}

// findTool returns the tool of this run, or nil. It reads nothing, and runs nothing.
func (o *Options) findTool() (*deployer.Found, error) {
	for _, find := range tools {
		found, err := find(o)
		if found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
