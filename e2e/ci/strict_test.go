package ci

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// gateCall matches a command line, a step of a workflow, or a container's arguments.
var gateCall = regexp.MustCompile(`rollout-gate (?:wait|abort|retry|rollback) (?:.*\\\n)*.*` +
	`|uses: OWNER/rollout-gate@.*(?:\n {8}.*)*` +
	`|args:\n +- wait(?:\n +- .*)*`)

func TestEveryExampleIsStrict(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"github", "gitlab", "jenkins", "in-cluster", "recipes"} {
		files, err := filepath.Glob(filepath.Join(root, "examples", folder, "*"))
		check(t, err)
		calls := 0
		for _, file := range files {
			for _, call := range gateCall.FindAllString(read(t, file), -1) {
				calls++
				if !strings.Contains(call, "--strict") && !strings.Contains(call, "strict: true") && !strings.Contains(call, "command: install") {
					t.Errorf("%s runs the gate without --strict:\n%s", file, call)
				}
			}
		}
		if calls == 0 {
			t.Errorf("examples/%s never runs the gate", folder)
		}
	}
}
