package judge

import (
	"fmt"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge/clock"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// The commands abort, retry and rollback are about an update that is already there. They do not wait
// for the one that they name to come, as wait does: they would then hit an update that nobody has looked at.

const otherUpdateAdvice = "find out whose update is there now, and leave it to its own pipeline"

// namedUpdateMatch says whether the workload holds the update that a command names.
type namedUpdateMatch struct {
	// differences lists what does not fit.
	differences []string
	// early is set if the named revision has yet to come.
	early bool
}

// matchNamedUpdate needs a workload that exists.
func matchNamedUpdate(f facts) namedUpdateMatch {
	want, s := f.look.Expect, f.subject
	if want.Revision > 0 && s.Revision > want.Revision {
		return namedUpdateMatch{differences: []string{fmt.Sprintf("revision %d was replaced by %s", want.Revision, &s.Subject)}}
	}
	return namedUpdateMatch{differences: want.Unmet(f.look.Snapshot), early: want.Revision > s.Revision}
}

// objection ends a command whose update is not the one that is there.
func (m namedUpdateMatch) objection() rule.Outcome {
	message := "nothing was changed: " + strings.Join(m.differences, "; ")
	switch {
	case m.early:
		return ends(rule.End(result.UpdateNotSynced, "%s", message).Advising("check the revision, the namespace and the context"))
	case len(m.differences) > 0:
		return ends(rule.End(result.NewerUpdate, "%s", message).Advising(otherUpdateAdvice))
	}
	return rule.Outcome{}
}

// notFound ends a command whose workload does not exist, without the usual advice to wait for it.
func notFound(f facts) rule.Outcome {
	if v := f.pin.Verdict; v != nil && v.Reason == result.RolloutNotFound {
		return ends(v.Advising("check the name, --namespace and --context"))
	}
	return rule.Outcome{}
}

func ends(v *rule.Verdict) rule.Outcome { return rule.Outcome{Verdict: v} }

// narrateCommand does not say that a command is waiting for its update, when it has just found that missing.
func narrateCommand(j *Judge, f facts, r ruling) time.Duration {
	if r.Verdict != nil && f.look.Pin == nil {
		return clock.Never
	}
	return j.narrate(f)
}
