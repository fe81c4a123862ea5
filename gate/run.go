package gate

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

var errMissingDash = errors.New("run takes the command after --, as in: rollout-gate run -- helm upgrade shop ./chart")

// takeCommand finds the command of run. That is what follows the dash, which is at that index
// of the arguments, or else the line that the action or a variable gave as deploy.
func (in *invocation) takeCommand(o *options, dash int) error {
	o.Judge.Run, o.Judge.Deploy = true, true
	var words []string
	if dash >= 0 {
		o.Arguments, words = o.Arguments[:dash], o.Arguments[dash:]
	}
	_, typedLine := in.typed["deploy"]
	switch {
	case len(words) > 0 && typedLine:
		return errors.New("give the command after --, or with --deploy, but not both")
	case len(words) > 0 && words[0] == "", dash >= 0 && len(words) == 0:
		return errors.New("there is no command after --; is a variable unset?")
	case len(words) == 1 && isLineInQuotes(words[0]):
		return errors.New("the command after -- is one word with spaces in it, and no shell splits it; leave out the quotes")
	case len(words) > 0:
		o.Deploy = shell.Command{Args: words}
		return nil
	case o.Deploy.Line == "" && in.AsAction:
		return errors.New("the command run needs the input deploy")
	case o.Deploy.Line == "":
		return errMissingDash
	}
	command, err := shell.Split(o.Deploy.Line, o.CommandEnv)
	if err != nil {
		return fmt.Errorf("deploy: %w", err)
	}
	o.Deploy = command
	return nil
}

func isLineInQuotes(word string) bool {
	_, err := os.Stat(word)
	return err != nil && strings.Contains(word, " ")
}

// describedCommand returns the command that rbac prints a Role for.
func (in *invocation) describedCommand(hasDash bool) string {
	given, _ := in.given(flagsOf(describing)[0])
	switch {
	case len(given) > 0:
		return given[0]
	case hasDash && len(in.typed["deploy"]) == 0:
		return "run"
	}
	return "wait"
}
