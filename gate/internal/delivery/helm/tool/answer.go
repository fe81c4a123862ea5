package tool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// answer tells the loop one reading. to is the revision that a rollback would go back to.
func (r *release) answer(ctx context.Context, query model.HelmQuery, to int) {
	reading := r.patiently(ctx, func() (model.HelmReading, error) { return r.readFor(ctx, query, to) })
	if query.Expect > 0 && reading.Error == "" {
		if err := r.expect(ctx, query, &reading); err != nil {
			r.host.Fault(err)
			return
		}
	}
	reading.Asked = true
	r.tell(reading)
}

// readFor asks Helm all that the query needs. Only a plain query needs a fresh history: the others follow one at once.
func (r *release) readFor(ctx context.Context, query model.HelmQuery, to int) (reading model.HelmReading, err error) {
	reading.History = r.lastHistory()
	switch {
	case len(query.Serving) > 0:
		reading.Serving, err = r.serving(ctx, r.first.History, query.Serving)
	case query.Undo > 0:
		needed := slices.DeleteFunc(slices.Clone(reading.History), func(each model.HelmRevision) bool {
			return !slices.Contains([]int{query.Expect, query.Since, query.Undo, to}, each.Number)
		})
		if err = r.readAll(ctx, needed); err == nil {
			reading.Rollback = r.planRollback(ctx, reading.History, query.Undo, to)
		}
	default:
		if reading, err = r.read(ctx); err == nil {
			r.watch(ctx, &reading)
		}
	}
	return reading, err
}

// expect has a revision's workloads watched, and compared with its manifest from now on.
func (r *release) expect(ctx context.Context, query model.HelmQuery, reading *model.HelmReading) error {
	r.expecting.Store(true)
	stored, record := r.known(query.Expect), reading.History.Find(query.Expect)
	if stored == nil {
		return result.Problemf(result.HelmUnreadable, "Helm no longer keeps revision %d of the release %s", query.Expect, r.ref.Name)
	}
	wasApplied := record.FailedAt != model.FailedBeforeApply
	// A rollback's record has the hooks of the revision that it brings back, as that revision ran them.
	set, err := stored.objects(wasApplied, func(h hook) bool { return h.ran() && !record.IsRollback() }).Workloads(r.kinds())
	if err != nil {
		return result.Problemf(result.BadManifest, "%v", err)
	}
	if r.onlyAborts() {
		set.LeftOut = nil
	}
	for i := range set.Workloads {
		set.Workloads[i].InstallOnly = false // Helm's record says which hooks ran, so their age need not
	}
	follow := r.host.Follow
	if record.Applied() {
		follow = r.host.Choose
	}
	reading.Expected, reading.Contents = query.Expect, []model.HelmContents{r.describe(stored)}
	if reading.Targets, err = follow(ctx, set); err != nil || !wasApplied {
		return err
	}
	var earlier *contents.Contents
	if since := r.known(query.Since); since != nil {
		earlier = since.manifest
	} else if query.Expect == 1 {
		earlier = &contents.Contents{}
	}
	r.host.Tell(model.Change{Op: model.OpContents, Contents: contents.Compare(earlier, stored.manifest)})
	return nil
}

// serving fills in the revisions that gave each of the workloads the template that it serves.
func (r *release) serving(ctx context.Context, history model.HelmHistory, asked []model.ServingTemplate) ([]model.ServingTemplate, error) {
	const mostCompared = 20
	history = history[max(len(history)-mostCompared, 0):]
	if err := r.readAll(ctx, history); err != nil {
		return nil, err
	}
	sets := map[int]manifest.Set{}
	for _, each := range history {
		if set, err := r.known(each.Number).manifest.Workloads(kind.Names()); err == nil {
			sets[each.Number] = set
		}
	}
	answers := slices.Clone(asked)
	for i, serving := range asked {
		templates := map[int]expect.TemplateJSON{}
		for _, number := range slices.Sorted(maps.Keys(sets)) {
			if template := templateOf(serving.Workload, sets[number]); template != nil {
				templates[number] = template
			} else if serving.Holder == "" {
				answers[i].Revisions = append(answers[i].Revisions, number)
			}
		}
		if serving.Holder == "" {
			continue
		}
		// If the holder has been pruned meanwhile, no revision fits, and the gate refuses to guess.
		if live, err := r.host.Client.RevisionTemplate(ctx, serving.Workload, serving.Holder); err == nil {
			answers[i].Revisions = makersOf(live, templates)
		}
	}
	return answers, nil
}

// planRollback returns nil if Helm no longer keeps one of the two revisions.
func (r *release) planRollback(ctx context.Context, history model.HelmHistory, from, to int) *model.HelmRollback {
	if history.Find(from).Number == 0 || history.Find(to).Number == 0 {
		return nil
	}
	plan := compareForRollback(r.known(from).manifest, r.known(to).manifest)
	plan.Line = r.helm.rollbackLine(r.ref.Name, to, r.conflictFlags(ctx, from, to)...)
	return plan
}

// conflictFlags lets a server-side rollback take back the fields that the Argo Rollouts controller has come to own.
// The upgrade's own flag would do that, but a later job does not know the upgrade's flags.
func (r *release) conflictFlags(ctx context.Context, from, to int) []string {
	options, target := r.host.Options.Judge, r.known(to)
	mayRollBack := options.Command == judge.Rollback || options.OnFailure == judge.FailureRollback
	userHasChosen := slices.ContainsFunc(r.helm.rollbackFlags, func(flag string) bool {
		return strings.HasPrefix(flag, "--force-conflicts") || strings.HasPrefix(flag, "--server-side")
	})
	isRollout := func(o contents.Object) bool { return o.Group() == "argoproj.io" && o.Kind == string(model.KindRollout) }
	if !mayRollBack || userHasChosen || target == nil || !slices.ContainsFunc(target.manifest.Objects, isRollout) {
		return nil
	}
	// Helm refuses the flag for a client-side rollback.
	if !r.helm.appliedOnServer(ctx, r.ref.Name, from) || !r.helm.appliedOnServer(ctx, r.ref.Name, to) {
		return nil
	}
	return []string{"--force-conflicts"}
}

// rollBack runs helm rollback, and tells the history that it leaves. That command has no precondition, so the
// gate first looks whether the latest revision is still the one that was judged.
func (r *release) rollBack(ctx context.Context, latest, to int) shell.Exit {
	args := r.helm.rollbackArgs(r.ref.Name, to, r.conflictFlags(ctx, latest, to)...)
	read := func() (model.HelmReading, error) { return r.read(ctx) }
	before := r.patiently(ctx, read)
	if before.Error != "" || before.History.Latest().Number != latest {
		r.tell(before)
		return shell.Exit{NotStarted: true, Failure: fmt.Sprintf("was not run, since revision %d is not known to be the latest", latest)}
	}
	exit := r.host.Run(ctx, shell.Command{Args: args, Env: r.helm.env})
	after := r.patiently(ctx, read)
	if exit.Failure == "" {
		set := r.known(to).toWatch(kind.Names(), func(hook) bool { return false })
		set.Workloads = slices.DeleteFunc(set.Workloads, func(w manifest.Workload) bool { return kind.Must(w.Kind).RunsOnce })
		after.Watched = r.host.WatchAll(set)
	}
	r.tell(after)
	return exit
}
