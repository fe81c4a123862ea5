package judge

import (
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	// retryAction is the number of the retry among the journal's actions.
	retryAction = -1
	// rewriteDelay is the wait after a write that failed.
	rewriteDelay = 2 * time.Second
)

// retrier clears an abort for the command retry. It does so before the update is
// pinned, so that the rest of the run is a wait that began just after the retry.
type retrier struct {
	waiter
	// due is set while the named update is aborted, and the gate has yet to clear that.
	due bool
	// guard is the resourceVersion of the last write, and accepted is set once one has landed.
	guard    uint64
	accepted bool
	refusal  string
	writeAt  time.Duration
}

func (r *retrier) unmet(_ *Judge, f facts) ([]string, []rule.Warning) {
	return slices.Concat(matchNamedUpdate(f).differences, f.look.Awaited), nil
}

func (r *retrier) holdPin(f facts) string {
	if !f.look.Writes.Command {
		return ""
	}
	aborted := f.subject.Aborted && !f.subject.Promoted
	r.due = aborted && !r.accepted
	watchLags := aborted && f.subject.Version <= r.guard
	if r.due || watchLags {
		return "the abort has yet to be cleared"
	}
	return ""
}

func (r *retrier) act(j *Judge, in Input, f facts) time.Duration {
	objection := notFound(f)
	if !objection.Decisive() && f.look.Pin == nil && f.present() {
		objection = matchNamedUpdate(f).objection()
	}
	ruling := j.underInstruction(&f, decide(f, rule.First(objection, r.outcome())))
	j.tellOfUpdate(f)
	if r.accepted {
		j.journal.Act(retryAction, r.action(f.look.Pin != nil))
	}
	j.tellOfRuling(f, ruling)
	wake := narrateCommand(j, f, ruling)
	if ruling.Verdict == nil && f.look.Ending.Verdict == nil {
		wake = clock.Soonest(wake, r.write(j.now, j.subject, &j.requests))
	}
	r.due = false // the next look must find it due again
	return clock.Soonest(wake, j.carryOut(in, f, ruling))
}

func (r *retrier) retried(now clock.Time, w model.Wrote) {
	switch {
	case w.Refused:
		r.refusal = w.Error
	case w.Error != "":
		r.writeAt = now.Run + rewriteDelay
	case !w.Conflict:
		r.accepted = true
	}
}

// outcome rules on a retry that was refused.
func (r *retrier) outcome() rule.Outcome {
	if r.refusal == "" {
		return rule.Outcome{}
	}
	return rule.Outcome{Verdict: rule.End(result.Forbidden, "the retry was refused: %s", r.refusal)}
}

// write makes the write if it is due and a fresh read confirms that. It returns the wait until it may.
func (r *retrier) write(now clock.Time, s *Subject, requests *requests) time.Duration {
	wait := r.writeAt - now.Run
	if r.due && wait <= 0 && !requests.writing && requests.confirm(rule.Claim{Topic: rule.ClaimRetry}) {
		r.guard = s.Version
		requests.write(model.Write{Verb: model.Retry, Version: s.Version})
	}
	return wait
}

// action returns the retry as the report shows it.
func (r *retrier) action(pinned bool) result.Action {
	return result.Action{Action: string(Retry), Confirmed: pinned, Message: "cleared the abort, so the update starts again from its first step"}
}

func (*retrier) followsStamps() bool { return false }
