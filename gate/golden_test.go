package gate

import (
	goflag "flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = goflag.Bool("update", false, "rewrite the expected output; a golden file's verdict is never rewritten")

// TestGolden replays what the live scenarios recorded. The first line of each
// golden file is the verdict that its scenario demanded of the real controller.
func TestGolden(t *testing.T) {
	for _, name := range recordingNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			resultFile, golden := filepath.Join(t.TempDir(), "result.json"), goldenFiles()[name]
			o := runGate(nil, "", "replay", recordingPath(name), "--result-file", resultFile)
			verdict, want, _ := strings.Cut(slurp(t, golden), "\n")
			if got := fmt.Sprintf("exit %d %s", o.code, parseResult(t, slurp(t, resultFile)).Reason); got != verdict {
				t.Fatalf("got %s, want %s\n%s%s", got, verdict, o.stderr, o.stdout)
			}
			if *update {
				spill(t, golden, verdict+"\n"+o.stderr+o.stdout)
			} else if diff := cmp.Diff(want, o.stderr+o.stdout); diff != "" {
				t.Errorf("the output changed (-want +got); accept it with -update:\n%s", diff)
			}
		})
	}
}

// A file that TestGolden does not find would look like a test, and be none.
func TestGoldenLeavesNoFileOut(t *testing.T) {
	replayed := map[string]bool{}
	for name, golden := range goldenFiles() {
		replayed[golden], replayed[recordingPath(name)] = true, true
	}
	err := filepath.WalkDir(filepath.Join("testdata", "recordings"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !replayed[path] {
			t.Errorf("%s is not replayed: it needs a name of its own, a subject's folder, and both a .jsonl and a .golden file", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// TestGoldenFormatV1 holds the promise that a recording of an earlier release
// still opens. make recordings leaves this file alone; never regenerate it.
func TestGoldenFormatV1(t *testing.T) {
	runGate(nil, "", "replay", filepath.Join("testdata", "format", "v1.jsonl")).
		expect(t, 1, "AnalysisFailed", `metric "success-rate" measured 0.71, 0.71 against result >= 0.95`, "step 4/4")
}

// TestGoldenFormatV2 holds the same promise for format 2.
func TestGoldenFormatV2(t *testing.T) {
	runGate(nil, "", "replay", filepath.Join("testdata", "format", "v2.jsonl")).
		expect(t, 1, "AnalysisFailed", `metric "success-rate" measured 0.71, 0.71 against result >= 0.95`, "step 4/4")
}

var consoleBlock = regexp.MustCompile("(?s)```console\n\\$ go run \\. (replay [^\n]*)\n(.*?)```")

// TestGoldenTutorial runs each replay that the tutorial shows.
func TestGoldenTutorial(t *testing.T) {
	t.Chdir("..")
	page := slurp(t, "docs/tutorial.md")
	blocks := consoleBlock.FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the tutorial shows no replay")
	}
	for _, block := range blocks {
		o := runGate(nil, "", strings.Fields(block[1])...)
		if *update {
			page = strings.Replace(page, block[0], "```console\n$ go run . "+block[1]+"\n"+o.stderr+o.stdout+"```", 1)
			spill(t, "docs/tutorial.md", page)
		} else if diff := cmp.Diff(block[2], o.stderr+o.stdout); diff != "" {
			t.Errorf("%s prints something else (-tutorial +got); accept it with -update:\n%s", block[1], diff)
		}
	}
}
