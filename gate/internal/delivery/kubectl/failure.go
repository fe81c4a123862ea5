package kubectl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/delivery/command"
)

var (
	// errorStart is the first line of one of kubectl's errors. It goes on after an object fails, and prints these last.
	errorStart = regexp.MustCompile(`^(error: |Error from server|The \S+ ".*" is invalid|Apply failed with)`)
	// conflict names the field manager that a server-side apply has run into.
	conflict = regexp.MustCompile(`conflicts? with "([^"]+)"`)
)

// explain finds kubectl's first error in its last lines, which may end with a page of general advice.
func explain(output []string) command.Explanation {
	const mostLines = 3
	start := slices.IndexFunc(output, errorStart.MatchString)
	if start < 0 {
		return command.Explanation{}
	}
	lines := output[start:]
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Please review the fields") }); end >= 0 {
		lines = lines[:end]
	}
	// A refused patch is quoted whole, on several lines. The last of them has the server's answer.
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "for: ") }); end >= 0 {
		lines = lines[end:]
	}
	explanation := command.Explanation{Lines: lines[:min(len(lines), mostLines)]}
	if found := conflict.FindStringSubmatch(lines[0]); found != nil {
		explanation.Advice = "give kubectl --force-conflicts to take those fields over, or leave them out of the manifest if " +
			found[1] + " is to set them"
	}
	return explanation
}
