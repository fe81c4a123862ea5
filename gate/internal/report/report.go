// Package report renders progress and the result: as text, JSON, Markdown,
// JUnit, dotenv and GitHub Actions commands. It decides nothing.
//
// Every renderer expects a run that has been through Clean.
package report

import (
	"github.com/OWNER/rollout-gate/gate/internal/plain"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const maxText = 4000

// sanitise is the one way by which foreign text reaches any output.
func sanitise(secrets *plain.Secrets, text string) string {
	// Masking first and last: cleaning can join a secret, and masking can leave a command.
	return plain.Line(plain.Clip(secrets.Mask(plain.Line(secrets.Mask(text))), maxText))
}

// Clean returns the run with all its text sanitised.
func Clean(secrets *plain.Secrets, run result.Run) result.Run {
	return run.Map(func(text string) string { return sanitise(secrets, text) })
}
