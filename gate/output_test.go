package gate

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestJSONKeys pins the public keys: removing or renaming one breaks pipelines.
func TestJSONKeys(t *testing.T) {
	got := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				got[path+key] = true
				walk(path+key+".", field)
			}
		case []any:
			for _, entry := range value {
				walk(path, entry)
			}
		case nil:
			t.Errorf("%s is null", path)
		}
	}
	for _, name := range []string{"analysis-fails", "routing-error-stall"} {
		var run any
		if err := json.Unmarshal([]byte(runGate(nil, "", "replay", recordingPath(name), "-o", "json").stdout), &run); err != nil {
			t.Fatal(err)
		}
		walk("", run)
	}
	want := strings.Fields("schemaVersion verdict exitCode reason message next notTakenBack notTakenBack.what notTakenBack.detail warnings rollouts objects")
	for _, key := range strings.Fields(`kind cluster previousRevision namespace name verdict reason message next serving revision podHash images step steps weight
		seconds seconds.total seconds.paused seconds.analysis analysis analysis.name analysis.role analysis.outcome analysis.metrics
		analysis.metrics.name analysis.metrics.outcome analysis.metrics.condition analysis.metrics.values
		evidence evidence.kind evidence.name evidence.count evidence.message evidence.log proofs proofs.name proofs.state proofs.message actions warnings warnings.reason warnings.message
		timeline timeline.at timeline.state timeline.step timeline.message`) {
		want = append(want, "rollouts."+key)
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(got))); diff != "" {
		t.Error(diff)
	}
}

func TestReportDoesNotOverwriteCredentials(t *testing.T) {
	path := spill(t, filepath.Join(t.TempDir(), "credentials"), "precious")
	for _, setting := range []string{
		"KUBECONFIG=" + kubeconfig(t) + string(os.PathListSeparator) + path, "ROLLOUT_GATE_KUBECONFIG=" + path,
		"ROLLOUT_GATE_CERTIFICATE_AUTHORITY=" + path, "ROLLOUT_GATE_CLIENT_CERTIFICATE=" + path, "ROLLOUT_GATE_CLIENT_KEY=" + path,
	} {
		runGate([]string{"KUBECONFIG=absent", setting}, "", "wait", "web", "--result-file", path).expect(t, 2, "also an input")
		if slurp(t, path) != "precious" {
			t.Fatalf("the file in %s was overwritten", setting)
		}
	}
}

func TestLogStyles(t *testing.T) {
	args := []string{"replay", recordingPath("analysis-fails")}
	runGate([]string{"GITLAB_CI=true"}, "", args...).expect(t, 1, "\x1b[0Ksection_start:", "\x1b[0Ksection_end:", "\x1b[1;31mFAILED")
	if o := runGate([]string{"GITHUB_ACTIONS=true", "NO_COLOR=1"}, "", args...); strings.Contains(o.stdout+o.stderr, "\x1b") {
		t.Error("NO_COLOR was not honoured")
	}
}
