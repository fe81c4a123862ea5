// Package tool is the reading half of the kubectl delivery. It understands the command line of kubectl apply,
// and reads the release's objects before and after the command, to know what that changed and to put it back.
//
// The copies stay in this package's memory. Only names are told to the loop, and so recorded.
package tool

import (
	"bytes"
	"context"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

// Tool runs one kubectl apply.
type Tool struct {
	command *commandLine
	host    *deployer.Host
	// input is standard input, if the command reads that.
	input    []byte
	manifest *contents.Contents
	// objects are set once the command has ended, in the order of the manifest.
	objects []*object
}

// Parse returns the Tool for a command, or nil if that is no kubectl apply.
func Parse(args []string, env shell.Env) (*Tool, deployer.Connection, error) {
	command, err := parseCommandLine(args)
	if err != nil || command == nil {
		return nil, deployer.Connection{}, err
	}
	if err := checkFiles(command.files()); err != nil {
		return nil, deployer.Connection{}, err
	}
	return &Tool{command: command}, command.connection, command.checkPreferences(env)
}

// Prepare implements deployer.Tool. It returns the workloads that the command will apply.
func (t *Tool) Prepare(ctx context.Context, host *deployer.Host) (manifest.Set, error) {
	t.host = host
	// A cluster that is out of reach would otherwise show as a fault of kubectl's.
	if _, err := host.Client.Resource(ctx, "v1", "Pod"); err != nil {
		return manifest.Set{}, err
	}
	var err error
	if t.manifest, err = t.listObjects(ctx); err != nil {
		return manifest.Set{}, err
	}
	t.manifest.Mask(host.Secrets)
	set, err := t.manifest.Workloads(host.Options.GatedKinds())
	if err != nil {
		return set, result.Problemf(result.BadManifest, "%v", err)
	}
	return set, nil
}

// Watch implements deployer.Tool. kubectl keeps no record that could be watched.
func (*Tool) Watch(context.Context) {}

// Deploy implements deployer.Tool.
func (t *Tool) Deploy(ctx context.Context, command shell.Command) (shell.Exit, *manifest.Set, error) {
	before, err := t.readObjects(ctx)
	if err != nil {
		return shell.Exit{}, nil, err
	}
	if t.input != nil {
		command.Stdin = bytes.NewReader(t.input)
	}
	exit := t.host.Run(ctx, command)
	t.input = nil
	after, err := t.readObjects(ctx)
	if ctx.Err() != nil {
		return exit, nil, nil
	}
	for i, o := range t.manifest.Objects {
		answer := kube.Fetched{Err: err} // the workloads can be judged all the same, once the cluster is back
		if err == nil {
			answer = after[i]
		}
		t.objects = append(t.objects, newObject(o, t.command.managers(), before[i], answer))
	}
	applied := &model.Applied{FieldManager: t.fieldManager(), Prunes: t.command.on("prune"), Pruned: pruned(exit.Lines)}
	t.host.Tell(model.Change{Op: model.OpContents, Contents: t.effects(), Applied: applied})
	return exit, nil, nil
}

// readObjects reads the manifest's objects from the cluster, and has their secrets masked.
func (t *Tool) readObjects(ctx context.Context) ([]kube.Fetched, error) {
	var refs []model.ObjectRef
	for _, o := range t.manifest.Objects {
		refs = append(refs, o.ObjectRef)
	}
	fetched, err := t.host.Client.GetAll(ctx, refs)
	for _, answer := range fetched {
		t.host.Secrets.AddObject(contents.Object{Body: answer.Body}.JSON())
	}
	return fetched, err
}

// effects says what the command did to each object.
func (t *Tool) effects() []model.ReleaseObject {
	described := make([]model.ReleaseObject, len(t.objects))
	for i, o := range t.objects {
		described[i] = model.ReleaseObject{ObjectRef: o.ref, Effect: o.effect, DataChanged: o.dataChanged()}
		contents.NoteChange(&described[i], o.apply.Before, o.apply.After)
	}
	t.manifest.NoteReaders(described)
	return described
}

// fieldManager goes by what the cluster shows, since a kuberc file can make an apply server-side.
func (t *Tool) fieldManager() string {
	for _, o := range t.objects {
		if contents.IsWorkload(o.ref) && o.apply.After != nil {
			manager, _ := o.apply.Writer()
			return manager
		}
	}
	return t.command.managers()[0]
}

// pruned returns the objects that kubectl's last lines say it has deleted, as in "configmap/settings".
func pruned(lines []string) []string {
	var names []string
	for _, line := range lines {
		if name, found := strings.CutSuffix(line, " pruned"); found {
			names = append(names, name)
		}
	}
	return names
}
