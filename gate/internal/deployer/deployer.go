// Package deployer is where the reading half of a deploy tool, such as Helm or kubectl,
// meets the runner. That half runs the user's tool and reports facts. It decides nothing.
package deployer

import (
	"context"
	"io"

	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/plan"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Tool is the reading half of a delivery. A run has at most one.
type Tool interface {
	// Prepare is called once the gate is connected, before anything is watched or run. It returns
	// the workloads that are known so far, which may be none. An error ends the run.
	Prepare(context.Context, *Host) (manifest.Set, error)
	// Watch reports facts through Host.Tell, from the first watch of the cluster until ctx ends.
	// It has a goroutine of its own, and may return at once.
	Watch(ctx context.Context)
	// Deploy runs the user's command through Host.Run, with whatever must come before and after it.
	// If it returns workloads, they replace those of Prepare. An error ends the run.
	Deploy(context.Context, shell.Command) (shell.Exit, *manifest.Set, error)
	// Undo takes the release back. A signal does not end its context.
	Undo(context.Context, model.Command) shell.Exit
}

// Reader is a Tool that the judging side asks questions of, with the role model.RoleRead. It answers through Host.Tell.
type Reader interface {
	Read(context.Context, model.Command)
}

// Found is a tool that has a part in the run.
type Found struct {
	Tool       Tool
	Connection Connection
	// RunsCommand is set if the deploy command is the tool itself. The gate's own flags must then agree with Connection.
	RunsCommand bool
	// KnowsWorkloads is set if Prepare returns all of the release's workloads.
	KnowsWorkloads bool
}

// Host is what the runner offers to a Tool. Tell, Run, Follow and Choose work once Prepare has returned.
type Host struct {
	Options *plan.Options
	Client  *kube.Client
	// Secrets must be told of a value before any line or change that may hold it.
	Secrets *sanitize.Secrets
	// Env is the environment that the user's commands get, and Stdin the gate's standard input.
	Env   shell.Env
	Stdin io.Reader

	// Note adds a line to the log, and Warn a warning to the log and to every report. A replay repeats only the warning.
	Note func(text string)
	Warn func(result.Warning)
	// Tell hands a fact to the judging side, and so to the recording. Facts arrive in the order that they were told.
	Tell func(model.Change)
	// Run runs a command in a process group of its own. If its Say is nil, its output goes to the log.
	// Use the context that Deploy or Undo got: the lines are logged and kept as that request's.
	Run func(context.Context, shell.Command) shell.Exit
	// Follow starts to watch more workloads, and to compare them with their manifests.
	// It returns those that the user's targets leave, for a fact that makes them members of the release.
	Follow func(context.Context, manifest.Set) ([]model.Target, error)
	// Choose is Follow for the whole release. It also refuses a target that names nothing in the release.
	Choose func(context.Context, manifest.Set) ([]model.Target, error)
	// WatchAll starts to watch workloads whatever the user's targets are, and expects nothing of them.
	WatchAll func(manifest.Set) []model.Target
	// Fault ends the run with an error.
	Fault func(error)
}

// Output runs a program that only reads, logs nothing, and returns its standard output.
func (h *Host) Output(ctx context.Context, args ...string) ([]byte, error) {
	return shell.Output(ctx, h.Env, args...)
}
