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
	if command == judge.Wait {
		return nil
	}
	manifestsCount := command != judge.Rollback || len(targets) == 1
	named := 0
	for _, t := range targets {
		byManifest := t.Manifest && manifestsCount
		if o.Judge.Expect.Any() || byManifest || t.Revision != 0 {
			named++
		}
	}
	switch {
	case named == 0 && !manifestsCount && len(o.Filenames) > 0:
		return errors.New("manifests do not say which of several workloads a release changed, " +
			"so rollback needs --revision, --image or --annotation")
	case named == 0:
		return fmt.Errorf("%s needs to know which update you mean: give --revision, --image, --annotation, or -f with the pod template", command)
	case o.Judge.ToRevision > 0 && named > 1:
		return errors.New("--to-revision is about one workload; roll each back with a command of its own")
	}
	return nil
}
