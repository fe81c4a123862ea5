package tool

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sync/errgroup"

	"github.com/OWNER/rollout-gate/gate/internal/deployer"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	// longestDescription bounds what is kept of a revision's description, which may quote a whole patch.
	longestDescription = 1024
	// mostAtOnce bounds the Helm processes that read earlier revisions.
	mostAtOnce = 4
)

// release reads one Helm release.
type release struct {
	ref  model.Ref
	helm *client
	host *deployer.Host
	// first is the reading from before anything was run.
	first model.HelmReading
	// expecting is set once the workloads are compared with a revision's manifest.
	expecting atomic.Bool

	mu sync.Mutex
	// history is the last that was read, and revisions are those whose contents have been.
	history   model.HelmHistory
	revisions map[int]*revision
}

func newRelease(ref model.Ref, helm *client, host *deployer.Host) *release {
	host.Secrets.Keep(ref.Namespace, ref.Name)
	return &release{ref: ref, helm: helm, host: host, revisions: map[int]*revision{}}
}

func (r *release) prepare(ctx context.Context) error {
	first, err := r.readWithLatest(ctx)
	// After a failed upgrade, the cluster has objects of two revisions. After a rollback, a flag may mean the revision before it.
	meant := []int{first.History.Deployed().Number}
	if r.host.Options.Judge.Command == judge.Rollback {
		meant = append(meant, first.History.BeforeRollbacks().Number)
	}
	for _, number := range meant {
		if err == nil && number > 0 && r.known(number) == nil {
			err = r.addContents(ctx, &first, number)
		}
	}
	if err != nil {
		return result.Problemf(result.HelmUnreadable, "helm cannot read the release %s: %v", r.ref.Name, err)
	}
	r.first = first
	return nil
}

// addContents reads a revision, and describes it in the reading.
func (r *release) addContents(ctx context.Context, reading *model.HelmReading, number int) error {
	stored, err := r.readRevision(ctx, number)
	if err == nil {
		reading.Contents = append(reading.Contents, r.describe(stored))
	}
	return err
}

// presentWorkloads returns the workloads that the release has at the start, and the hooks that its next upgrade is likely to run.
func (r *release) presentWorkloads() []manifest.Workload {
	history := r.first.History
	var present []manifest.Workload
	for _, number := range []int{history.Latest().Number, history.Deployed().Number} {
		mayRun := func(h hook) bool {
			return h.runsAt("upgrade") || number == history.Latest().Number && h.ran() && !history.Latest().Applied()
		}
		for _, w := range r.known(number).toWatch(r.kinds(), mayRun).Workloads {
			if !slices.ContainsFunc(present, func(known manifest.Workload) bool { return known.Ref == w.Ref }) {
				present = append(present, w)
			}
		}
	}
	return present
}

// kinds returns the kinds of workload that the run follows.
func (r *release) kinds() []model.Kind {
	if r.onlyAborts() {
		return slices.DeleteFunc(kind.Names(), func(k model.Kind) bool { return !kind.Must(k).CanAbort() })
	}
	return r.host.Options.GatedKinds()
}

// onlyAborts reports whether the command makes or clears an abort, which most kinds do not have.
func (r *release) onlyAborts() bool {
	command := r.host.Options.Judge.Command
	return command == judge.Abort || command == judge.Retry
}

// watch has a revision's workloads watched, with the hooks that it may run, and names them in the reading.
func (r *release) watch(ctx context.Context, reading *model.HelmReading) {
	latest := reading.History.Latest()
	if len(reading.Contents) == 0 || latest.IsRollback() || r.expecting.Load() {
		return
	}
	action := "upgrade"
	if latest.Status == "pending-install" {
		action = "install"
	}
	// An error comes again when the revision is judged.
	reading.Watched, _ = r.host.Follow(ctx, r.known(latest.Number).toWatch(r.kinds(), func(h hook) bool { return h.runsAt(action) }))
}

// read takes the history, and the contents of the latest revision if those are new or may have changed.
func (r *release) read(ctx context.Context) (model.HelmReading, error) {
	before := r.lastHistory().Latest()
	history, err := r.readHistory(ctx)
	if err != nil {
		return model.HelmReading{}, err
	}
	reading, latest := model.HelmReading{History: history}, history.Latest()
	unchanged := latest.Number == before.Number && latest.Status == before.Status && r.known(latest.Number) != nil
	if latest.Number == 0 || unchanged {
		return reading, nil
	}
	return reading, r.addContents(ctx, &reading, latest.Number)
}

// readWithLatest is read for when the latest revision is likely to be new. It asks both questions at once.
func (r *release) readWithLatest(ctx context.Context) (model.HelmReading, error) {
	var stored *revision
	var both sync.WaitGroup
	both.Go(func() { stored, _ = r.readRevision(ctx, 0) }) // an error comes again below
	history, err := r.readHistory(ctx)
	both.Wait()
	latest := history.Latest().Number
	if err != nil || latest == 0 {
		return model.HelmReading{}, err
	}
	if stored == nil || stored.number != latest {
		if stored, err = r.readRevision(ctx, latest); err != nil {
			return model.HelmReading{}, err
		}
	}
	return model.HelmReading{History: history, Contents: []model.HelmContents{r.describe(stored)}}, nil
}

func (r *release) readHistory(ctx context.Context) (model.HelmHistory, error) {
	history, err := r.helm.history(ctx, r.ref.Name)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = history
	return history, nil
}

// readRevision asks Helm, and has the revision's secrets masked from then on.
func (r *release) readRevision(ctx context.Context, number int) (*revision, error) {
	stored, err := r.helm.revision(ctx, r.ref, number)
	if err != nil {
		return nil, err
	}
	stored.manifest.Mask(r.host.Secrets)
	stored.objects(false, func(hook) bool { return true }).Mask(r.host.Secrets)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revisions[stored.number] = stored
	return stored, nil
}

// revision asks Helm only for a revision that has not been read.
func (r *release) revision(ctx context.Context, number int) (*revision, error) {
	if stored := r.known(number); stored != nil {
		return stored, nil
	}
	return r.readRevision(ctx, number)
}

func (r *release) readAll(ctx context.Context, history model.HelmHistory) error {
	var all errgroup.Group
	all.SetLimit(mostAtOnce)
	for _, each := range history {
		all.Go(func() error {
			_, err := r.revision(ctx, each.Number)
			return err
		})
	}
	return all.Wait()
}

func (r *release) known(number int) *revision {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.revisions[number]
}

func (r *release) lastHistory() model.HelmHistory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history
}

// patiently tries a reading again through an outage. A reading that fails for good carries its error.
func (r *release) patiently(ctx context.Context, read func() (model.HelmReading, error)) model.HelmReading {
	pace := backoff.NewExponentialBackOff(backoff.WithMaxInterval(slowPoll), backoff.WithMaxElapsedTime(max(r.host.Options.MaxOutage, 1)))
	reading, err := backoff.RetryWithData(func() (model.HelmReading, error) {
		reading, err := read()
		if err != nil && !mayPass(err) {
			err = backoff.Permanent(err)
		}
		return reading, err
	}, backoff.WithContext(pace, ctx))
	if err != nil {
		return model.HelmReading{Error: sanitize.Clip(err.Error(), longestDescription)}
	}
	return reading
}

// mayPass reports whether an error is one of Helm's connection, and so worth another try.
func mayPass(err error) bool {
	failed, fromHelm := errors.AsType[*helmError](err)
	return fromHelm && !strings.Contains(failed.cause, "forbidden")
}

func (r *release) tell(reading model.HelmReading) {
	reading.History = slices.Clone(reading.History)
	for i, each := range reading.History {
		reading.History[i].Description = ""
		if r.known(each.Number) != nil { // a description may quote a Secret, whose values are masked only once the revision has been read
			reading.History[i].Description = sanitize.Clip(each.Description, longestDescription)
		}
	}
	r.host.Tell(model.Change{Op: model.OpHelm, Target: r.ref, Helm: &reading})
}
