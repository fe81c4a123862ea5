package ci

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// gateCall matches a command line, a step of a workflow, or a container's arguments.
var gateCall = regexp.MustCompile(`rollout-gate (?:run|wait|abort|retry|rollback) (?:.*\\\n)*.*` +
	`|uses: OWNER/rollout-gate@.*(?:\n {8}.*)*` +
	`|args:\n +- wait(?:\n +- .*)*`)

// isStrict matches a call that has --strict, or that needs none: run has it on by default, and install judges nothing.
var isStrict = regexp.MustCompile(`--strict|strict: true|command: (?:run|install)|^rollout-gate run `)

func TestEveryExampleIsStrict(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"github", "gitlab", "jenkins", "in-cluster", "recipes"} {
		files, err := filepath.Glob(filepath.Join(root, "examples", folder, "*"))
		check(t, err)
		calls := 0
		for _, file := range files {
			for _, call := range gateCall.FindAllString(read(t, file), -1) {
				calls++
				turnedOff := strings.Contains(call, "--strict=false") || strings.Contains(call, "strict: false")
				if turnedOff || !isStrict.MatchString(call) {
					t.Errorf("%s runs the gate without --strict:\n%s", file, call)
				}
			}
		}
		if calls == 0 {
			t.Errorf("examples/%s never runs the gate", folder)
		}
	}
}
