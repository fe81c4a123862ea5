package release

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pin"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// quotedLines is how many of a failed command's last lines the run's message holds.
const quotedLines = 3

// phase is how far --deploy has come.
type phase int

const (
	deployed   phase = iota // it is over, or the run has no --deploy
	baselining              // the workloads are being read, to know what was there before
	deploying               // the command runs
	rereading               // the workloads are read again, since a watch may lag behind the command's last write
)

// deployment follows the command of --deploy, and works out what it changed.
type deployment struct {
	phase   phase
	beganAt time.Duration
	outcome model.Deployed
	output  []string
	// problem is why the command decides the run, or nil.
	problem *result.Problem
}

// identity tells one object, and one pod template, from another.
type identity struct{ uid, digest string }

// trace is what the command has done to one member.
type trace struct {
	judge.Deploy
	// watched is set if the member was seen before the command. It was then before, and is now latest.
	watched        bool
	before, latest identity
	finishedJob    bool
	unread         bool
	// leftAlone is set if the release is known to have passed it by.
	leftAlone bool
}

func identityOf(s *judge.Subject) identity {
	if s == nil {
		return identity{}
	}
	return identity{s.UID, s.Template.Digest}
}

// describe says what the workload holds now, whatever its judge has seen or been told of it.
func (m *member) describe() *judge.Subject {
	return m.kind.Follow(model.Target{Ref: m.ref}).Describe(&m.snapshot)
}

// track takes in a change to a member. The update is what the command leaves
// behind, so if it changes a workload a second time, the judge starts again.
func (d *deployment) track(m *member) {
	t := &m.trace
	if d.phase == deployed || !t.watched || m.done {
		return
	}
	now := identityOf(m.describe())
	if now == t.latest || now.uid == "" {
		return
	}
	if now.uid != t.before.uid {
		t.Before, t.finishedJob = &pin.Stable{}, false
	}
	if t.Changed || now.uid != t.before.uid {
		m.restart()
	}
	t.latest, t.Changed = now, now != t.before
}

// advance moves on to the next phase, if that is due.
func (d *deployment) advance(r *Release, change model.Change) {
	if m := r.byRef[change.Target]; m != nil && change.Op == model.OpRead {
		m.trace.unread = false
	}
	switch timeout := r.options.Timeout; {
	case d.phase == baselining && !slices.ContainsFunc(r.members, func(m *member) bool { return !m.done && !m.loaded() }):
		d.begin(r)
	case d.phase == deploying && change.Op == model.OpDeployed:
		d.reread(r, change)
	case d.phase == deploying && timeout > 0 && r.at.Now >= timeout:
		d.giveUp(r, result.Problem{Reason: result.TimedOut, Message: fmt.Sprintf("--timeout %s ran out while the deploy command was running", result.Duration(timeout))})
	}
	if d.phase == rereading && !slices.ContainsFunc(r.members, func(m *member) bool { return !m.done && m.trace.unread }) {
		d.end(r)
	}
}

// begin notes what is stable, and has the command run. It does not if a workload cannot be followed.
func (d *deployment) begin(r *Release) {
	if at := slices.IndexFunc(r.members, func(m *member) bool { return m.done }); at >= 0 {
		lost := r.members[at].judge.Result()
		d.giveUp(r, result.Problem{Reason: lost.Reason, Message: "the deploy command was not run: " + lost.Message})
		return
	}
	for _, m := range r.members {
		s, t := m.describe(), &m.trace
		t.watched, t.before, t.latest, t.Before = true, identityOf(s), identityOf(s), &pin.Stable{}
		if s != nil {
			t.Before, t.finishedJob = &s.Stable, s.Finished
		}
	}
	d.phase, d.beganAt = deploying, r.at.Now
	r.unsent = append(r.unsent, Decision{Deploy: true, Decision: judge.Decision{Lines: []result.Line{{Text: "running the deploy command"}}}})
}

func (d *deployment) giveUp(r *Release, problem result.Problem) {
	d.phase, d.problem, r.images.unplaced = deployed, &problem, nil
	for _, m := range r.members {
		r.stop(m, problem)
	}
}

// reread takes in the end of the command, and the workloads that are chosen now.
func (d *deployment) reread(r *Release, change model.Change) {
	d.phase, d.outcome = rereading, *change.Deployed
	for _, log := range change.Logs {
		d.output = append(d.output, log.Lines...)
	}
	if d.outcome.Failure == "" {
		r.say(model.Ref{}, result.Line{Text: "the deploy command succeeded"})
	}
	if d.outcome.Chosen {
		r.choose(d.outcome.Targets, "is no longer chosen, since the deploy command deleted it or changed its labels")
	}
	for _, m := range r.members {
		if m.trace.unread = !m.done; m.trace.unread {
			r.unsent = append(r.unsent, Decision{About: m.ref, Decision: judge.Decision{Read: true}})
		}
	}
}

// end tells each judge what the command did to its workload, and lets them rule.
func (d *deployment) end(r *Release) {
	d.phase = deployed
	var kept []model.Target
	changedAny := false
	for _, m := range r.members {
		d.survey(m)
		changedAny = changedAny || m.trace.Changed && m.ref.Kind != model.KindJob
		if !d.outcome.Chosen || !m.trace.finishedJob {
			kept = append(kept, m.target)
		}
	}
	r.choose(kept, "had finished before the deploy command began, and is no part of this release")
	r.images.resume(r.at.Now, r.members)
	failed := d.outcome.Failure != ""
	if failed {
		d.fail(r)
	}
	for _, m := range r.members {
		t := &m.trace
		t.Running, t.EndedAt, t.Failed, t.ChangedOthers = false, r.at.Now, failed, changedAny
		if m.done {
			continue
		}
		if t.leftAlone = (changedAny || failed) && t.before.uid != "" && !t.Changed && len(m.options.Expect.Unmet(&m.snapshot)) == 0; t.leftAlone {
			m.restart()
		}
		m.wake = r.at.Now
	}
	r.updateCompany()
}

// survey completes a member's trace. One that was not watched is the command's work if it is younger than the command.
func (d *deployment) survey(m *member) {
	s, t := m.describe(), &m.trace
	if s == nil {
		return
	}
	if began := m.snapshot.ServerTime(d.beganAt); !t.watched && !began.IsZero() && !s.Created.Before(began.Add(-clock.StampSlack)) {
		t.Changed, t.Before = true, &pin.Stable{}
	}
	t.Left = s.Template
}

// fail ends the release, because the command has failed.
func (d *deployment) fail(r *Release) {
	message := "the deploy command " + d.outcome.Failure
	if last := d.output[max(len(d.output)-quotedLines, 0):]; len(last) > 0 {
		message += ": " + strings.Join(last, " | ")
	}
	d.problem, r.images.unplaced = &result.Problem{Reason: result.DeployFailed, Message: message}, nil
	for i, m := range r.members {
		v := rule.End(result.DeployFailed, "%s", message)
		if i > 0 {
			v = v.Saying("the deploy command %s", d.outcome.Failure)
		} else if len(d.output) > quotedLines {
			output := rule.Finding("Command", "", "the last lines of its output")
			output.Log = d.output
			v = v.WithAll(output)
		}
		m.ending = judge.Ending{Verdict: v, Since: r.at.Now}
	}
}
