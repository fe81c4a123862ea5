package judge

import (
	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
)

// manifestWarnings tells where the update that was just pinned differs from the
// user's manifest, in ways that the gate does not wait for.
func manifestWarnings(f facts) []rule.Warning {
	var warnings []rule.Warning
	for _, w := range expect.Differences(f.look.Snapshot, f.subject.Template, f.look.Pin.StableAtStart) {
		warnings = append(warnings, rule.Warning{Reason: w.Reason, Subject: w.Message, Message: w.Message})
	}
	return warnings
}
