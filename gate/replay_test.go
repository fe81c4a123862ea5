package gate

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReplayFlags(t *testing.T) {
	paused, cut := recordingPath("pause-outlasts-deadline"), recordingPath("analysis-cut-short.late")
	runGate(nil, "", "replay", paused, "--on-pause", "exit").expect(t, 3, "AwaitingPromotion")
	runGate([]string{"ROLLOUT_GATE_ON_PAUSE=exit"}, "", "replay", paused).expect(t, 3)
	runGate([]string{"ROLLOUT_GATE_ON_PAUSE=exit"}, "", "replay", paused, "--on-pause", "wait").expect(t, 0)
	runGate(nil, "", "replay", paused, "--timeout", "5").expect(t, 3, "--timeout 5s ran out")
	runGate(nil, "", "replay", paused, "--image", "other:v9").expect(t, 2, "RecordingEnded")
	runGate(nil, "", "replay", paused, "--annotation", "a=b").expect(t, 2, "does not hold the annotation a")
	runGate(nil, "", "replay", cut, "--on-unverified", "warn").expect(t, 0, "cut short")
	runGate(nil, slurp(t, paused), "replay", "-").expect(t, 0, "PASSED")
	runGate(nil, "", "replay", recordingPath("routing-error-stall"), "--progress-deadline", "2s").expect(t, 4, "mesh is frozen")

	o := runGate(nil, "", "replay", recordingPath("abort-cures-refused-routing"), "-o", "json")
	if actions := parseResult(t, o.stdout).Rollouts[0].Actions; len(actions) > 0 {
		t.Errorf("a replay claims to have acted: %v", actions)
	}
}

func TestDamagedRecordingNeverPasses(t *testing.T) {
	whole := slurp(t, recordingPath("canary-passes"))
	lines := strings.SplitAfter(whole, "\n")
	for name, c := range map[string]struct{ content, cause string }{
		"empty":           {"", "empty"},
		"something else":  {"kind: Rollout\n", "not a rollout-gate recording"},
		"no end line":     {strings.Join(lines[:len(lines)-2], ""), "cut off"},
		"half a line":     {whole[:len(whole)-20], "cut off"},
		"a line missing":  {strings.Join(slices.Delete(slices.Clone(lines), 9, 10), ""), "checksum"},
		"a value changed": {strings.Replace(whole, "0.99", "0.98", 1), "checksum"},
		"more after":      {whole + lines[1], "after the end"},
		"newer format":    {strings.Replace(whole, `"version":`, `"version":9`, 1), "format version 9"},
	} {
		t.Run(name, func(t *testing.T) { runGate(nil, c.content, "replay", "-").expect(t, 2, "BadRecording", c.cause) })
	}
	runGate(nil, "\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n")+"\r\n", "replay", "-").expect(t, 0)
}

func TestReplayDoesNotOverwriteItsRecording(t *testing.T) {
	whole := slurp(t, recordingPath("canary-passes"))
	path := spill(t, filepath.Join(t.TempDir(), "run.jsonl"), whole)
	runGate(nil, "", "replay", path, "--result-file", path).expect(t, 2, "also an input")
	runGate(nil, "", "replay", path, "--result-file", path, "--bogus").expect(t, 2)
	if slurp(t, path) != whole {
		t.Error("the recording was overwritten")
	}
}

// FuzzRecording seals each input with a right checksum, so that odd content
// gets past the reader and reaches the judge.
func FuzzRecording(f *testing.F) {
	for _, name := range []string{"analysis-cut-short.late", "already-stable", "inconclusive.on-pause-pass", "crash-loop", "routing-error-stall"} {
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
