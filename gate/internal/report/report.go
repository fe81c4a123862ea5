// Package report renders progress and the result: as text, JSON, Markdown,
// JUnit, dotenv and GitHub Actions commands. It decides nothing.
//
// Every renderer expects a run that has been through Clean.
package report

import (
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const maxText = 4000

// sanitise masks secrets and removes control characters. All text from a cluster
// or a user goes through it before it is shown.
func sanitise(secrets *sanitize.Secrets, text string) string {
	// Each is done twice: removing a control character can join the halves of a
	// secret, and masking can leave text that a CI runner would take for a command.
	return sanitize.Line(sanitize.ClipMiddle(secrets.Mask(sanitize.Line(secrets.Mask(text))), maxText))
}

// Clean returns the run with all its text sanitised.
func Clean(secrets *sanitize.Secrets, run result.Run) result.Run {
	return run.Map(func(text string) string { return sanitise(secrets, text) })
}
