// Package tool is the reading half of the Helm delivery. It understands Helm's command line, and runs the user's
// own helm to learn what a release holds. That works with every storage driver, and with Helm 3 and 4 alike.
//
// Manifests stay in this package's memory. Only names and numbers are told to the loop, and so recorded.
package tool

import (
	"context"
	"os/exec"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// Tool reads every Helm release of one run.
type Tool struct {
	// command is nil unless the gate runs helm upgrade or helm install itself.
	command  *commandLine
	names    []string
	releases []*release
	host     *deployer.Host
}

// Find returns the tool for a deploy command, which may be empty, and for the releases that were named as helm/NAME.
// It also returns the names of all the run's releases. It returns nil if Helm has no part in the run.
func Find(args, env, named []string) (*deployer.Found, []string, error) {
	command, err := parseCommandLine(args)
	if err != nil || command == nil && len(named) == 0 {
		return nil, nil, err
	}
	t := &Tool{command: command, names: named}
	if command != nil && !slices.Contains(named, command.release) {
		t.names = append([]string{command.release}, named...)
	}
	return &deployer.Found{Tool: t, Connection: connectionOf(command, env), RunsCommand: command != nil}, t.names, nil
}

// Prepare implements deployer.Tool. It returns the workloads that the releases have now, and expects nothing of them yet.
func (t *Tool) Prepare(ctx context.Context, host *deployer.Host) (manifest.Set, error) {
	t.host = host
	helm, err := t.newClient()
	if err != nil {
		return manifest.Set{}, err
	}
	var all errgroup.Group
	for _, name := range t.names {
		r := newRelease(model.Ref{Kind: model.KindHelm, Namespace: host.Client.Namespace, Name: name}, helm, host)
		t.releases = append(t.releases, r)
		all.Go(func() error { return r.prepare(ctx) })
	}
	if err := all.Wait(); err != nil {
		return manifest.Set{}, err
	}
	var present manifest.Set
	for _, r := range t.releases {
		for _, w := range r.presentWorkloads() {
			present.Workloads, r.first.Watched = append(present.Workloads, w), append(r.first.Watched, model.Target{Ref: w.Ref})
		}
	}
	return present, nil
}

func (t *Tool) newClient() (*client, error) {
	cluster := t.host.Options.Cluster
	flags, err := connectionFlags(cluster.Kubeconfig, cluster.Overrides)
	if err != nil {
		return nil, err
	}
	c := &client{
		program: "helm", env: quietEnv(t.host.Env, cluster.Overrides.AuthInfo.Token),
		flags:         slices.Concat([]string{"--namespace=" + t.host.Client.Namespace}, flags, t.command.repeat("qps", "burst-limit")),
		rollbackFlags: t.command.repeat(passedToRollback...),
	}
	if t.command != nil {
		c.program = t.command.program
	} else if _, err := exec.LookPath(c.program); err != nil {
		return nil, result.Problemf(result.HelmUnreadable, "helm/%s needs the program helm, which is not on the PATH", t.names[0])
	}
	return c, nil
}

// Watch implements deployer.Tool. It tells what Prepare has found. The judging half asks for any later reading.
func (t *Tool) Watch(context.Context) {
	for _, r := range t.releases {
		r.tell(r.first)
	}
}

// Read implements deployer.Reader.
func (t *Tool) Read(ctx context.Context, request model.Command) {
	t.releaseNamed(request.Release.Name).answer(ctx, *request.Helm, request.Revision)
}

// Undo implements deployer.Tool.
func (t *Tool) Undo(ctx context.Context, request model.Command) shell.Exit {
	return t.releaseNamed(request.Release.Name).rollBack(ctx, request.Helm.Undo, request.Revision)
}

// releaseNamed takes one of t.names, from which the judging half's entries are made too.
func (t *Tool) releaseNamed(name string) *release { return t.releases[slices.Index(t.names, name)] }
