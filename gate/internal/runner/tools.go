package runner

import "github.com/OWNER/rollout-gate/gate/internal/deployer"

// tools lists the deploy tools that the gate knows. Each looks at the options, and returns nil if it has no part in the run.
// Only run gives the deploy command as Deploy.Args, so no tool takes over a --deploy of wait.
var tools = []func(*Options) (*deployer.Found, error){findHelm}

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
