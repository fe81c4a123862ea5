package report

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// A message quotes this many of a log's last lines, each up to this many bytes.
const quotedLines, quotedBytes = 3, 300

// selfContained returns the run with a message and advice that need nothing else. A pipeline often passes on only these two.
// It quotes logs that have been masked already, so that no cut can leave half of a secret.
func selfContained(run result.Run) result.Run {
	lead := outlineOf(run).causes[0]
	if lead.also != "" {
		run.Message, run.Next = lead.ID()+": "+withLog(lead.Message, lead.Evidence)+"; "+run.Message, lead.Next
	} else {
		run.Message = withLog(run.Message, lead.Evidence)
	}
	if advice := run.UndoAdvice(); advice != "" {
		run.Next += "; " + advice
	}
	return run
}

// withLog adds the end of the first log among the evidence, unless the message has it.
func withLog(message string, evidence []result.Evidence) string {
	for _, e := range evidence {
		lines := slices.DeleteFunc(slices.Clone(e.Log), func(line string) bool { return strings.TrimSpace(line) == "" })
		if len(lines) == 0 {
			continue
		}
		lines = lines[max(len(lines)-quotedLines, 0):]
		if strings.Contains(message, strings.TrimSpace(lines[len(lines)-1])) {
			return message
		}
		for i, line := range lines {
			lines[i] = sanitize.ClipMiddle(strings.TrimSpace(line), quotedBytes)
		}
		return message + "; the log ends: " + strings.Join(lines, " | ")
	}
	return message
}

// withoutLog is the reverse, for a report that shows the log itself just below.
func withoutLog(message string, evidence []result.Evidence) string {
	for _, e := range evidence {
		for quoted := min(len(e.Log), quotedLines); quoted > 0; quoted-- {
			message = strings.TrimSuffix(message, ": "+strings.Join(e.Log[len(e.Log)-quoted:], " | "))
		}
	}
	return message
}
