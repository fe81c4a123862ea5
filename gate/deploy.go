package gate

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// keptLines is how much of a failed command's output the reports hold.
const keptLines = 25

// deployer runs the command of --deploy when the loop asks for it, and tells the loop how it ended.
type deployer struct {
	session *session
	client  *kube.Client
	source  *kube.Source
	command shell.Command
	// output holds the command's last lines.
	output  []string
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// commandEnv leaves out what the command must not inherit: the gate's credentials,
// and the command itself, which a gate that it starts would run again.
func commandEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name = strings.ReplaceAll(name, "-", "_") // a runner may keep the hyphen in an input's name
		return slices.ContainsFunc([]string{"TOKEN", "ARGOCD_TOKEN", "DEPLOY"}, func(setting string) bool {
			return name == variablePrefix+setting || name == "INPUT_"+setting
		})
	})
}

func (d *deployer) start(ctx context.Context) {
	s := d.session
	ctx, d.cancel = context.WithCancel(ctx)
	d.command = shell.Command{
		Line: s.options.deploy, Say: d.say, Env: commandEnv(s.Env),
		Signal: func() os.Signal {
			if result.HasReason(context.Cause(ctx), result.Interrupted) {
				return syscall.SIGINT
			}
			return syscall.SIGTERM
		},
	}
	d.running.Go(func() {
		if change := d.run(ctx); ctx.Err() == nil {
			d.source.Tell(ctx, change)
		}
	})
}

func (d *deployer) say(line string) {
	d.session.note(result.NoteLine, "deploy: "+line)
	if strings.TrimSpace(line) != "" {
		d.output = append(d.output[max(len(d.output)+1-keptLines, 0):], line)
	}
}

func (d *deployer) run(ctx context.Context) model.Change {
	ended := &model.Deployed{}
	change := model.Change{Op: model.OpDeployed, Deployed: ended}
	if err := d.command.Run(ctx); err != nil {
		ended.Failure, change.Logs = err.Error(), []model.Log{{Lines: d.output}}
	}
	if d.session.options.selector == "" || ctx.Err() != nil {
		return change
	}
	p, err := d.session.choose(ctx, d.client, nil, false)
	if err == nil {
		d.source.Add(p.keys)
		ended.Chosen, ended.Targets = true, p.targets
	} else if ended.Failure == "" {
		problem := &result.Problem{Reason: result.BadUsage, Message: err.Error()}
		errors.As(err, &problem)
		return model.Change{Op: model.OpFault, Reason: string(problem.Reason), Message: "after the deploy command, " + problem.Message}
	}
	return change
}

// stop ends the command if it still runs, and all that it has started.
func (d *deployer) stop() {
	if d.cancel != nil {
		d.cancel()
		d.running.Wait()
		d.command.Close()
	}
}
