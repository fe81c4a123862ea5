package tool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/contents"
	"github.com/OWNER/rollout-gate/gate/internal/manifest"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

const (
	// Helm's output is held back until the new revision has been read, so the gate looks for that often at first.
	quickPoll, quickPollsFor = 400 * time.Millisecond, 30 * time.Second
	slowPoll                 = 2 * time.Second
	// mostOutput bounds the output that is kept, to be searched for the revision and for Helm's error.
	mostOutput = 8 << 20
)

// Deploy implements deployer.Tool. The judging half chooses the workloads, once it knows which revision is the command's.
func (t *Tool) Deploy(ctx context.Context, command shell.Command) (shell.Exit, *manifest.Set, error) {
	output := &heldOutput{say: command.Say}
	command.Say = output.add
	polling, stopPolling := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { t.poll(polling, output) })
	warned := false
	background.Go(func() { warned = t.awaitsInVain(polling) })
	background.Go(func() { t.catchHooks(polling) })
	exit := t.host.Run(ctx, command)
	stopPolling()
	background.Wait()

	secretsKnown := true
	readings := make([]model.HelmReading, len(t.releases))
	for i, r := range t.releases {
		readings[i] = r.patiently(ctx, func() (model.HelmReading, error) { return r.readAfterCommand(ctx, output.text()) })
		secretsKnown = secretsKnown && readings[i].Error == ""
	}
	// Helm prints a release's manifest and notes only when it has succeeded.
	if secretsKnown || exit.Failure != "" {
		output.release(output.held())
	} else {
		t.host.Note("the rest of the command's output is not shown, since the secrets to mask in it could not be read")
	}
	if !warned && exit.Failure != "" && t.command.waitsForStatus() { // Helm gave up before it had answered
		t.warnOfWait(ctx)
	}
	for i, r := range t.releases {
		r.tell(readings[i])
	}
	return exit, nil, nil
}

func (r *release) readAfterCommand(ctx context.Context, output string) (model.HelmReading, error) {
	reading, err := r.readWithLatest(ctx)
	if err != nil {
		return reading, err
	}
	// If Helm has gone back by itself, or another release has followed, the command's revision is not the latest.
	for _, earlier := range reading.History.After(r.first.History.Latest().Number).Before(reading.History.Latest().Number) {
		if err := r.addContents(ctx, &reading, earlier.Number); err != nil {
			return reading, err
		}
	}
	reading.Output = describeOutput(output, r.ref.Name, reading.History)
	return reading, nil
}

// poll looks for new revisions while the command runs, and lets its output go once that is safe.
func (t *Tool) poll(ctx context.Context, output *heldOutput) {
	for began := time.Now(); ; {
		pause := slowPoll
		if time.Since(began) < quickPollsFor {
			pause = quickPoll
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		// Helm stores a revision before it prints anything of it. So the secrets in a line are known after any later reading.
		lines, allRead := output.held(), true
		for _, r := range t.releases {
			if lines > 0 || !r.hasNewRevision() {
				allRead = r.pollOnce(ctx) && allRead
			}
		}
		if allRead {
			output.release(lines)
		}
	}
}

func (r *release) hasNewRevision() bool {
	latest := r.lastHistory().Latest().Number
	return latest > r.first.History.Latest().Number && r.known(latest) != nil
}

// pollOnce reports whether Helm answered.
func (r *release) pollOnce(ctx context.Context) bool {
	reading, err := r.read(ctx)
	if err == nil && len(reading.Contents) > 0 {
		r.watch(ctx, &reading)
		r.tell(reading)
	}
	return err == nil
}

// catchHooks has each new hook Job watched at once. Helm may delete a failed one within two seconds, before it
// has answered what the revision holds. A hook does not say whose it is, so the judging half sorts that out later.
func (t *Tool) catchHooks(ctx context.Context) {
	r, seen := t.releases[0], map[string]bool{}
	// If this watch fails, the polls find the same hooks a little later.
	_ = t.host.Client.WatchAnnotated(ctx, access.Jobs, "helm.sh/hook", func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		job := manifest.Workload{Ref: model.Ref{Kind: model.KindJob, Namespace: r.ref.Namespace, Name: name}, Hook: true}
		r.tell(model.HelmReading{History: r.lastHistory(), Watched: t.host.WatchAll(manifest.Set{Workloads: []manifest.Workload{job}})})
	})
}

// awaitsInVain calls warnOfWait as soon as the new revision has been read, and reports whether that warned.
func (t *Tool) awaitsInVain(ctx context.Context) bool {
	if !t.command.waitsForStatus() {
		return false
	}
	for !t.releaseNamed(t.command.release).hasNewRevision() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(quickPoll):
		}
	}
	return t.warnOfWait(ctx)
}

// warnOfWait warns if Helm 4 waits for a Rollout, whose status it does not understand. It reports whether it did.
func (t *Tool) warnOfWait(ctx context.Context) bool {
	r := t.releaseNamed(t.command.release)
	stored := r.known(r.lastHistory().Latest().Number)
	hasRollout := stored != nil && slices.ContainsFunc(stored.manifest.Objects, func(o contents.Object) bool {
		return contents.IsWorkload(o.ObjectRef) && o.Kind == string(model.KindRollout)
	})
	if !hasRollout || !r.hasNewRevision() || !r.helm.isVersion4(ctx) {
		return false
	}
	t.host.Warn(result.Warning{Reason: result.HelmWaitsInVain, Message: "Helm 4 does not understand a Rollout's status, so its own " +
		"wait is likely to time out and fail the upgrade; leave out --wait and --rollback-on-failure, whose work the gate does"})
	return true
}

// heldOutput keeps the command's lines back until the secrets in them can be masked.
type heldOutput struct {
	say func(string)

	mu      sync.Mutex
	waiting []string
	all     strings.Builder
}

func (o *heldOutput) add(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = append(o.waiting, line)
	if o.all.Len() > mostOutput {
		kept := o.all.String()[mostOutput/2:]
		o.all.Reset()
		o.all.WriteString(kept)
	}
	fmt.Fprintln(&o.all, line)
}

func (o *heldOutput) held() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.waiting)
}

// release passes on that many of the oldest lines.
func (o *heldOutput) release(count int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range o.waiting[:count] {
		o.say(line)
	}
	o.waiting = slices.Delete(o.waiting, 0, count)
}

func (o *heldOutput) text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.all.String()
}
