package gate

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// FuzzRecording seals each input with a right checksum, so that odd content
// gets past the reader and reaches the judge.
func FuzzRecording(f *testing.F) {
	for _, name := range []string{"analysis-cut-short.2", "already-stable", "inconclusive.2", "crash-loop", "routing-error-stall"} {
		whole := strings.TrimSpace(slurp(f, recordingPath(name)))
		f.Add(whole[:strings.LastIndexByte(whole, '\n')+1])
	}
	f.Fuzz(func(t *testing.T, body string) {
		if o := runGate(nil, body, "replay", "-"); o.code != 2 {
			t.Fatalf("a recording with no end line gave exit %d", o.code)
		}
		sealed := fmt.Sprintf("%s{\"ms\":600000,\"op\":\"end\",\"sha256\":\"%x\"}\n", body, sha256.Sum256([]byte(body)))
		o := runGate(nil, sealed, "replay", "-", "-o", "json", "--markdown", "/dev/null", "--junit", "/dev/null")
		if run := parseResult(t, o.stdout); run.ExitCode != o.code || run.Verdict == "" {
			t.Fatalf("exit %d with %+v", o.code, run)
		}
	})
}
