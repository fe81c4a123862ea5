package argocd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// waitForWorkloadVerdict is how long a workload may take to give its own verdict once its
// app has failed. A sync fails when its canary is aborted, and the canary knows why.
const waitForWorkloadVerdict = 5 * time.Second

// Options is what the user asked of the apps.
type Options struct {
	judge.Options
	// EndsAtPause is set if the run is not to wait for a person.
	EndsAtPause bool
	// Soaks is set if every workload is to be soaked, whatever release it belongs to.
	Soaks bool
	// NamesImage is set if --image says which update is meant.
	NamesImage bool
}

// Apps is the delivery of a release by Argo CD. A workload is not judged
// before its app has applied it, and the run does not pass unless each app does.
type Apps struct {
	delivery.None
	release  delivery.Release
	options  Options
	apps     []*followedApp
	progress map[model.Ref]delivery.Progress
	// touched is set once the commit has been seen to change some app, or its spec.
	touched bool
}

type followedApp struct {
	target model.Target
	judge  *Judge
	wake   time.Duration
	done   bool
	// cutAt is when the workloads are stopped, once the app has ended badly.
	cutAt time.Duration
	// handedOverAt is when its parent applied the commit to it. Its own --sync-timeout counts from then.
	handedOverAt  time.Duration
	awaitedParent bool
}

// NewApps returns the delivery by those apps.
func NewApps(release delivery.Release, apps []model.Target, options Options) *Apps {
	d := &Apps{release: release, options: options, progress: map[model.Ref]delivery.Progress{}}
	for _, target := range apps {
		d.add(target)
	}
	return d
}

func (d *Apps) add(target model.Target) *followedApp {
	a := &followedApp{target: target, judge: New(target, d.options.Options), wake: judge.Never, cutAt: judge.Never}
	d.apps = append(d.apps, a)
	return a
}

func (a *followedApp) endedBadly() bool {
	v := a.judge.Verdict()
	return v != nil && !v.Reason.Succeeds()
}

func (d *Apps) workloadsOf(a *followedApp) []delivery.Member {
	var own []delivery.Member
	for _, m := range d.release.Members() {
		if m.Target().App == a.target.App {
			own = append(own, m)
		}
	}
	return own
}

// Progress implements delivery.Delivery.
func (d *Apps) Progress(target model.Target) delivery.Progress {
	p, known := d.progress[target.Ref]
	if known {
		return p
	}
	p.Promised = true
	for _, a := range d.apps {
		if a.target.App == target.App {
			p.Awaited = a.judge.Awaited(target.Ref)
		}
	}
	d.progress[target.Ref] = p
	return p
}

// Review lets the apps look, after their workloads have, and lets go any workload that has been applied.
func (d *Apps) Review(change model.Change) {
	if change.App != nil && !isUntouched(change.App, change.Owners) {
		d.touched = true
	}
	for _, a := range d.apps {
		workloads := d.workloadsOf(a)
		if !a.done {
			d.look(a, change, d.survey(workloads))
		}
		if a.endedBadly() {
			d.cutShort(a, workloads)
		}
		for _, m := range workloads {
			d.updateProgress(a, m)
		}
	}
}

func isUntouched(app *model.App, owners []model.AppOwner) bool {
	return app.Untouched && !slices.ContainsFunc(owners, func(o model.AppOwner) bool { return o.Parent != nil })
}

func (d *Apps) look(a *followedApp, change model.Change, workloads Workloads) {
	at := d.release.Moment()
	in := Input{
		Now: at.Now, Blind: at.Blind, Workloads: workloads,
		EndsAtPause: d.options.EndsAtPause, NamesImage: d.options.NamesImage, RunUntouched: !d.touched,
	}
	if change.Target == a.target.Ref {
		in.Change = change
	}
	if in.Change.App != nil {
		awaitsParent := slices.ContainsFunc(change.Owners, model.AppOwner.Pending)
		if a.awaitedParent && !awaitsParent {
			a.handedOverAt = at.Now
		}
		a.awaitedParent = awaitsParent
	}
	in.ExpectedBy = a.handedOverAt + d.release.ExpectedBy()
	d.note(a, a.judge.Observe(in))
}

func (d *Apps) updateProgress(a *followedApp, m delivery.Member) {
	if m.Done() {
		return
	}
	ref := m.Target().Ref
	p, awaited := d.Progress(m.Target()), a.judge.Awaited(ref)
	newlySynced := !p.Synced && !m.Pinned() && differsOnlyWhereIgnored(a, m)
	if awaited == p.Awaited && !newlySynced {
		return
	}
	p.Awaited, p.Synced = awaited, p.Synced || newlySynced
	if awaited == "" && !m.Pinned() && !d.options.Soaks && completedBefore(m.Subject(), a.judge.Committed()) {
		p.LeftAlone = "its update was complete before the commit was made" // so its checks were an earlier release's
	}
	d.progress[ref] = p
	d.release.Progressed(ref)
}

func completedBefore(s *judge.Subject, committed time.Time) bool {
	return s != nil && !s.CompletedAt.IsZero() && s.CompletedAt.Before(committed)
}

func (d *Apps) note(a *followedApp, decision judge.Decision) {
	a.wake, a.done = decision.Wake, decision.Done
	if a.done {
		outcome := a.judge.Result()
		decision.Lines = append(decision.Lines, result.Line{Text: fmt.Sprintf("%s: %s", outcome.Verdict, outcome.Message)})
	}
	d.release.Ask(delivery.Request{About: a.target.Ref, Decision: decision})
}

// survey tells an app how its workloads stand.
func (d *Apps) survey(workloads []delivery.Member) Workloads {
	w := Workloads{Unmet: d.release.AwaitsImage()}
	for _, m := range workloads {
		if !m.Pinned() && m.HasExpectation() {
			_, known := m.Snapshot().Template()
			w.Unmet = w.Unmet || !known || len(m.Unmet(d.Progress(m.Target()).Applied())) > 0
		}
		if !m.Done() {
			w.Busy = w.Busy || m.Pinned()
			continue
		}
		outcome := m.Result()
		if outcome.Verdict != result.Passed || outcome.Reason == result.TargetReached {
			w.Unfinished = m.Target().String()
		}
	}
	return w
}

// cutShort stops the workloads of an app that has ended badly.
func (d *Apps) cutShort(a *followedApp, workloads []delivery.Member) {
	now := d.release.Moment().Now
	a.cutAt = min(a.cutAt, now+waitForWorkloadVerdict)
	problem := result.Problem{Reason: a.judge.Verdict().Reason, Message: "not followed to its end, since its app ended first"}
	for _, m := range workloads {
		switch {
		case m.Decided():
		case !m.Pinned():
			d.release.AbandonQuietly(m.Target().Ref, problem)
		case now >= a.cutAt:
			d.release.Abandon(m.Target().Ref, problem)
		}
	}
}

// Stop implements delivery.Delivery.
func (d *Apps) Stop(ref model.Ref, problem result.Problem) {
	for _, a := range d.apps {
		meant := ref == model.Ref{} || ref == a.target.Ref
		if meant && !a.done {
			d.note(a, a.judge.Stop(d.release.Moment().Now, problem))
		}
	}
}

// Status implements delivery.Delivery.
func (d *Apps) Status() delivery.Status {
	status := delivery.Status{Done: true, Wake: judge.Never}
	for _, a := range d.apps {
		status.Done, status.Failed, status.Wake = status.Done && a.done, status.Failed || a.endedBadly(), min(status.Wake, a.wake)
		if a.cutAt > d.release.Moment().Now {
			status.Wake = min(status.Wake, a.cutAt)
		}
	}
	return status
}

// Undecided implements delivery.Delivery.
func (d *Apps) Undecided(unreadOnly bool) []model.Ref {
	var refs []model.Ref
	for _, a := range d.apps {
		if a.judge.Verdict() == nil && (!unreadOnly || !a.judge.Loaded()) {
			refs = append(refs, a.target.Ref)
		}
	}
	return refs
}

// Heartbeat implements delivery.Delivery.
func (d *Apps) Heartbeat() (model.Ref, result.Line, bool) {
	for _, a := range d.apps {
		if !a.done && !d.survey(d.workloadsOf(a)).Busy {
			return a.target.Ref, a.judge.Heartbeat(), true
		}
	}
	return model.Ref{}, result.Line{}, false
}

// Result orders the entries anew. Of equal verdicts the first decides the run, so causes go before their effects.
func (d *Apps) Result(ofWorkloads result.Run) result.Run {
	outcomes := map[model.Ref]result.Rollout{}
	for i, m := range d.release.Members() {
		outcomes[m.Target().Ref] = ofWorkloads.Rollouts[i]
	}
	var own, apps, cut []result.Rollout
	var synced []string
	for _, a := range d.apps {
		ofApp := a.judge.Result()
		ofApp.Cluster = a.target.AppName()
		apps, synced = append(apps, ofApp), append(synced, ofApp.Cluster+": "+ofApp.Message)
		for _, m := range d.workloadsOf(a) {
			outcome := outcomes[m.Target().Ref]
			outcome.Cluster, outcome.Scope = ofApp.Cluster, m.Target().Scope
			sharesEnd := a.endedBadly() && outcome.Reason == ofApp.Reason
			gaveUpWaiting := a.endedBadly() && outcome.Verdict == result.Timeout
			switch {
			case !m.Pinned() && (sharesEnd || gaveUpWaiting):
				// It was never applied, so there is nothing to say of it.
			case sharesEnd:
				outcome.CalledOff = true
				cut = append(cut, outcome)
			default:
				own = append(own, outcome)
			}
		}
	}
	run := result.Of(slices.Concat(own, apps, cut))
	lead := result.Lead(run.Rollouts)
	if lead.Verdict == result.Passed {
		run.Message = fmt.Sprintf("%s passed; %s", result.Count(len(own), "workload"), strings.Join(synced, "; "))
	} else if len(run.Rollouts) > 1 {
		run.Message = lead.ID() + ": " + lead.Message
	}
	return run
}
