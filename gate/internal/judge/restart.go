package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// notRestarted warns of an update that was stable all along and has a tag such as latest.
// Pushing a new build under that tag changes no pod template, so the earlier build goes on running.
func notRestarted(look Look) []rule.Warning {
	if !look.Pin.StableAtStart || look.Delivered.Changed {
		return nil
	}
	moving := slices.DeleteFunc(slices.Clone(look.Pin.Images), func(image string) bool { return !expect.HasMovingTag(image) })
	if len(moving) == 0 {
		return nil
	}
	const text = "nothing was restarted during this run, so if %s has been rebuilt since the pods started, " +
		"they still run the earlier build; give each build a tag of its own, or pin its digest"
	return []rule.Warning{{Reason: result.NotRestarted, Message: fmt.Sprintf(text, strings.Join(slices.Compact(moving), " or "))}}
}
