package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// keptLines is how much of a failed command's output the reports hold.
const keptLines = 25

// commands runs the commands that the loop asks for, and tells the loop how each ended.
type commands struct {
	session    *Session
	source     liveSource
	connection connection
	processes  shell.Processes
	running    sync.WaitGroup
	// untilSignal ends at a signal, and untilEnd only when the loop has ended. stop ends both.
	untilSignal, untilEnd context.Context
	cancel                func()
}

func (s *Session) newCommands(ctx context.Context, source liveSource, c connection) *commands {
	untilSignal, cancelSignal := context.WithCancel(ctx)
	untilEnd, cancelEnd := context.WithCancel(context.WithoutCancel(ctx))
	signal := func() os.Signal {
		if result.HasReason(context.Cause(ctx), result.Interrupted) {
			return syscall.SIGINT
		}
		return syscall.SIGTERM
	}
	return &commands{
		session: s, source: source, connection: c, processes: shell.Processes{Signal: signal},
		untilSignal: untilSignal, untilEnd: untilEnd, cancel: func() { cancelSignal(); cancelEnd() },
	}
}

// start carries out a request in the background.
func (c *commands) start(request model.Command) {
	ctx := c.untilSignal
	if reader, ok := c.session.tool.(deployer.Reader); ok && request.Role == model.RoleRead {
		c.running.Go(func() { reader.Read(ctx, request) })
		return
	}
	if request.Role == model.RoleUndo {
		ctx = context.WithoutCancel(ctx) // a tool that is stopped halfway leaves its release locked
	}
	c.running.Go(func() {
		change := c.carryOut(withTranscript(ctx, c.session, request.Role), request)
		if ctx.Err() == nil {
			c.tell(change)
		}
	})
}

func (c *commands) tell(change model.Change) { c.source.Tell(c.untilEnd, change) }

func (c *commands) carryOut(ctx context.Context, request model.Command) model.Change {
	if request.Role == model.RoleDeploy {
		return c.connection.deploy(ctx, c)
	}
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout)
		defer cancel()
	}
	exit := c.runFor(ctx, request)
	answer := &model.CommandResult{Role: request.Role, ID: request.ID, Failure: exit.Failure, ExitCode: exit.Code, NotStarted: exit.NotStarted}
	if exit.Failure != "" && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		answer.TimedOut, answer.Failure = true, "did not end within "+result.Duration(request.Timeout)
	}
	return model.Change{Op: model.OpCommandEnded, CommandResult: answer, Logs: lastLines(exit)}
}

// runFor runs the command of a request other than the deploy.
func (c *commands) runFor(ctx context.Context, request model.Command) shell.Exit {
	o := c.session.options
	if request.Role == model.RoleCheck {
		return c.check(ctx, shell.Command{Line: o.Checks[request.Index], Env: slices.Concat(o.CommandEnv, request.Env)})
	}
	if c.session.tool == nil {
		return shell.Exit{Failure: "could not be started: no tool of this run can undo a release", NotStarted: true}
	}
	return c.session.tool.Undo(ctx, request)
}

// check runs one of the user's tests. It runs again later, so nothing that it starts may outlive it.
func (c *commands) check(ctx context.Context, command shell.Command) shell.Exit {
	const cannotExecute, notFound = 126, 127 // the shell's exit codes
	command.EndsChildren = true
	exit := c.run(ctx, command)
	if exit.Code == cannotExecute || exit.Code == notFound {
		exit.NotStarted, exit.Failure = true, "could not be started: the shell "+exit.Failure
	}
	return exit
}

func (c *commands) deployCommand(ctx context.Context) shell.Command {
	command := c.session.options.Deploy
	command.Env, command.Stdin = c.session.options.deployEnv(), c.session.commandInput
	command.Say = transcriptOf(ctx, c.session).say
	return command
}

// findCommands refuses a command that cannot start, before anything is deployed.
func (o *Options) findCommands(ctx context.Context) error {
	if o.Judge.Run {
		command := o.Deploy
		command.Env = o.deployEnv()
		if err := shell.Find(ctx, command); err != nil {
			return fmt.Errorf("the command cannot be run: %w", err)
		}
	}
	for _, line := range o.Checks {
		if err := shell.Find(ctx, shell.Command{Line: line, Env: o.CommandEnv}); err != nil {
			return fmt.Errorf("--check cannot be run: %w", err)
		}
	}
	return nil
}

// deployEnv is the environment of the deploy command, whose line may have added to it.
func (o *Options) deployEnv() shell.Env {
	if o.Deploy.Env != nil {
		return o.Deploy.Env
	}
	return o.CommandEnv
}

// run runs one command for the request that ctx belongs to.
func (c *commands) run(ctx context.Context, command shell.Command) shell.Exit {
	output := transcriptOf(ctx, c.session)
	if command.Say == nil {
		command.Say = output.say
	}
	exit := c.processes.Run(ctx, command)
	exit.Lines = output.lastLines()
	return exit
}

// stop ends the commands that still run, and all that they have started. It lets an undo finish.
func (c *commands) stop() {
	c.cancel()
	c.running.Wait()
	c.processes.Close()
}

// deployed is the change that tells the loop how the deploy command ended.
func deployed(exit shell.Exit) model.Change {
	return model.Change{Op: model.OpDeployed, Deployed: &model.Deployed{Failure: exit.Failure}, Logs: lastLines(exit)}
}

func lastLines(exit shell.Exit) []model.Log {
	if exit.Failure == "" {
		return nil
	}
	return []model.Log{{Lines: exit.Lines}}
}
