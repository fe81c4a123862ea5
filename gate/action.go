package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// isAction reports whether the program is a step of GitHub Actions, which gives inputs in place of arguments.
func isAction(args, env []string) bool {
	return len(args) == 0 && slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "INPUT_") })
}

// isOmittedInput knows the default that action.yml gives to the inputs that must not be
// empty by accident. action/run.sh removes those it can, but a shell cannot remove a
// variable with a hyphen in its name, and some runners set both spellings.
func isOmittedInput(pair string) bool {
	return strings.HasPrefix(pair, "INPUT_") && strings.HasSuffix(pair, "=<unset>")
}

// actionCommand returns the command that the action's input names.
func (in *invocation) actionCommand() (string, error) {
	command := cmp.Or(strings.TrimSpace(in.GitHub.Input("command")), "wait")
	if !slices.Contains(liveCommands, command) {
		return "", fmt.Errorf("input command: %q is not one of %s, install", command, strings.Join(liveCommands, ", "))
	}
	return command, nil
}

// checkInputs refuses an input of the action that its command does not take, as a command line would refuse the flag.
func (in *invocation) checkInputs(command string) error {
	for _, f := range flagsOf(every &^ scopes[command] &^ describing) {
		if in.AsAction && in.GitHub.Input(f.name) != "" {
			return fmt.Errorf("the command %s does not take the input %s", command, f.name)
		}
	}
	return nil
}
