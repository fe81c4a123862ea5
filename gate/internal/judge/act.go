package judge

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// act hears the rules, writes the journal, and makes the request or gives the
// verdict that they call for. It returns the wait until the next look.
func (j *Judge) act(in Input, f facts) time.Duration {
	r := in.Ending.overrule(f, decide(f))
	if in.Deploy.Running {
		r = whileDeploying(f, r)
	}
	if j.arrival = arrival(f, r); j.opts.Together && r.promote != nil && in.Cleared != j.arrival.Pause {
		r.promote, r.note = nil, "ready to go past "+f.place.Pause.Name+", once the other workloads are ready too"
	}
	wake := clock.Soonest(f.wake, j.tell(f, r), stallsIn(f), f.settling.Left(clock.SettleTime), j.opts.Timeout-j.now.Run, in.Ending.wait(f))
	if r.Verdict == nil && in.Ending.Verdict == nil {
		wake = clock.Soonest(wake, j.retrier.write(j.now, j.subject, &j.requests))
	}
	if r.Confirm != (rule.Claim{}) {
		j.requests.confirm(r.Confirm)
	}
	if r.promote != nil && !j.requests.writing && !j.opts.ReadOnly {
		wake = clock.Soonest(wake, j.promoter.Wait(j.now))
		if j.promoter.Wait(j.now) <= 0 && j.requests.confirm(rule.Claim{Topic: rule.ClaimPromotion}) {
			j.promoter.Sent(*f.place.Pause)
			j.requests.write(*r.promote)
		}
	}
	if v := r.Verdict; v != nil && (passesAtFirstSight(in, v) || j.requests.confirm(rule.Claim{Topic: rule.ClaimVerdict, About: string(v.Reason)})) {
		j.conclude(in, v)
	}
	return wake
}

// passesAtFirstSight spares a second read for an update that was over before the
// gate came. The workload was listed once, and all that it owns after that,
// which is what a fresh read does.
func passesAtFirstSight(in Input, v *rule.Verdict) bool {
	return v.Reason.Verdict() == result.Passed && in.Change.Op == model.OpList && in.Snapshot.FirstLists()
}

// remind touches the workload if the controller has not reacted to the gate's last write. It returns the wait until it will.
func (j *Judge) remind() time.Duration {
	wait := j.reminder.update(j.now, j.subject)
	if wait <= 0 && !j.requests.writing {
		j.requests.write(j.reminder.touch())
	}
	return clock.Soonest(wait)
}

// answered takes in the API server's answer to a write.
func (j *Judge) answered(w model.Wrote, ours bool) {
	if ours {
		j.reminder.answered(w)
	}
	switch {
	case w.Verb == model.Touch:
	case w.Verb == model.Retry:
		j.retrier.answered(j.now, w)
	case w.Verb == model.Promote:
		warnings := j.promoter.Answered(j.now, w, ours)
		if number, action, known := j.promoter.Action(); known {
			j.journal.Act(number, action)
		}
		j.journal.Warn(warnings...)
	case ours:
		if line := j.recovery.Answered(j.now, w); line != "" {
			j.journal.Say(result.ActionLine, line)
		}
	}
}
