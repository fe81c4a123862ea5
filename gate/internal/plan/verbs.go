package plan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// The commands abort, retry and rollback are planned as wait is. This file has what they check besides.

// checkNames refuses a workload that was named, and that the command can do nothing to.
func (o *Options) checkNames(names []model.Ref) error {
	command := o.Judge.Command
	if command == judge.Wait {
		return nil
	}
	for _, ref := range names {
		k := kind.Must(ref.Kind)
		if k.RunsOnce {
			return fmt.Errorf("%s cannot act on %s: a %s's work can be neither undone nor resumed", command, ref.KindAndName(), k.Name)
		}
		if command != judge.Rollback && !k.CanAbort() {
			return fmt.Errorf("%s cannot act on %s: only a %s can be aborted; use rollback", command, ref.KindAndName(), abortableKinds())
		}
	}
	return nil
}

func abortableKinds() string {
	var names []string
	for _, k := range kind.All() {
		if k.CanAbort() {
			names = append(names, string(k.Name))
		}
	}
	return strings.Join(names, " or ")
}

// checkCommand refuses a command that would hit whatever update is there.
func (o *Options) checkCommand(targets []model.Target) error {
	command := o.Judge.Command
	switch {
	case command == judge.Wait:
		return nil
	case HasHelmRelease(targets):
		return o.checkHelmCommand(targets)
	case o.countNamed(targets) > 0:
		return nil
	case !o.manifestsName(targets) && len(o.Filenames) > 0:
		return errors.New("manifests do not say which of several workloads a release changed, " +
			"so rollback needs --revision, --image or --annotation")
	}
	return fmt.Errorf("%s needs to know which update you mean: give --revision, --image, --annotation, or -f with the pod template", command)
}

// checkHelmCommand refuses a rollback that a second run would undo. For abort and retry, a release's manifest says which update is meant.
func (o *Options) checkHelmCommand(targets []model.Target) error {
	for _, t := range targets {
		isNamed := t.Revision > 0 || t.ToRevision > 0 || o.Judge.Expect.Any()
		if t.Kind == model.KindHelm && o.Judge.Command == judge.Rollback && !isNamed {
			return fmt.Errorf("rollback needs to know which revision of %s you mean: give --revision, --to-revision or --image", t.KindAndName())
		}
	}
	return nil
}

// manifestsName reports whether a manifest says which update a command means. Every workload matches its own.
func (o *Options) manifestsName(targets []model.Target) bool {
	return o.Judge.Command != judge.Rollback || len(targets) == 1
}

// countNamed counts the targets of which the flags say which update is meant.
func (o *Options) countNamed(targets []model.Target) int {
	named := 0
	for _, t := range targets {
		byManifest := t.Manifest && o.manifestsName(targets)
		if o.Judge.Expect.Any() || byManifest || t.Revision != 0 {
			named++
		}
	}
	return named
}
