package builtin

import (
	"cmp"
	"fmt"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/pods"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Access implements judge.KindRules.
func (w *Follower) Access(look judge.Look) rule.Outcome {
	if why := look.Snapshot.Unreadable(w.read(look.Snapshot).History); why != "" {
		return rule.Outcome{Verdict: rule.End(result.Forbidden, "the revisions of a %s cannot be told apart without this right: %s", w.ref.Kind, why)}
	}
	return rule.Outcome{Warnings: Warnings(look)}
}

// Warnings tells of what the gate may not read, and of a Flagger target.
func Warnings(look judge.Look) []rule.Warning {
	var warnings []rule.Warning
	warn := func(applies bool, reason result.Reason, subject, format string, args ...any) {
		if applies {
			warnings = append(warnings, rule.Warning{Reason: reason, Subject: subject, Message: fmt.Sprintf(format, args...)})
		}
	}
	s, kind := look.Snapshot, look.Ref.Kind
	if s.Unreadable(model.Pods) != "" && !s.Awaited(model.Pods) {
		warnings = append(warnings, rule.NoAccess(s, model.Pods, pods.AccessLoss))
	}
	why := ""
	for _, c := range []model.Collection{model.Events, model.PodEvents} {
		if !s.Awaited(c) {
			why = cmp.Or(why, s.Unreadable(c))
		}
	}
	warn(why != "", result.MissingAccess, string(model.Events), "refused pods and failing probes go unseen: %s", why)
	warn(s.Builtin().Flagger, result.FlaggerTarget, "", "this %s is the target of a Flagger Canary, whose analysis and promotion the gate does not follow", kind)
	return warnings
}
