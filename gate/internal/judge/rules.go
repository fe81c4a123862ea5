package judge

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// ruling is the answer of all the rules together.
type ruling struct {
	rule.Outcome
	// promote is the promotion that was granted, if any.
	promote *model.Write
	// note is a remark for the log.
	note string
}

// decide hears the rules in order of precedence. It changes nothing. ofCommand is what the driver has against the update.
func decide(f facts, ofCommand rule.Outcome) ruling {
	r := ruling{Outcome: rule.First(f.access, ofCommand, f.pin.Outcome)}
	if !r.Decisive() {
		r.Outcome = rule.First(r.Outcome, rule.Outcome{Warnings: f.standing.Warnings}, f.standing.Faults, podsFailed(f))
	}
	if !r.Decisive() {
		granted := grant(f)
		r.Outcome, r.promote = rule.First(r.Outcome, granted.Outcome, f.standing.Pause), granted.promote
	}
	if !r.Decisive() {
		r.Verdict, r.note = stalled(f), ignoredDeadline(f)
	}
	if r.Verdict == nil {
		r.Verdict = timedOut(f)
	}
	return r
}

// podsFailed rules on an update none of whose pods can start. It applies in
// pauses and analysis too, where a controller's deadline never runs.
func podsFailed(f facts) rule.Outcome {
	if v := f.look.Pods.Failure(); v != nil {
		return rule.Outcome{Verdict: v.WithAll(f.troubles...)}
	}
	return rule.Outcome{}
}

func timedOut(f facts) *rule.Verdict {
	timeout, a := f.look.Options.Timeout, f.activity
	switch limit := result.Duration(timeout); {
	case timeout == 0 || f.look.Now.Run < timeout:
		return nil
	case a.AtTimeout != nil:
		return a.AtTimeout.Saying("%s (--timeout %s ran out)", a.AtTimeout.Message, limit)
	case f.subject == nil:
		return rule.End(result.TimedOut, "--timeout %s ran out: %s", limit, a.Text)
	default:
		return rule.End(result.TimedOut, "--timeout %s ran out%s: %s", limit, a.Where, a.Text).WithAll(f.troubles...)
	}
}
