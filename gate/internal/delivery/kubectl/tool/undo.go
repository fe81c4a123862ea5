package tool

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/fields"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
	"github.com/OWNER/rollout-gate/gate/internal/source/kube"
)

const (
	// undoManager owns restored fields for a moment, where the write cannot be made in kubectl's name.
	undoManager = "rollout-gate-undo"
	// writeTime is how long one object is tried, if it keeps changing or the API server fails.
	writeTime  = 20 * time.Second
	sideBySide = 8
)

var errOvertaken = errors.New("another release has been applied to it")

// Undo implements deployer.Tool. It puts back what the command changed, and tells how that went for each object.
func (t *Tool) Undo(ctx context.Context, request model.Command) shell.Exit {
	t.host.Tell(model.Change{Op: model.OpReverted, Reverted: t.revertAll(ctx, request.Spare)})
	return shell.Exit{}
}

func (t *Tool) revertAll(ctx context.Context, spare []model.Ref) []model.Reverted {
	present, err := t.readObjects(ctx)
	reports := make([]model.Reverted, len(t.objects))
	for i, o := range t.objects {
		if err != nil {
			present[i].Err = err
		}
		if slices.Contains(spare, o.ref.Workload()) {
			const why = "its earlier update had not finished, so nothing but its stable pod template can go back"
			reports[i] = model.Reverted{ObjectRef: o.ref, Outcome: model.RevertLeft, Detail: why}
			continue
		}
		reports[i] = o.survey(present[i])
	}
	isOvertaken := func(r model.Reverted) bool { return r.Outcome == model.RevertOvertaken }
	for stage := range stages {
		if slices.ContainsFunc(reports, isOvertaken) {
			break
		}
		var all errgroup.Group
		all.SetLimit(sideBySide)
		for i, o := range t.objects {
			if reports[i].Outcome == model.RevertNotTried && stageOf(o.ref) == stage {
				all.Go(func() error {
					reports[i] = t.revert(ctx, o, present[i].Body)
					return nil
				})
			}
		}
		_ = all.Wait() // each failure is in its report, and stops no other write
	}
	return slices.DeleteFunc(reports, func(r model.Reverted) bool { return r.Outcome == "" })
}

// The stages of an undo. Restored pods must find their configuration, and their other objects, as they were.
const (
	configuration = iota
	otherObjects
	workloads
	stages
)

func stageOf(ref model.ObjectRef) int {
	switch {
	case contents.IsConfig(ref):
		return configuration
	case contents.IsWorkload(ref), ref.Kind == "PodTemplate":
		return workloads
	}
	return otherObjects
}

// survey says what is to become of an object, before anything is written. The Outcome is "" if there is nothing to say.
func (o *object) survey(now kube.Fetched) model.Reverted {
	report := func(outcome model.RevertOutcome, detail string) model.Reverted {
		return model.Reverted{ObjectRef: o.ref, Outcome: outcome, Detail: detail}
	}
	changed := o.effect == model.Changed
	// Other releases may share an object such as a Namespace, and apply it too.
	tellsOfNewerRelease := changed || o.effect != "" && stageOf(o.ref) != otherObjects
	switch {
	case contents.HoldsData(o.ref) && (changed || o.unread != nil):
		return report(model.RevertLeft, "going back could destroy data")
	case o.is(model.KindJob) && changed:
		return report(model.RevertLeft, "a Job cannot be taken back")
	case o.effect == model.Created && o.apply.Before != nil && !o.is(model.KindJob):
		return report(model.RevertFailed, "the command deleted it and made it anew")
	case o.unread != nil:
		return report(model.RevertFailed, "the gate has no copy of it: "+describe(o.unread))
	case tellsOfNewerRelease && o.isOvertaken(now.Body):
		return report(model.RevertOvertaken, errOvertaken.Error())
	case !changed:
		return model.Reverted{}
	case now.Err != nil:
		return report(model.RevertFailed, describe(now.Err))
	}
	return report(model.RevertNotTried, "")
}

func (o *object) isOvertaken(now map[string]any) bool {
	isSameObject := uidOf(now) == uidOf(o.apply.After)
	return o.overtakenAtOnce() || isSameObject && o.apply.Overtaken(now)
}

// revert puts one object back. now is how it was last read.
func (t *Tool) revert(ctx context.Context, o *object, now map[string]any) model.Reverted {
	client, report := t.host.Client, model.Reverted{ObjectRef: o.ref, Outcome: model.RevertDone}
	tried := false
	try := func() (err error) {
		if tried {
			if now, err = client.Get(ctx, o.ref); err != nil {
				return err
			}
		}
		if uidOf(now) != uidOf(o.apply.After) {
			return backoff.Permanent(errors.New("it has been deleted or replaced since"))
		}
		reversal := o.apply.Reverse(now)
		// The gate's own write is made in kubectl's name too, and may have landed although its answer was lost.
		isAsIntended := !reversal.Needed() && slices.Equal(reversal.ChangedSince, report.ChangedSince)
		if !isAsIntended && o.apply.Overtaken(now) {
			return backoff.Permanent(errOvertaken)
		}
		tried, report.ChangedSince, report.Kept = true, reversal.ChangedSince, reversal.Kept
		if reversal.Needed() {
			if now, err = t.write(ctx, o, now, reversal); err != nil {
				return permanentIfRefused(err)
			}
		}
		if err := client.SetOwners(ctx, o.ref, now, o.apply.Owners(now, undoManager)); err != nil {
			return permanentIfRefused(fmt.Errorf("its fields are back, but not their owners: %w", err))
		}
		return t.lookForConfig(ctx, o, now, &report)
	}
	delays := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxElapsedTime(writeTime))
	err := backoff.Retry(try, delays)
	switch {
	case errors.Is(err, errOvertaken):
		return model.Reverted{ObjectRef: o.ref, Outcome: model.RevertOvertaken, Detail: err.Error()}
	case err != nil:
		report.Outcome, report.Detail = model.RevertFailed, describe(err)
	}
	return report
}

// write restores the fields in kubectl's own name, so that a gate which is killed before it has
// restored their owners too leaves nothing that the next apply would conflict with.
func (t *Tool) write(ctx context.Context, o *object, now map[string]any, reversal fields.Reversal) (map[string]any, error) {
	client := t.host.Client
	manager, serverSide := o.apply.Writer()
	if !serverSide {
		return client.Replace(ctx, o.ref, manager, now, reversal.Object)
	}
	// An apply cannot remove a field that its manager does not own, such as a default. A dry run shows whether one is in the way.
	manifest := o.apply.ManifestFor(reversal)
	trial, err := client.Apply(ctx, o.ref, manager, manifest, true)
	if err == nil && reflect.DeepEqual(fields.Content(trial), fields.Content(reversal.Object)) {
		written, err := client.Apply(ctx, o.ref, manager, manifest, false)
		if !errors.Is(err, kube.ErrChanged) {
			return written, err
		}
	}
	return client.Replace(ctx, o.ref, undoManager, now, reversal.Object)
}

func (t *Tool) lookForConfig(ctx context.Context, o *object, restored map[string]any, report *model.Reverted) (err error) {
	if stageOf(o.ref) == workloads {
		report.Needs, err = t.host.Client.LookForConfig(ctx, o.ref, restored)
	}
	return err
}

func permanentIfRefused(err error) error {
	if kube.IsFinal(err) {
		return backoff.Permanent(err)
	}
	return err
}

func describe(err error) string { return sanitize.Clip(strings.TrimSpace(err.Error()), 1024) }
