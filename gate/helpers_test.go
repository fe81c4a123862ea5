package gate

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// outcome is what one run of the program left behind.
type outcome struct {
	code           int
	stdout, stderr string
}

func runGate(env []string, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := Command{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Env: env, Version: "test"}.Run(args)
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	if o.code != code {
		t.Errorf("got exit %d, want %d\n%s%s", o.code, code, o.stderr, o.stdout)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("the output lacks %q:\n%s%s", text, o.stderr, o.stdout)
		}
	}
}

func parseResult(t *testing.T, text string) result.Run {
	t.Helper()
	var run result.Run
	if err := json.Unmarshal([]byte(text), &run); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return run
}

func slurp(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func spill(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// goldenFiles maps the name of each captured recording to its golden file, which is in the folder of its subject.
var goldenFiles = sync.OnceValue(func() map[string]string {
	paths, _ := filepath.Glob(filepath.Join("testdata", "recordings", "*", "*.golden")) // only a bad pattern is an error
	files := map[string]string{}
	for _, path := range paths {
		files[strings.TrimSuffix(filepath.Base(path), ".golden")] = path
	}
	return files
})

// recordingPath finds a captured recording: beside its golden file, or among the five that are shipped as examples.
func recordingPath(name string) string {
	example := filepath.Join("..", "examples", "recordings", name+".jsonl")
	if fileExists(example) {
		return example
	}
	return filepath.Join(filepath.Dir(goldenFiles()[name]), name+".jsonl")
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// recordingNames lists every recording that has a golden file.
func recordingNames(t testing.TB) []string {
	t.Helper()
	if len(goldenFiles()) == 0 {
		t.Fatal("found no golden files; run make recordings")
	}
	return slices.Sorted(maps.Keys(goldenFiles()))
}

// kubeconfig names a server that no test here gets as far as calling.
func kubeconfig(t *testing.T) string {
	return spill(t, filepath.Join(t.TempDir(), "config"), `{apiVersion: v1, kind: Config, current-context: c,
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], contexts: [{name: c, context: {cluster: c}}]}`)
}
