package runner

import (
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// strictErrors gives the error that each of these warnings becomes under --strict.
// Without it they only warn, so that pipelines that ran before keep running.
var strictErrors = map[result.Reason]result.Reason{
	result.EmptySetting:     result.BadUsage,
	result.UnknownVariable:  result.BadUsage,
	result.RepeatedContext:  result.BadUsage,
	result.ReportUnwritable: result.ReportUnwritable,
}

// Warn gives warnings about the whole run to the log, to every report and to the
// recording. If --strict makes errors of some, it returns the first of those.
func (s *Session) Warn(warnings ...result.Warning) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var first error
	for _, w := range warnings {
		reason, refused := strictErrors[w.Reason]
		switch {
		case refused && s.options.Judge.Strict && first == nil:
			first = result.Problemf(reason, "%s", w.Message)
		case !slices.Contains(s.warnings, w):
			s.warnings = append(s.warnings, w)
			s.Note(result.WarningLine, w.Message)
		}
	}
	return first
}

// lostOutputs is the warning for a GITHUB_OUTPUT that cannot be written.
func lostOutputs(err error) result.Warning {
	message := "GITHUB_OUTPUT cannot be written, so later steps get no outputs: " + err.Error()
	return result.Warning{Reason: result.ReportUnwritable, Message: message}
}
