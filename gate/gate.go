// Package gate is the rollout-gate command: flags, environment and action
// inputs in, reports and an exit code out.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/OWNER/rollout-gate/gate/internal/runner"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Command is the program, with the streams, environment and signals that it runs with.
type Command struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// PluginStderr yields what kubeconfig credential plugins write to os.Stderr, if the
	// caller has diverted that. Each line then goes to the log. It may be nil.
	PluginStderr io.Reader
	// Env holds KEY=value pairs, as os.Environ returns them.
	Env []string
	// Signals cancels the run. It may be nil.
	Signals <-chan os.Signal
	// Version is what "version" prints; if empty, that of the build.
	Version string
}

// invocation is one run of the program.
type invocation struct {
	*runner.Runner
	// typed holds the flags of the command line, not yet parsed.
	typed    values
	exitCode int
}

// Run runs the program with the arguments that follow its name, and returns its exit code.
func (c Command) Run(args []string) int {
	process := runner.Process{
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, PluginStderr: c.PluginStderr,
		Env: c.Env, Signals: c.Signals, Version: c.version(), AsAction: isAction(args, c.Env),
	}
	if process.AsAction {
		process.Env = slices.DeleteFunc(slices.Clone(c.Env), isOmittedInput)
	}
	ctx, r := runner.Start(process)
	defer r.Close()
	in := &invocation{Runner: r, typed: values{}}
	root := in.commands()
	if in.AsAction {
		command, err := in.actionCommand()
		if err != nil {
			return in.reportBadUsage(ctx, root, nil, err)
		}
		args = []string{command}
	}
	root.SetArgs(append([]string{}, args...)) // nil would make cobra read os.Args
	command, err := root.ExecuteContextC(ctx)
	if err != nil {
		return in.reportBadUsage(ctx, command, args, err)
	}
	return in.exitCode
}

func (c Command) version() string {
	info, ok := debug.ReadBuildInfo()
	if c.Version == "" && ok && info.Main.Version != "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return c.Version
}

// follow is each of the liveCommands.
func (in *invocation) follow(command *cobra.Command, args []string) {
	name := command.Name()
	o, err := in.options(name, scopes[name], nil)
	o.Judge.Command, o.Arguments = commandNamed(name), args
	if name == "run" {
		err = cmp.Or(err, in.takeCommand(o, command.ArgsLenAtDash()))
	}
	if in.AsAction {
		o.Arguments = splitList(in.GitHub.Input("rollout"))
	}
	in.exitCode = in.Run(command.Context(), o, cmp.Or(err, in.checkInputs(name)))
}

func (in *invocation) replay(command *cobra.Command, args []string) {
	in.exitCode = in.Replay(command.Context(), args, func(recorded values) (*options, error) {
		return in.options("replay", scopes["replay"], recorded)
	})
}

func (in *invocation) rbac(command *cobra.Command, args []string) {
	dash := command.ArgsLenAtDash()
	described := in.describedCommand(dash >= 0)
	o, err := in.options(described, every, nil)
	o.Arguments = args
	if described == "run" {
		if commandErr := in.takeCommand(o, dash); !errors.Is(commandErr, errMissingDash) { // a Role can do without the command
			err = cmp.Or(err, commandErr)
		}
	}
	in.exitCode = in.PrintAccess(o, err)
}

// reportBadUsage reports a command line that cannot be parsed. The report files that
// it names are still written, so a pipeline does not read those of an earlier run.
func (in *invocation) reportBadUsage(ctx context.Context, command *cobra.Command, args []string, err error) int {
	scope := scopes[command.Name()]
	clear(in.typed)
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	lenient.Usage = func() {}
	lenient.SetOutput(io.Discard)
	in.declare(lenient, command.Name())
	_ = lenient.Parse(args) // the flags before the bad one are all that can be known
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if near := sanitize.Nearest(unknown.GetSpecifiedName(), flagNames(scope)); len(near) > 0 && len(unknown.GetSpecifiedName()) > 1 {
			err = fmt.Errorf("%w; did you mean --%s?", err, near[0])
		}
	}
	if command.Name() == "run" && !slices.Contains(args, "--") && lenient.NArg() > 0 {
		err = fmt.Errorf("%w; %w", err, errMissingDash)
	}
	o, _ := in.options(command.Name(), scope, nil)
	o.Inputs = lenient.Args()
	return in.Run(ctx, o, errors.New(strings.Join(strings.Fields(err.Error()), " ")))
}
