package release

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/argocd"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// lastWord is how long a workload may take to give its own verdict once its app has
// failed. A sync fails when its canary is aborted, and the canary knows why.
const lastWord = 5 * time.Second

// WithApps is a Release together with the Argo CD apps that apply it, if there are
// any. A workload is not judged before its app has applied it, and the run does not
// pass unless each app does.
type WithApps struct {
	*Release
	apps []*appMember
}

type appMember struct {
	ref       model.Ref
	judge     *argocd.Judge
	workloads []*member
	wake      time.Duration
	done      bool
	// cutAt is when the workloads are stopped, once the app has ended badly.
	cutAt time.Duration
}

// NewWithApps is New for targets that may include apps.
func NewWithApps(targets []model.Target, options judge.Options) *WithApps {
	isApp := func(t model.Target) bool { return t.Kind == model.KindApplication }
	if slices.ContainsFunc(targets, isApp) {
		options.ThroughArgoCD, options.AwaitRollout = true, true
	}
	r := &WithApps{Release: New(slices.DeleteFunc(slices.Clone(targets), isApp), options)}
	for _, target := range targets {
		if !isApp(target) {
			continue
		}
		a := &appMember{ref: target.Ref, judge: argocd.New(target, options), wake: judge.Never, cutAt: judge.Never}
		for _, m := range r.members {
			if m.target.App == target.App {
				a.workloads, m.unapplied = append(a.workloads, m), a.judge.Awaited(m.ref)
			}
		}
		r.apps = append(r.apps, a)
	}
	return r
}

// Over reports whether every verdict is final.
func (r *WithApps) Over() bool {
	if slices.ContainsFunc(r.apps, func(a *appMember) bool { return !a.done }) {
		return false
	}
	return r.Release.Over() || r.open == 0 && slices.ContainsFunc(r.apps, (*appMember).endedBadly)
}

func (a *appMember) endedBadly() bool {
	v := a.judge.Verdict()
	return v != nil && !v.Reason.Succeeds()
}

// Observe takes in a change. The workloads look first, then the apps, and then any workload that an app has let go.
func (r *WithApps) Observe(at Moment, change model.Change) []Decision {
	decisions := r.Release.Observe(at, change)
	for _, a := range r.apps {
		if !a.done {
			in := argocd.Input{Now: at.Now, Blind: at.Blind, Workloads: r.survey(a)}
			if change.Target == a.ref {
				in.Change = change
			}
			decisions = append(decisions, a.note(a.judge.Observe(in)))
		}
		if a.endedBadly() {
			decisions = append(decisions, r.cutShort(a, at)...)
		}
		for _, m := range a.workloads {
			if unapplied := a.judge.Awaited(m.ref); unapplied != m.unapplied && !m.done {
				if m.unapplied, m.wake = unapplied, at.Now; unapplied == "" && !m.judge.Pinned() && m.predates(a.judge.Committed()) {
					m.trace.leftAlone = true
					m.restart()
				}
			}
		}
	}
	return decisions
}

// predates reports whether the member is a Rollout whose present update was complete
// before the commit was made. Its checks are then an earlier release's.
func (m *member) predates(committed time.Time) bool {
	r := m.snapshot.Rollout()
	template, known := m.snapshot.Template()
	if r == nil || !known || !r.Observed() || !r.Promoted() || m.options.Soak > 0 {
		return false
	}
	rs, completed := m.snapshot.ReplicaSet(r.Status.Hash), r.Completed()
	return rs != nil && rs.Holds(template, r) && completed.True && completed.Changed.Before(committed)
}

func (a *appMember) note(d judge.Decision) Decision {
	if a.wake, a.done = d.Wake, d.Done; d.Done {
		outcome := a.judge.Result()
		d.Lines = append(d.Lines, result.Line{Text: fmt.Sprintf("%s: %s", outcome.Verdict, outcome.Message)})
	}
	return Decision{About: a.ref, Decision: d}
}

// survey tells an app how its workloads stand.
func (r *WithApps) survey(a *appMember) argocd.Workloads {
	w := argocd.Workloads{Unmet: r.images.awaited()}
	for _, m := range a.workloads {
		if _, known := m.snapshot.Template(); !m.judge.Pinned() && m.options.Expect.Any() {
			w.Unmet = w.Unmet || !known || len(m.options.Expect.Unmet(&m.snapshot)) > 0
		}
		if !m.done {
			w.Busy = w.Busy || m.judge.Pinned()
		} else if outcome := m.judge.Result(); outcome.Verdict != result.Passed || outcome.Reason == result.TargetReached {
			w.Unfinished = m.ref.String()
		}
	}
	return w
}

// cutShort stops the workloads of an app that has ended badly.
func (r *WithApps) cutShort(a *appMember, at Moment) (decisions []Decision) {
	a.cutAt = min(a.cutAt, at.Now+lastWord)
	for _, m := range a.workloads {
		if m.done || m.judge.Reason() != "" || m.judge.Pinned() && at.Now < a.cutAt {
			continue
		}
		stopped, _ := r.Release.Stop(at, m.ref, result.Problem{Reason: a.judge.Verdict().Reason, Message: "not followed to its end, since its app ended first"})
		if m.judge.Pinned() {
			decisions = append(decisions, stopped...)
		}
	}
	return decisions
}

// Stop ends one workload's or one app's part of the run. The zero ref ends all of them.
func (r *WithApps) Stop(at Moment, ref model.Ref, problem result.Problem) (decisions []Decision, all bool) {
	if ref.Kind != model.KindApplication {
		decisions, all = r.Release.Stop(at, ref, problem)
	}
	for _, a := range r.apps {
		if !a.done && (all || a.ref == ref) {
			decisions = append(decisions, a.note(a.judge.Stop(at.Now, problem)))
		}
	}
	return decisions, all
}

// Undecided lists the workloads and apps that have no verdict. With unreadOnly it leaves out those that have been read.
func (r *WithApps) Undecided(unreadOnly bool) []model.Ref {
	refs := r.Release.Undecided(unreadOnly)
	for _, a := range r.apps {
		if a.judge.Verdict() == nil && (!unreadOnly || !a.judge.Loaded()) {
			refs = append(refs, a.ref)
		}
	}
	return refs
}

// Wake returns when to call Observe again if nothing changes.
func (r *WithApps) Wake() time.Duration {
	wake := r.Release.Wake()
	for _, a := range r.apps {
		if wake = min(wake, a.wake); a.cutAt > r.at.Now {
			wake = min(wake, a.cutAt)
		}
	}
	return wake
}

// Heartbeat describes the present state, for a log that has been quiet.
func (r *WithApps) Heartbeat(now time.Duration) (about model.Ref, line result.Line) {
	for _, a := range r.apps {
		if !a.done && !r.survey(a).Busy {
			return a.ref, a.judge.Heartbeat()
		}
	}
	return r.Release.Heartbeat(now)
}

// Result returns the outcome of the run. stopped is why all of it was ended from outside, or nil.
func (r *WithApps) Result(stopped *result.Problem) result.Run {
	ofWorkloads := r.Release.Result(stopped)
	if len(r.apps) == 0 {
		return ofWorkloads
	}
	// Of equal verdicts the first decides the run, so causes go before their effects.
	var own, apps, cut []result.Rollout
	var synced []string
	for _, a := range r.apps {
		ofApp := a.judge.Result()
		ofApp.Cluster = a.ref.AppName()
		apps, synced = append(apps, ofApp), append(synced, ofApp.Cluster+": "+ofApp.Message)
		for _, m := range a.workloads {
			outcome := m.judge.Result()
			outcome.Cluster, outcome.Scope = ofApp.Cluster, m.ref.Scope
			switch sharesEnd := a.endedBadly() && outcome.Reason == ofApp.Reason; {
			case !m.judge.Pinned() && (sharesEnd || a.endedBadly() && outcome.Verdict == result.Timeout):
				// It was never applied, so there is nothing to say of it.
			case sharesEnd:
				cut = append(cut, outcome)
			default:
				own = append(own, outcome)
			}
		}
	}
	run := result.Of(slices.Concat(own, apps, cut))
	if lead := result.Lead(run.Rollouts); lead.Verdict == result.Passed {
		run.Message = fmt.Sprintf("%s passed; %s", result.Count(len(own), "workload"), strings.Join(synced, "; "))
	} else if len(run.Rollouts) > 1 {
		run.Message = lead.ID() + ": " + lead.Message
	}
	if len(r.images.unplaced) > 0 && !slices.ContainsFunc(r.apps, (*appMember).endedBadly) {
		run = run.Unless(result.UpdateNotSynced, r.images.complaint())
	}
	return run
}
