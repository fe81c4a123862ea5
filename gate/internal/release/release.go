// Package release judges the workloads of one run together. It is the only place that
// decides across them, and that ends a run. Like a judge, it does no I/O.
//
// It gives each workload a judge and a snapshot. Before every look it computes that
// judge's instruction from its own state (instruction.go), which includes whether the
// judge may write (writes.go). The tool that delivers the release is a delivery (deliveries.go).
package release

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/delivery"
	"github.com/OWNER/rollout-gate/gate/internal/delivery/helm"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/objects"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Release is the judging side of a run.
type Release struct {
	options  Options
	delivery delivery.Delivery
	// members, views and byRef hold the same workloads. open counts those that are not done.
	members []*member
	views   []delivery.Member
	byRef   map[model.Ref]*member
	open    int
	// dropped are the former members.
	dropped []*member

	images   images
	siblings judge.SiblingIdentity
	ending   ending
	barriers barriers
	checks   checks
	objects  *objects.Set
	// objectsAwaited is set while every workload is done, and the other objects have yet to allow the pass.
	objectsAwaited bool
	undo           undoDecision
	interruption   interruption
	// stopped is set once the whole run has been ended from outside.
	stopped       bool
	prerequisites prerequisites
	oldJobs       oldJobs

	at     delivery.Moment
	unsent []delivery.Request
}

// New returns a Release that has seen nothing. Each target must be a workload of a known kind, or belong to a delivery.
func New(targets []model.Target, options Options) *Release {
	r := &Release{options: options, barriers: barriers{cleared: map[*member]string{}}}
	r.objects = objects.New(objects.Options{Grace: options.Grace, Deadline: options.ProgressDeadline, Timeout: options.Timeout})
	var workloads []model.Target
	r.delivery, workloads = chooseDelivery(port{r}, targets, options)
	r.undo = newUndoDecision(r.delivery, options)
	// A check tests every workload at once, and a tool takes them all back at once.
	_, toolUndoes := r.delivery.(delivery.Undoer)
	if options.Checks > 0 || (toolUndoes && options.OnFailure == judge.FailureRollback) {
		r.options.Together = true
	}
	// What a deploy command or Helm leaves behind may be several workloads, however few there are now.
	// So may the children of an Argo CD app that has none of its own.
	_, byHelm := r.delivery.(*helm.Releases)
	if len(workloads) != 1 || options.Deploy || byHelm {
		r.images = newImages(options.Expect.Images)
	}
	r.setMembers(workloads, "")
	return r
}

// Over reports whether every verdict is final.
func (r *Release) Over() bool {
	tool := r.delivery.Status()
	imageMayCome := r.images.awaited() && !tool.Failed
	return r.open == 0 && tool.Done && !imageMayCome && !r.awaitsChecks() && !r.objectsAwaited
}

// Ignores reports whether changes to that workload can no longer matter.
func (r *Release) Ignores(ref model.Ref) bool {
	m := r.byRef[ref]
	return m != nil && m.Done() && !r.images.mayGain(m) && !r.options.Together
}

// Observe takes in a change, and lets each judge look that has a reason to.
func (r *Release) Observe(at delivery.Moment, change model.Change) []delivery.Request {
	r.at = at
	r.showToMembers(change)
	r.showToDelivery(change)
	r.showToObjects(change)
	r.takeCheckResult(change)
	r.leaveOutOldJobs()
	r.endImageWait()
	for _, m := range r.members {
		if !m.Done() && m.wake <= at.Now {
			r.look(m, model.Change{})
		}
	}
	r.leaveOutOldJobs()
	r.updatePrerequisites()
	r.releaseAbsent()
	r.coordinate()
	r.coordinateUndo()
	r.concludeInterruption()
	r.delivery.Review(change)
	if r.open == 0 && r.awaitsChecks() {
		r.coordinate() // the delivery may just have finished
	}
	r.askForObjects()
	return r.take()
}

func (r *Release) showToMembers(change model.Change) {
	if change.Op == model.OpBlind || change.Op == model.OpSight {
		for _, m := range r.members {
			r.look(m, change)
		}
		return
	}
	m := r.byRef[change.Target]
	if m == nil {
		r.takeBackReplaced(change)
	}
	if m == nil || change.Op == model.OpAsk {
		return
	}
	m.snapshot.Apply(change, r.at.Now)
	m.jobCompletedAt = m.completionOfJob()
	r.delivery.Track(m)
	r.placeImages(m)
	r.look(m, change)
}

func (r *Release) showToDelivery(change model.Change) {
	wasRunning := r.delivery.Status().Running
	r.delivery.Observe(change)
	tool := r.delivery.Status()
	if !wasRunning || tool.Running {
		return
	}
	if tool.Failed {
		r.images.giveUp()
	} else {
		r.images.recount(r.members)
	}
	r.updateSiblings()
}

// instruct gives a member's judge its present instruction. A judge that was done may have work again.
func (r *Release) instruct(m *member) {
	wasDone := m.Done()
	m.othersUnderWay = m.RunsOnce() && r.underWayBeside(m)
	instruction := r.instructionFor(m)
	m.undo = instruction.Writes.ByTool
	m.judge.Instruct(instruction)
	if wasDone && !m.Done() {
		r.open++
	}
}

// lookAgain has a member's judge look soon, because its instruction has changed.
func (r *Release) lookAgain(m *member) {
	r.instruct(m)
	if !m.Done() {
		m.wake = r.at.Now
	}
}

// look lets a member's judge look now, unless it is too early to say what is expected of it.
func (r *Release) look(m *member, change model.Change) {
	m.wake = judge.Never
	if m.Done() {
		return
	}
	r.instruct(m)
	imagesUnsurveyed := r.images.awaited() && !r.images.surveyed && m.imagesOnly()
	if !imagesUnsurveyed && !r.delivery.Progress(m.target).Unsurveyed {
		r.note(m, m.judge.Observe(r.input(m, change)))
	}
}

func (r *Release) input(m *member, change model.Change) judge.Input {
	return judge.Input{Snapshot: &m.snapshot, Loaded: m.Loaded(), Now: r.at.Now, Change: change, Blind: r.at.Blind}
}

// note passes a judge's decision on to the loop.
func (r *Release) note(m *member, d judge.Decision) {
	m.wake = d.Wake
	if d.Done {
		r.open--
		m.doneAt = r.at.Now
	}
	if d.Done && len(r.members) > 1 {
		outcome := m.Result()
		if !outcome.CalledOff {
			d.Lines = append(d.Lines, result.Line{Text: fmt.Sprintf("%s: %s", outcome.Verdict, outcome.Message)})
		}
	}
	r.unsent = append(r.unsent, delivery.Request{About: m.target.Ref, Decision: d})
	if r.siblings == judge.SiblingAwaited && m.expect.Any() && (m.Done() || m.Pinned()) {
		r.updateSiblings()
	}
}

func (r *Release) say(about model.Ref, line result.Line) {
	r.unsent = append(r.unsent, delivery.Say(about, line))
}

func (r *Release) take() []delivery.Request {
	requests := r.unsent
	r.unsent = nil
	return requests
}

// Undecided lists the workloads, and the delivery's own entries, that have no verdict. With unreadOnly it leaves out those that have been read.
func (r *Release) Undecided(unreadOnly bool) []model.Ref {
	var refs []model.Ref
	for _, m := range r.members {
		if !m.Decided() && (!unreadOnly || !m.Loaded()) {
			refs = append(refs, m.target.Ref)
		}
	}
	return append(refs, r.delivery.Undecided(unreadOnly)...)
}

// Wake returns when to call Observe again if nothing changes.
func (r *Release) Wake() time.Duration {
	wake := min(r.delivery.Status().Wake, r.objects.Wake())
	for _, m := range r.members {
		wake = min(wake, m.wake)
	}
	if r.images.awaited() && r.expectedBy() > r.at.Now {
		wake = min(wake, r.expectedBy())
	}
	if r.interruption.until > r.at.Now {
		wake = min(wake, r.interruption.until)
	}
	return wake
}

// Heartbeat describes the present state, for a log that has been quiet.
func (r *Release) Heartbeat(now time.Duration) (model.Ref, result.Line) {
	if about, line, ok := r.delivery.Heartbeat(); ok {
		return about, line
	}
	if r.checks.running && !r.ending.hasEnded() {
		return model.Ref{}, result.Line{Text: r.nameOfCheck() + " is still running"}
	}
	waiting := r.objects.Waiting()
	if waiting != "" && !slices.ContainsFunc(r.members, func(m *member) bool { return !isReady(m) }) {
		return model.Ref{}, result.Line{Text: "still " + waiting}
	}
	if len(r.members) == 1 {
		return r.members[0].target.Ref, r.members[0].judge.Heartbeat(now)
	}
	return model.Ref{}, result.Line{Text: fmt.Sprintf("still following %d of %d %ss", r.open, len(r.members), r.noun())}
}

// Result returns the outcome of the run. stopped is why all of it was ended from outside, or nil.
func (r *Release) Result(stopped *result.Problem) result.Run {
	rollouts := make([]result.Rollout, len(r.members))
	for i, m := range r.members {
		rollouts[i] = r.outcomeOf(m)
	}
	run, tool := result.Of(rollouts), r.delivery.Status()
	if problem := cmp.Or(tool.Problem, r.ending.problem, stopped); problem != nil && leadsTheResult(*problem, run) {
		run = result.Ended(problem.Reason, problem.Message)
		run.Rollouts, run.Next = rollouts, cmp.Or(problem.Next, run.Next)
	}
	imageNeverCame := len(r.images.unplaced) > 0
	if stopped != nil && (stopped.Reason.Verdict() == result.Cancelled || imageNeverCame) {
		run = run.Unless(stopped.Reason, stopped.Message)
	}
	run = r.delivery.Result(run)
	if problem := r.ending.problem; problem != nil {
		run = run.Unless(problem.Reason, problem.Message)
	}
	if stopped != nil && (r.awaitsChecks() || r.objectsAwaited) {
		run = run.Unless(stopped.Reason, stopped.Message)
	}
	if imageNeverCame && !tool.Failed {
		run = run.Unless(result.UpdateNotSynced, r.images.complaint())
	}
	if tool.Synchronous {
		run = withoutAdviceToWait(run)
	}
	run.Warnings = append(run.Warnings, r.oldJobs.warnings()...)
	return r.withAftermath(r.asRerun(r.withObjects(run)))
}

// withoutAdviceToWait replaces the usual advice for an update that has not come: after this tool, no wait would bring it.
func withoutAdviceToWait(run result.Run) result.Run {
	replace := func(next *string) {
		if *next == result.UpdateNotSynced.Next() {
			*next = "check that the command deploys what you expect, and that nothing else rewrites the workload"
		}
	}
	replace(&run.Next)
	for i := range run.Rollouts {
		replace(&run.Rollouts[i].Next)
	}
	return run
}

// leadsTheResult reports whether a problem of the whole run says more than the workloads' own verdicts do.
func leadsTheResult(problem result.Problem, ofWorkloads result.Run) bool {
	return len(ofWorkloads.Rollouts) == 0 || problem.Reason == result.DeployFailed
}
