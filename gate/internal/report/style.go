package report

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Style says what a terminal or CI log can display.
type Style struct {
	Colour bool
	// Fold makes collapsible sections. It is nil if the log has none.
	Fold FoldFunc
}

// FoldFunc returns the lines that open and close a part of a log that can be
// folded. It starts out folded only if collapsed is set.
type FoldFunc func(title string, collapsed bool) (open string, end func() string)

// GitLabSections folds by GitLab's collapsible sections.
func GitLabSections(now func() time.Time) FoldFunc {
	return func(title string, collapsed bool) (string, func() string) {
		name := fmt.Sprintf("rollout_gate_%08x", crc32.ChecksumIEEE([]byte(title)))
		mark := func(edge, options string) string {
			return fmt.Sprintf("\x1b[0Ksection_%s:%d:%s%s\r\x1b[0K", edge, now().Unix(), name, options)
		}
		options := ""
		if collapsed {
			options = "[collapsed=true]"
		}
		return mark("start", options) + title + "\n", func() string { return mark("end", "") + "\n" }
	}
}

const (
	red, green, yellow, cyan = "1;31", "1;32", "1;33", "36"
	faint                    = "2"
)

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func verdictColour(v result.Verdict) string {
	switch v {
	case result.Passed, result.Done:
		return green
	case result.Paused, result.Cancelled:
		return yellow
	default:
		return red
	}
}
