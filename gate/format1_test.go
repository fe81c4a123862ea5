package gate

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/reconcile"
	"github.com/OWNER/rollout-gate/gate/internal/recording"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// format1 starts the name of each recording that is kept for its format. No gate writes that any more, so they cannot be made again.
const format1 = "format-1."

func TestOnlyTheKeptRecordingsAreOfFormat1(t *testing.T) {
	for _, name := range recordingNames(t) {
		isOld := strings.HasPrefix(slurp(t, recordingPath(name)), `{"format":"rollout-gate-recording","version":1,`)
		if isOld != strings.HasPrefix(name, format1) {
			t.Errorf("%s is of format 1: %t", name, isOld)
		}
	}
}

func TestKeptRecordingsCoverTheKeysOfFormat1(t *testing.T) {
	// No scenario ever set these. Package recording tests that they are read.
	neverSet := []string{"ephemeralAnnotations", "error", "refused", "unverified"}
	lacking := keysIn(t, filepath.Join("testdata", "format", "v1-every-key.jsonl"))
	for _, name := range recordingNames(t) {
		if strings.HasPrefix(name, format1) {
			held := keysIn(t, recordingPath(name))
			maps.DeleteFunc(lacking, func(key string, _ bool) bool { return held[key] })
		}
	}
	if diff := cmp.Diff(neverSet, slices.Sorted(maps.Keys(lacking))); diff != "" {
		t.Errorf("keys that no kept recording has (-want +got):\n%s", diff)
	}
}

// keysIn returns the name of every key in a recording, other than those of maps.
func keysIn(t *testing.T, path string) map[string]bool {
	t.Helper()
	keys := map[string]bool{}
	var walk func(any)
	walk = func(value any) {
		list, _ := value.([]any)
		for _, element := range list {
			walk(element)
		}
		fields, _ := value.(map[string]any)
		for key, field := range fields {
			keys[key] = true
			if !slices.Contains([]string{"flags", "annotations", "current"}, key) {
				walk(field)
			}
		}
	}
	for line := range strings.Lines(slurp(t, path)) {
		var value any
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatal(err)
		}
		walk(value)
	}
	return keys
}

// The gate that wrote format 1 waited for less than today's does. Each recording here ends too early for today's rule.
func TestKeptRecordingsCoverTheRulesOfFormat1(t *testing.T) {
	for rule, c := range map[string]struct {
		tape tape
		want result.Reason
	}{
		"no wait for the kubelet's retry":          {loadTape(t, format1+"missing-secret"), result.ConfigMissing},
		"no wait for background analysis's event":  {loadTape(t, format1+"background-ends-normally.late"), result.AlreadyStable},
		"a short wait for the read at the timeout": {withLastReadUnanswered(loadTape(t, format1+"timed-pause-times-out")), result.ClusterUnreachable},
	} {
		for asFormat1, want := range map[bool]result.Reason{true: c.want, false: result.RecordingEnded} {
			c.tape.config.Options.OldRecording = asFormat1
			if got := reconcile.Run(t.Context(), c.tape.Play(), c.tape.config); got.Reason != want {
				t.Errorf("%s, as format 1: %t: got %s, want %s", rule, asFormat1, got.Reason, want)
			}
		}
	}
}

func withLastReadUnanswered(from tape) tape {
	cut := *from.Recording
	timeout := from.config.Options.Timeout
	cut.Entries = slices.DeleteFunc(slices.Clone(cut.Entries), func(e recording.Entry) bool {
		return e.Op == model.OpRead && e.Millis >= timeout.Milliseconds()
	})
	cut.Length = timeout + 7*time.Second
	from.Recording = &cut
	return from
}
