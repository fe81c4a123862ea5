// Package gate is the rollout-gate command: flags, environment and action
// inputs in, reports and an exit code out.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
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
	Command
	start   time.Time
	secrets sanitize.Secrets
	github  *report.GitHub
	plugins kube.Plugins
	// patience ends at a signal, or when losePatience is called.
	patience     patience
	losePatience func()
	// asAction is set when the action's inputs take the place of arguments.
	asAction bool
	// typed holds the flags of the command line, not yet parsed.
	typed    values
	exitCode int
}

// Run runs the program with the arguments that follow its name, and returns its exit code.
func (c Command) Run(args []string) int {
	in := &invocation{Command: c, start: time.Now(), typed: values{}}
	if len(args) == 0 && slices.ContainsFunc(c.Env, func(pair string) bool { return strings.HasPrefix(pair, "INPUT_") }) {
		in.asAction = true
		in.Env = slices.DeleteFunc(slices.Clone(c.Env), isOmittedInput)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	go in.awaitSignal(ctx, cancel)
	overdue, losePatience := context.WithCancel(ctx)
	in.patience, in.losePatience = overdue.Done(), losePatience
	log := newLogStream(c.Stderr, in.patience)
	defer log.close()
	defer in.plugins.End()
	in.Stderr, in.Stdout = log, &stream{out: c.Stdout, patience: in.patience, after: log}
	in.github = report.NewGitHub(log, in.getenv)

	root := in.commands()
	if in.asAction {
		args = []string{in.actionCommand()}
		if !slices.Contains(runCommands, args[0]) {
			in.reportBadUsage(root, nil, fmt.Errorf("input command: %q is not one of wait, abort, retry, rollback, install", args[0]))
			return in.exitCode
		}
	}
	root.SetArgs(append([]string{}, args...)) // nil would make cobra read os.Args
	if command, err := root.ExecuteContextC(ctx); err != nil {
		in.reportBadUsage(command, args, err)
	}
	return in.exitCode
}

func (in *invocation) awaitSignal(ctx context.Context, cancel context.CancelCauseFunc) {
	select {
	case signal := <-in.Signals:
		if signal == syscall.SIGTERM {
			cancel(result.Problemf(result.Terminated, "the run was cancelled by SIGTERM"))
		}
		cancel(result.Problemf(result.Interrupted, "the run was cancelled by SIGINT"))
	case <-ctx.Done():
	}
}

func (in *invocation) lookupEnv(key string) (value string, set bool) {
	for _, pair := range slices.Backward(in.Env) {
		if name, value, _ := strings.Cut(pair, "="); name == key {
			return value, true
		}
	}
	return "", false
}

func (in *invocation) getenv(key string) string {
	value, _ := in.lookupEnv(key)
	return value
}

func (in *invocation) version() string {
	if info, ok := debug.ReadBuildInfo(); in.Version == "" && ok && info.Main.Version != "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return in.Version
}

// reportBadUsage reports a command line that cannot be parsed. The report files that
// it names are still written, so a pipeline does not read those of an earlier run.
func (in *invocation) reportBadUsage(command *cobra.Command, args []string, err error) {
	scope := scopes[command.Name()]
	clear(in.typed)
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	lenient.Usage = func() {}
	lenient.SetOutput(io.Discard)
	in.declare(lenient, scope)
	_ = lenient.Parse(args) // the flags before the bad one are all that can be known
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if near := sanitize.Nearest(unknown.GetSpecifiedName(), flagNames(scope)); len(near) > 0 && len(unknown.GetSpecifiedName()) > 1 {
			err = fmt.Errorf("%w; did you mean --%s?", err, near[0])
		}
	}
	o, _ := in.options(scope, nil)
	o.inputs = append(o.inputs, lenient.Args()...)
	s, _ := in.open(o)
	s.finish(ended(errors.New(strings.Join(strings.Fields(err.Error()), " "))))
}

// ended returns the result of a run that an error stopped before it followed anything.
func ended(err error) result.Run {
	if problem, ok := errors.AsType[*result.Problem](err); ok {
		return result.Ended(problem.Reason, problem.Message)
	}
	return result.Ended(result.BadUsage, err.Error())
}

// isOmittedInput knows the default that action.yml gives to the inputs that must not be
// empty by accident. action/run.sh removes those it can, but a shell cannot remove a
// variable with a hyphen in its name, and some runners set both spellings.
func isOmittedInput(pair string) bool {
	return strings.HasPrefix(pair, "INPUT_") && strings.HasSuffix(pair, "=<unset>")
}
