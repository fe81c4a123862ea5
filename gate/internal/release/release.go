// Package release judges the workloads of one run together. It gives each a
// judge and a snapshot, and makes the decisions that span them: which expected
// image is whose, and what the run's verdict is. Like a judge, it does no I/O.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Moment is the time since the run began, and whether the cluster is out of reach.
type Moment struct {
	Now   time.Duration
	Blind bool
}

// Decision is what the loop must do for one workload. About is zero for lines about the whole run.
type Decision struct {
	About model.Ref
	judge.Decision
}

// Release is the judging side of a run.
type Release struct {
	options judge.Options
	members []*member
	byRef   map[model.Ref]*member
	// open counts the members that are not done.
	open    int
	images  images
	company judge.Company
	at      Moment
	unsent  []Decision
}

// New returns a Release that has seen nothing. Each target must be of a known kind.
func New(targets []model.Target, options judge.Options) *Release {
	r := &Release{options: options, byRef: map[model.Ref]*member{}, open: len(targets)}
	for _, target := range targets {
		m := &member{ref: target.Ref, target: target, kind: kind.Must(target.Kind), options: options, wake: judge.Never}
		m.options.Expect.Manifest, m.options.Expect.Revision = target.Manifest, cmp.Or(target.Revision, options.Expect.Revision)
		m.options.AwaitRollout = m.options.AwaitRollout || m.options.Expect.Any()
		if len(targets) > 1 {
			m.options.Expect.Images = nil
		}
		m.restart()
		r.members, r.byRef[m.ref] = append(r.members, m), m
	}
	if len(targets) > 1 {
		r.images = newImages(options.Expect.Images, r.noun())
	}
	r.updateCompany()
	return r
}

// Over reports whether every verdict is final.
func (r *Release) Over() bool { return r.open == 0 && !r.images.awaited() }

// Ignores reports whether changes to that workload can no longer matter.
func (r *Release) Ignores(ref model.Ref) bool {
	m := r.byRef[ref]
	return m != nil && m.done && !r.mayGainImage(m)
}

// Observe takes in a change, and lets each judge look that has a reason to.
func (r *Release) Observe(at Moment, change model.Change) []Decision {
	r.at = at
	switch m := r.byRef[change.Target]; {
	case change.Op == model.OpBlind || change.Op == model.OpSight:
		for _, m := range r.members {
			r.observe(m, change)
		}
	case m != nil && change.Op != model.OpAsk:
		m.snapshot.Apply(change, at.Now)
		r.placeImages(m)
		r.observe(m, change)
	}
	r.endImageWait()
	for _, m := range r.members {
		if !m.done && m.wake <= at.Now {
			r.observe(m, model.Change{})
		}
	}
	r.releaseAbsent()
	return r.take()
}

// Stop ends one workload's part of the run. Any other ref, such as the zero one, ends all of them.
func (r *Release) Stop(at Moment, ref model.Ref, problem result.Problem) (decisions []Decision, all bool) {
	r.at = at
	members, one := r.members, r.byRef[ref]
	if one != nil {
		members = []*member{one}
	}
	for _, m := range members {
		if !m.done {
			r.note(m, m.judge.Stop(r.input(m, model.Change{}), problem.Reason, problem.Message))
		}
	}
	return r.take(), one == nil
}

// Undecided lists the workloads that have no verdict. With unreadOnly it leaves out those that have been read.
func (r *Release) Undecided(unreadOnly bool) []model.Ref {
	var refs []model.Ref
	for _, m := range r.members {
		if !m.done && !m.judge.Decided() && !(unreadOnly && m.loaded()) {
			refs = append(refs, m.ref)
		}
	}
	return refs
}

// Wake returns when to call Observe again if nothing changes.
func (r *Release) Wake() time.Duration {
	wake := judge.Never
	for _, m := range r.members {
		wake = min(wake, m.wake)
	}
	if len(r.images.unplaced) > 0 && r.options.SyncTimeout > r.at.Now {
		wake = min(wake, r.options.SyncTimeout)
	}
	return wake
}

// Heartbeat describes the present state, for a log that has been quiet.
func (r *Release) Heartbeat(now time.Duration) (about model.Ref, line result.Line) {
	if len(r.members) == 1 {
		return r.members[0].ref, r.members[0].judge.Heartbeat(now)
	}
	return model.Ref{}, result.Line{Text: fmt.Sprintf("still following %d of %d %ss", r.open, len(r.members), r.noun())}
}

// Result returns the outcome of the run. stopped is why all of it was ended from outside, or nil.
func (r *Release) Result(stopped *result.Problem) result.Run {
	rollouts := make([]result.Rollout, len(r.members))
	for i, m := range r.members {
		rollouts[i] = m.judge.Result()
	}
	run, unplaced := result.Of(rollouts), len(r.images.unplaced) > 0
	if stopped != nil && (stopped.Reason.Verdict() == result.Cancelled || unplaced) {
		run = run.Unless(stopped.Reason, stopped.Message)
	}
	if unplaced {
		run = run.Unless(result.UpdateNotSynced, r.images.complaint())
	}
	return run
}

func (r *Release) input(m *member, change model.Change) judge.Input {
	in := judge.Input{Snapshot: &m.snapshot, Loaded: m.loaded(), Now: r.at.Now, Change: change, Blind: r.at.Blind, Company: r.company}
	in.OthersUnderWay = m.held
	if r.images.awaited() && m.imagesOnly() {
		in.Awaited = r.images.expectations()
	}
	return in
}

func (r *Release) observe(m *member, change model.Change) {
	// Until every workload has been looked at, it is too early to say which images are expected of this one.
	if m.done || r.images.awaited() && !r.images.surveyed && m.imagesOnly() {
		m.wake = judge.Never
		return
	}
	if r.images.missed() && m.imagesOnly() || r.company == judge.OtherMissed && !m.options.Expect.Any() {
		m.judge.Disarm()
	}
	m.held = !m.judge.Pinned() && r.underWayBeside(m)
	r.note(m, m.judge.Observe(r.input(m, change)))
}

// note passes a judge's decision on to the loop.
func (r *Release) note(m *member, d judge.Decision) {
	if m.wake, m.done = d.Wake, d.Done; d.Done {
		r.open--
		if outcome := m.judge.Result(); len(r.members) > 1 {
			d.Lines = append(d.Lines, result.Line{Text: fmt.Sprintf("%s: %s", outcome.Verdict, outcome.Message)})
		}
	}
	r.unsent = append(r.unsent, Decision{m.ref, d})
	if r.company == judge.OtherAwaited && m.options.Expect.Any() && (m.done || m.judge.Pinned()) {
		r.updateCompany()
	}
}

func (r *Release) take() []Decision {
	decisions := r.unsent
	r.unsent = nil
	return decisions
}

// mayGainImage reports whether m lacks one of the shared images. Gaining it would reopen m.
func (r *Release) mayGainImage(m *member) bool {
	return len(m.options.Expect.Images) < len(r.images.all)
}

// placeImages gives m the images that concern it, and judges it anew if it gains one.
func (r *Release) placeImages(m *member) {
	if !r.mayGainImage(m) || !m.loaded() {
		return
	}
	template := m.judge.Template(&m.snapshot)
	unreadable := m.snapshot.Unreadable(model.Workloads) != ""
	// Matching hundreds of images at every change would be slow.
	if !unreadable && slices.Equal(template.Containers, m.matched) {
		return
	}
	m.matched = template.Containers
	unplaced := len(r.images.unplaced)
	gained := r.images.place(m.options.Expect.Images, template, unreadable)
	if len(gained) == 0 {
		return
	}
	if m.done {
		r.open++
	}
	m.options.Expect.Images = append(m.options.Expect.Images, gained...)
	m.restart()
	r.updateCompany()
	if len(r.images.unplaced) < unplaced {
		r.wakeImageWaiters()
	}
}

// endImageWait notes when every workload has been looked at, and when the wait for an image is over.
func (r *Release) endImageWait() {
	if !r.images.awaited() {
		return
	}
	if !r.images.surveyed && !slices.ContainsFunc(r.members, func(m *member) bool { return !m.done && !m.loaded() }) {
		r.images.surveyed = true
		warning := result.Line{Kind: result.WarningLine, Text: r.images.complaint() + "; waiting for one that does"}
		r.unsent = append(r.unsent, Decision{Decision: judge.Decision{Lines: []result.Line{warning}}})
		r.wakeImageWaiters()
	}
	if now, timeout := r.at.Now, r.options.Timeout; now >= r.options.SyncTimeout && r.images.surveyed || timeout > 0 && now >= timeout {
		r.images.expired = true
		r.updateCompany()
		r.wakeImageWaiters()
	}
}

func (r *Release) wakeImageWaiters() {
	for _, m := range r.members {
		if !m.done && m.imagesOnly() && m.loaded() {
			m.wake = r.at.Now
		}
	}
}
