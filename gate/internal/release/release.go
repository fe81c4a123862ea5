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
	// Deploy asks for the command of --deploy to be run. It is answered by one change.
	Deploy bool
}

// Release is the judging side of a run.
type Release struct {
	options judge.Options
	members []*member
	byRef   map[model.Ref]*member
	// open counts the members that are not done.
	open         int
	images       images
	company      judge.Company
	deployment   deployment
	together     together
	interruption interruption
	at           Moment
	unsent       []Decision
}

// New returns a Release that has seen nothing. Each target must be of a known kind.
func New(targets []model.Target, options judge.Options) *Release {
	r := &Release{options: options, byRef: map[model.Ref]*member{}}
	if options.Deploy {
		r.deployment.phase = baselining
	}
	// What a deploy command leaves behind may be several workloads, however few there are now.
	if len(targets) > 1 || options.Deploy {
		r.images = newImages(options.Expect.Images)
		r.options.Expect.Images = nil
	}
	r.choose(targets, "")
	return r
}

// choose makes the targets the members. A member that is not among them is dropped, with a note that says why.
func (r *Release) choose(targets []model.Target, why string) {
	former, known := r.members, r.byRef
	r.members, r.byRef, r.open = nil, map[model.Ref]*member{}, 0
	for _, target := range targets {
		// Every workload matches its manifest, whether or not the release changed it.
		target.Manifest = target.Manifest && (r.options.Command != judge.Rollback || len(targets) == 1)
		m := known[target.Ref]
		if m == nil {
			m = newMember(target, r.options, len(r.images.all) > 0)
		}
		if r.members, r.byRef[m.ref] = append(r.members, m), m; !m.done {
			r.open++
		}
	}
	for _, m := range former {
		if r.byRef[m.ref] == nil {
			r.say(m.ref, result.Line{Text: why})
		}
	}
	r.images.noun = r.noun()
	r.updateCompany()
}

// Over reports whether every verdict is final.
func (r *Release) Over() bool {
	return r.open == 0 && !r.images.awaited() && r.deployment.phase == deployed
}

// Ignores reports whether changes to that workload can no longer matter.
func (r *Release) Ignores(ref model.Ref) bool {
	m := r.byRef[ref]
	return m != nil && m.done && !r.mayGainImage(m) && !r.options.Together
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
		r.deployment.track(m)
		r.placeImages(m)
		r.observe(m, change)
	}
	r.deployment.advance(r, change)
	r.endImageWait()
	for _, m := range r.members {
		if !m.done && m.wake <= at.Now {
			r.observe(m, model.Change{})
		}
	}
	r.releaseAbsent()
	r.together.coordinate(r)
	r.interruption.conclude(r)
	return r.take()
}

// Undecided lists the workloads that have no verdict. With unreadOnly it leaves out those that have been read.
func (r *Release) Undecided(unreadOnly bool) []model.Ref {
	var refs []model.Ref
	for _, m := range r.members {
		if !m.done && m.judge.Reason() == "" && (!unreadOnly || !m.loaded()) {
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
	for _, limit := range []time.Duration{r.images.deadline(r.options.SyncTimeout), r.interruption.until} {
		if limit > r.at.Now {
			wake = min(wake, limit)
		}
	}
	if r.deployment.phase == baselining && len(r.members) == 0 {
		return r.at.Now // there is nothing to read first
	}
	return wake
}

// Heartbeat describes the present state, for a log that has been quiet.
func (r *Release) Heartbeat(now time.Duration) (about model.Ref, line result.Line) {
	if r.deployment.phase == deploying {
		return model.Ref{}, result.Line{Text: "the deploy command is still running"}
	}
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
	if problem := cmp.Or(r.deployment.problem, stopped); problem != nil && (len(rollouts) == 0 || problem.Reason == result.DeployFailed && (len(rollouts) > 1 || run.Reason != problem.Reason)) {
		run = result.Ended(problem.Reason, problem.Message)
		run.Rollouts = rollouts
	}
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
	in.OthersUnderWay, in.Deploy, in.Cleared, in.Ending = m.held, m.trace.Deploy, m.cleared, m.ending
	if r.images.awaited() && m.imagesOnly() {
		in.Awaited = r.images.expectations()
	} else if r.company == judge.OtherAwaited && !m.options.Expect.Any() && r.options.Command == judge.Wait && !r.options.Deploy {
		// What it holds now may be the last release's update, which this one is about to replace.
		in.Awaited = []string{"the expected update of another workload has not come"}
	}
	if m.unapplied != "" {
		in.Awaited = append(in.Awaited, m.unapplied)
	}
	return in
}

func (r *Release) observe(m *member, change model.Change) {
	// Until every workload has been looked at, it is too early to say which images are expected of this one.
	// Nor is it known at once what the deploy command did to a workload that is chosen after it.
	if m.done || r.images.awaited() && !r.images.surveyed && m.imagesOnly() || r.deployment.phase == rereading && !m.trace.watched {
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
	r.unsent = append(r.unsent, Decision{About: m.ref, Decision: d})
	if r.company == judge.OtherAwaited && m.options.Expect.Any() && (m.done || m.judge.Pinned()) {
		r.updateCompany()
	}
}

func (r *Release) say(about model.Ref, line result.Line) {
	r.unsent = append(r.unsent, Decision{About: about, Decision: judge.Decision{Lines: []result.Line{line}}})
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
		r.wakeImageWaiters()
	}
	if r.deployment.phase != deployed {
		return // the command may yet bring the image
	}
	if r.images.surveyed && !r.images.warned && r.options.Command == judge.Wait {
		r.images.warned = true
		r.say(model.Ref{}, result.Line{Kind: result.WarningLine, Text: r.images.complaint() + "; waiting for one that does"})
	}
	if now, timeout := r.at.Now, r.options.Timeout; now >= r.images.deadline(r.options.SyncTimeout) && r.images.surveyed || timeout > 0 && now >= timeout {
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
