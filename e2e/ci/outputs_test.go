package ci

import (
	"encoding/json"
	"regexp"
	"strconv"
	"testing"
)

// outputs are those of the action, by name.
type outputs map[string]string

var outputEntry = regexp.MustCompile(`(?m)^([a-z-]+)(?:=(.*)|<<.+\n(.*)\n.+)$`)

// readOutputs reads a GITHUB_OUTPUT file in which each value is one line.
func readOutputs(t *testing.T, path string) outputs {
	t.Helper()
	got := outputs{}
	for _, entry := range outputEntry.FindAllStringSubmatch(read(t, path), -1) {
		got[entry[1]] = entry[2] + entry[3]
	}
	return got
}

// want checks the given outputs, and that the result agrees with the short ones.
func (got outputs) want(t *testing.T, want outputs) {
	t.Helper()
	for name, value := range want {
		if got[name] != value {
			t.Errorf("output %s is %q, want %q; the message is %q", name, got[name], value, got["message"])
		}
	}
	var result struct {
		SchemaVersion, ExitCode  int
		Verdict, Reason, Message string
	}
	if err := json.Unmarshal([]byte(got["result"]), &result); err != nil {
		t.Fatalf("output result is %q: %v", got["result"], err)
	}
	if result.SchemaVersion != 1 || result.Verdict != got["verdict"] || result.Reason != got["reason"] ||
		result.Message != got["message"] || strconv.Itoa(result.ExitCode) != got["exit-code"] {
		t.Errorf("the result disagrees with the other outputs: %v", got)
	}
}
