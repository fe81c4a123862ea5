package scenarios

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

var captureOnly = flag.String("capture-only", "", "under -capture, keep only the recording of this `name`")

// labelsInUse holds the label of each gate that has ended in a running scenario.
var labelsInUse sync.Map

// reserveLabel fails the scenario if this gate's recording would overwrite another's.
func (g *gate) reserveLabel() {
	g.Helper()
	label := g.label
	if other, taken := labelsInUse.LoadOrStore(label, g); taken && other != g {
		g.Fatalf(`two gates are called %s: tell them apart with named("situation")`, label)
	}
	g.Cleanup(func() { labelsInUse.Delete(label) })
}

var examples = []string{"canary-passes", "pause-outlasts-deadline", "analysis-fails", "routing-error-stall", "analysis-cut-short"}

// capture keeps the recording as a golden test, with the verdict that this scenario demands.
func (v verdict) capture() {
	v.Helper()
	root, err := tools.Root()
	v.must(err)
	if len(v.Rollouts) == 0 || len(v.Rollouts) > 5 {
		return // nothing to judge, or too large to be worth keeping
	}
	if *captureOnly != "" && *captureOnly != v.label {
		return
	}
	recordings := filepath.Join(root, "gate", "testdata", "recordings")
	v.removeEarlierCapture(recordings)
	goldens := filepath.Join(recordings, subjectOf(v.T.Name()))
	folder := goldens
	if slices.Contains(examples, v.label) {
		folder = filepath.Join(root, "examples", "recordings")
	}
	v.must(os.MkdirAll(goldens, 0o755))
	v.must(os.MkdirAll(folder, 0o755))
	v.must(os.WriteFile(filepath.Join(folder, v.label+".jsonl"), []byte(v.read("recording.jsonl")), 0o644))
	v.must(os.WriteFile(filepath.Join(goldens, v.label+".golden"), fmt.Appendf(nil, "exit %d %s\n", v.ExitCode, v.Reason), 0o644))
}

// removeEarlierCapture looks in every folder, since the scenario may have moved from another test.
func (v verdict) removeEarlierCapture(recordings string) {
	v.Helper()
	for _, extension := range []string{".jsonl", ".golden"} {
		paths, err := filepath.Glob(filepath.Join(recordings, "*", v.label+extension))
		v.must(err)
		for _, path := range paths {
			v.must(os.Remove(path))
		}
	}
}

var wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// subjectOf names the folder of a scenario's recordings after its test: TestStallCauses/evicted gives stall-causes.
func subjectOf(testName string) string {
	test, _, _ := strings.Cut(strings.TrimPrefix(testName, "Test"), "/")
	return strings.ToLower(wordBoundary.ReplaceAllString(test, "$1-$2"))
}
