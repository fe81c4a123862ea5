// Package runner carries out one run: it opens the source, runs the user's commands,
// drives the loop, and writes the reports.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/report"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Process is the streams, environment and signals that the program runs with.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// PluginStderr yields what kubeconfig credential plugins write. It may be nil.
	PluginStderr io.Reader
	Env          shell.Env
	// Signals cancels the run. It may be nil.
	Signals <-chan os.Signal
	Version string
	// AsAction is set when the program is a step of GitHub Actions, and has inputs in place of arguments.
	AsAction bool
}

// Options is a plan's options, and where the result goes.
type Options struct {
	plan.Options
	// JSON is set if standard output gets the result as JSON.
	JSON bool
	// These are the paths of the files to write; "" for each that is not wanted.
	ResultFile, JUnit, Dotenv, Markdown, Record string

	// Recorded holds the judging flags for a recording. It includes the defaults, because a later release may have other ones.
	Recorded map[string][]string
	// Inputs lists the files, beyond those of the plan's options, that no report may overwrite.
	Inputs []string
	// Doubts are about settings that are probably mistakes.
	Doubts []result.Warning
	// CommandEnv is the environment that the user's commands get.
	CommandEnv shell.Env
}

// Runner is one run of the program. Its Stdout and Stderr never block past a signal or --timeout.
type Runner struct {
	Process
	// Secrets holds the values that no output may show.
	Secrets sanitize.Secrets
	GitHub  *report.GitHub

	start   time.Time
	log     *logStream
	plugins kube.Plugins
	cancel  context.CancelCauseFunc
	// patience ends at a signal, or when losePatience is called.
	patience     patience
	losePatience func()
}

// Start returns a Runner, and a context that ends at a signal. Call Close when the run is over.
func Start(p Process) (context.Context, *Runner) {
	ctx, cancel := context.WithCancelCause(context.Background())
	overdue, losePatience := context.WithCancel(ctx)
	r := &Runner{Process: p, start: time.Now(), cancel: cancel, patience: overdue.Done(), losePatience: losePatience}
	r.log = newLogStream(p.Stderr, r.patience)
	r.Stderr, r.Stdout = r.log, &stream{out: p.Stdout, patience: r.patience, after: r.log}
	r.GitHub = report.NewGitHub(r.log, p.Env.Get)
	go r.awaitSignal(ctx)
	return ctx, r
}

// Close ends any credential plugin that still runs, and writes the rest of the log.
func (r *Runner) Close() {
	r.plugins.End()
	r.log.close()
	r.cancel(nil)
}

func (r *Runner) awaitSignal(ctx context.Context) {
	select {
	case signal := <-r.Signals:
		if signal == syscall.SIGTERM {
			r.cancel(result.Problemf(result.Terminated, "the run was cancelled by SIGTERM"))
		} else {
			r.cancel(result.Problemf(result.Interrupted, "the run was cancelled by SIGINT"))
		}
	case <-ctx.Done():
	}
}

// Run follows a release in a cluster or through Argo CD, and returns the exit code. If the
// options came with a usage error, it only writes the reports, so that a pipeline does not read those of an earlier run.
func (r *Runner) Run(ctx context.Context, o *Options, usageErr error) int {
	s, err := r.Open(o)
	if err := cmp.Or(usageErr, err); err != nil {
		return s.Finish(ended(err))
	}
	return s.Finish(s.followLive(ctx))
}

// PrintAccess prints the rights that a run with these options needs, and returns the exit code.
func (r *Runner) PrintAccess(o *Options, usageErr error) int {
	r.learnSecrets(o)
	err := usageErr
	if err == nil {
		err = r.printAccess(o)
	}
	if err == nil {
		return 0
	}
	run := report.Clean(&r.Secrets, ended(err))
	_, _ = r.Stderr.Write(report.Text(run, r.style(r.Stderr)))
	return run.ExitCode
}

func (r *Runner) printAccess(o *Options) error {
	found, err := o.findTool()
	if err != nil {
		return err
	}
	if found != nil {
		found.Connection.FillIn(&o.Cluster)
	}
	planner, err := plan.New(&o.Options, r.Stdin, r.Env, nil)
	if err != nil {
		return err
	}
	rights, err := planner.Access()
	if err != nil {
		return err
	}
	if o.Judge.Run {
		rights = "# This is what the gate needs. The deploy command needs its own rights as well.\n" + rights
	}
	if _, err := fmt.Fprint(r.Stdout, rights); err != nil {
		return result.Problemf(result.ReportUnwritable, "%v", cannotWrite("the Role to standard output", err))
	}
	return nil
}

// ended returns the result of a run that an error stopped before it followed anything.
func ended(err error) result.Run {
	problem := problemOf(err)
	run := result.Ended(problem.Reason, problem.Message)
	run.Next = cmp.Or(problem.Next, run.Next)
	return run
}

// problemOf takes an error that has no reason of its own for bad usage.
func problemOf(err error) *result.Problem {
	if problem, ok := errors.AsType[*result.Problem](err); ok {
		return problem
	}
	return &result.Problem{Reason: result.BadUsage, Message: err.Error()}
}
