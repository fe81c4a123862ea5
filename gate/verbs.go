package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// The commands abort, retry and rollback run as wait does. This file has what they check first.

var runCommands = []string{"wait", "abort", "retry", "rollback"}

func commandNamed(name string) judge.Command {
	if name == "wait" {
		return judge.Wait
	}
	return judge.Command(name)
}

// setToRevision takes "" for no value, since the output previous-revision is empty when the gate did not see it.
func setToRevision(o *options, value string) error {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	return integer(1, math.MaxInt32, func(o *options) *int { return &o.judge.ToRevision })(o, value)
}

func (o *options) rollsBack() bool {
	return o.judge.OnFailure == judge.FailureRollback || o.judge.Command == judge.Rollback
}

// planOf says what to read for a kind. A run that may roll back an update which was
// already stable when it began must also read which revisions were stable before that one.
func (o *options) planOf(k model.Kind) (access.Plan, error) {
	plan, err := kind.PlanOf(k)
	if err == nil && (o.judge.Command == judge.Rollback || o.rollsBack() && o.judge.Soak > 0 && len(o.revisions) > 0) {
		plan = plan.WithPromotions()
	}
	return plan, err
}

// checkNames refuses a workload that was named, and that the command can do nothing to.
func (o *options) checkNames(names []model.Ref) error {
	for _, ref := range names {
		switch command := o.judge.Command; {
		case command == judge.Wait || ref.Kind == model.KindRollout:
		case ref.Kind == model.KindJob:
			return fmt.Errorf("%s cannot act on %s: a Job's work can be neither undone nor resumed", command, ref.KindAndName())
		case command != judge.Rollback:
			return fmt.Errorf("%s cannot act on %s: only a Rollout can be aborted; use rollback", command, ref.KindAndName())
		}
	}
	return nil
}

// checkCommand refuses a command that would hit whatever update is there.
func (o *options) checkCommand(targets []model.Target) error {
	command := o.judge.Command
	manifestsCount := command != judge.Rollback || len(targets) == 1
	named := slices.DeleteFunc(slices.Clone(targets), func(t model.Target) bool {
		return !o.judge.Expect.Any() && (!t.Manifest || !manifestsCount) && t.Revision == 0
	})
	switch {
	case command == judge.Wait:
	case len(named) == 0 && !manifestsCount && len(o.filenames) > 0:
		return errors.New("manifests do not say which of several workloads a release changed, so rollback needs --revision, --image or --annotation")
	case len(named) == 0:
		return fmt.Errorf("%s needs to know which update you mean: give --revision, --image, --annotation, or -f with the pod template", command)
	case o.judge.ToRevision > 0 && len(named) > 1:
		return errors.New("--to-revision is about one workload; roll each back with a command of its own")
	}
	return nil
}

// actionCommand returns the command that the action's input names.
func (in *invocation) actionCommand() string {
	return cmp.Or(strings.TrimSpace(in.github.Input("command")), "wait")
}

// checkInputs refuses an input of the action that its command does not take, as a command line would refuse the flag.
func (in *invocation) checkInputs(command string) error {
	for _, f := range flagsOf(every &^ scopes[command] &^ describing) {
		if in.asAction && in.github.Input(f.name) != "" {
			return fmt.Errorf("the command %s does not take the input %s", command, f.name)
		}
	}
	return nil
}
