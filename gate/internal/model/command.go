package model

import "time"

// CommandRole says what a command is run for.
type CommandRole string

// The roles.
const (
	RoleDeploy CommandRole = "deploy" // the user's command that puts the release into the cluster
	RoleCheck  CommandRole = "check"  // the user's own test of the release
	RoleUndo   CommandRole = "undo"   // the tool that delivered the release takes it back
	RoleRead   CommandRole = "read"   // that tool is asked how the release stands; it answers with a fact of its own
)

// The operations of every command but the deploy command, which has OpDeploy and OpDeployed.
const (
	OpCommand      Op = "command" // the loop started a command
	OpCommandEnded Op = "ran"     // that command ended; its Logs hold its last lines, and are never recorded
)

// Command is a request to run a command. It does not hold the command's text, which may
// have secrets in it: the runner knows that from the role. A replay runs nothing, and has the recorded answer.
type Command struct {
	Role CommandRole
	// ID tells one request from another. The answer repeats it.
	ID int
	// Index says which of the user's checks to run.
	Index int
	// Env holds KEY=value pairs to add to the command's environment.
	Env []string
	// Timeout is how long the command may run; 0 for no limit.
	Timeout time.Duration
	// Release is what an undo takes back, and Revision the one to go back to, if the tool numbers them.
	Release  Ref
	Revision int
	// Helm says what to ask of a Helm release.
	Helm *HelmQuery
	// Spare are the objects that an undo leaves alone, because their judges restore them.
	Spare []Ref
}

// Started returns the change that records the start of the command.
func (c Command) Started() Change {
	if c.Role == RoleDeploy {
		return Change{Op: OpDeploy}
	}
	return Change{Op: OpCommand, Command: &c}
}

// CommandResult is how a command ended.
type CommandResult struct {
	Role CommandRole
	ID   int
	// Failure completes "the command", as in "exited with code 9". It is "" if the command succeeded.
	Failure  string
	ExitCode int
	// NotStarted is set if the command could not be started at all.
	NotStarted bool
	// TimedOut is set if the command was ended because its Timeout ran out.
	TimedOut bool
}
