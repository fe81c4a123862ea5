package release

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// ending is how the release as a whole has ended badly, if it has. Its workloads then fall as one.
type ending struct {
	reason result.Reason
	// shared is what the judges are told.
	shared judge.Ending
	// cause is the member whose verdict called the release off. The others get the ending, CalledOff.
	cause *member
	// problem is set instead if no member is the cause. Only the lead's verdict then has the evidence.
	problem *result.Problem
	lead    *member
}

func (e *ending) hasEnded() bool { return e.shared.Verdict != nil }

// isCalledOff reports whether the member's update is to end because of something outside it.
func (e *ending) isCalledOff(m *member) bool { return e.reason != "" && e.cause != m }

func (e *ending) endingFor(m *member) judge.Ending {
	told := e.shared
	if e.problem != nil && m != e.lead {
		told.Verdict = rule.End(e.reason, "%s", e.problem.Message)
	}
	return told
}

// coordinate ends the release if one workload has ended badly, and otherwise lets it go on as far as all of them can.
func (r *Release) coordinate() {
	tool := r.delivery.Status()
	if !r.options.Together || r.ending.hasEnded() || tool.Running || tool.Problem != nil || r.stopped {
		return
	}
	if at := slices.IndexFunc(r.members, r.endsTheRelease); at >= 0 {
		r.callOff(r.members[at])
	} else if !r.options.Command.Undoes() {
		r.advance()
	}
}

// endsTheRelease reports whether the others need not go on after that member's verdict. After
// one at a pause they do, to their own pauses, unless they would then wait to be promoted.
func (r *Release) endsTheRelease(m *member) bool {
	reason := m.judge.Reason()
	if reason == "" || reason.Succeeds() {
		return false
	}
	return reason.Verdict() != result.Paused || r.options.OnPause == judge.PausePromote
}

func (r *Release) callOff(cause *member) {
	reason := cause.judge.Reason()
	v := rule.End(result.CalledOff, "the release was called off, since %s ended as %s (%s)", cause.target.Ref, reason.Verdict(), reason)
	r.ending = ending{reason: reason, cause: cause, shared: judge.Ending{Verdict: v, Since: r.at.Now}}
	r.tellOfEnding()
}

// end ends the release with a verdict that is no one workload's, unless it has ended already.
func (r *Release) end(v *rule.Verdict) {
	if r.ending.hasEnded() {
		return
	}
	r.ending = ending{
		reason: v.Reason, problem: &result.Problem{Reason: v.Reason, Message: v.Message},
		shared: judge.Ending{Verdict: v, Since: r.at.Now, OfRelease: true},
	}
	takesEnding := func(m *member) bool { return !m.Decided() && !isUnchanged(m, r.delivery.Progress(m.target)) }
	if at := slices.IndexFunc(r.members, takesEnding); at >= 0 {
		r.ending.lead = r.members[at]
	}
	r.tellOfEnding()
}

func (r *Release) tellOfEnding() {
	r.images.giveUp()
	for _, m := range r.members {
		if m != r.ending.cause {
			r.lookAgain(m)
		}
	}
}
