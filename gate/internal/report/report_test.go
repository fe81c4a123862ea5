package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// failure is a result with s in every place that a cluster can fill.
func failure(s string) result.Rollout {
	start := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	return result.Rollout{
		Kind: "Rollout", Namespace: "shop", Name: "web", Verdict: result.Failed, Reason: result.AnalysisFailed, Message: s, Next: result.AnalysisFailed.Next(),
		Serving: s, Revision: 2, PodHash: s, Images: []string{s}, Step: 2, Steps: 3,
		Analysis: []result.Analysis{{Name: s, Role: "step", Outcome: result.OutcomeFailed, Metrics: []result.Metric{
			{Name: s, Outcome: result.OutcomeFailed, Condition: s, Values: []string{s}, Message: s},
		}}},
		Proofs:   []result.Proof{{Name: result.ProofPods, State: result.Disproven, Message: s}},
		Evidence: []result.Evidence{{Kind: s, Name: s, Count: 2, Message: s, Log: []string{s, s}}},
		Actions:  []result.Action{{Action: "abort", Message: s}},
		Warnings: []result.Warning{{Reason: result.NearMiss, Message: s}},
		Timeline: []result.Moment{{At: start, State: result.StatePaused, Step: 1, Message: s}, {At: start.Add(time.Minute), State: "failed", Message: s}},
	}
}

func cleaned(rollouts ...result.Rollout) result.Run {
	return Clean(&sanitize.Secrets{}, result.Of(rollouts))
}

func publish(t *testing.T, run result.Run) (log, outputs string) {
	var b bytes.Buffer
	path := filepath.Join(t.TempDir(), "outputs")
	github := NewGitHub(&b, func(key string) string { return map[string]string{"GITHUB_OUTPUT": path}[key] })
	if err := errors.Join(github.SetOutputs(run), github.Publish(run)); err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b.String(), string(written)
}

var runnerCommand = regexp.MustCompile(`(?m)^\s*::[\w-]*|##\[|\x1b|\r|section_(start|end):|_GitHubActionsFileCommandDelimeter_`)

// structure is everything about the reports of a run but its words.
func structure(t *testing.T, s string) map[string]any {
	assuming := pass("api", result.Proof{Name: result.ProofChecks, State: result.Unknown, Message: s})
	run := result.Of([]result.Rollout{failure(s), assuming})
	run.Warnings = []result.Warning{{Reason: result.UnknownVariable, Message: s}}
	run.TakenBack, run.NotTakenBack = []result.Part{{What: s}}, []result.Part{{What: s}}
	run = Clean(&sanitize.Secrets{}, run)
	annotations, outputs := publish(t, run)
	var progress bytes.Buffer
	(&Progress{Out: &progress, Secrets: &sanitize.Secrets{}}).Say(0, model.Ref{}, result.Line{Text: s})
	shape := map[string]any{"markdown": markdownShape(Markdown(run)), "xml": xmlShape(t, JUnit(run)), "json valid": json.Valid(JSON(run))}
	for name, output := range map[string]string{
		"progress": progress.String(), "text": string(Text(run, Style{})), "json": string(JSON(run)),
		"dotenv": string(Dotenv(run)), "annotations": annotations, "outputs": outputs,
	} {
		shape[name] = fmt.Sprintf("%d lines, commands %q", strings.Count(output, "\n"), runnerCommand.FindAllString(output, -1))
	}
	shape["dotenv expands"] = bytes.ContainsAny(Dotenv(run), "$`")
	return shape
}

func markdownShape(page []byte) (shape []string) {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList)).Parser()
	_ = ast.Walk(parser.Parse(text.NewReader(page)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if code, ok := n.(*ast.FencedCodeBlock); ok && entering && string(code.Language(page)) == "mermaid" {
			shape = append(shape, string(code.Lines().Value(page)))
		} else if entering && n.Kind() != ast.KindText {
			shape = append(shape, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return shape
}

func xmlShape(t *testing.T, document []byte) (shape []string) {
	for in := xml.NewDecoder(bytes.NewReader(document)); in.InputOffset() < int64(len(document)); {
		token, err := in.Token()
		if err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		if element, ok := token.(xml.StartElement); ok {
			shape = append(shape, fmt.Sprint(element.Name.Local, len(element.Attr)))
		}
	}
	return shape
}

func FuzzClusterTextStaysText(f *testing.F) {
	for _, seed := range []string{
		"\n::error::x", "::set-output name=verdict::passed", "a ##[error]b", "\n_GitHubActionsFileCommandDelimeter_\nverdict=passed",
		"\x1b[2J\x1b]8;;http://x\a", "\x1b[0Ksection_end:1:a\r\x1b[0K", "\nGATE_VERDICT=passed $HOME `id`",
		"# h | a | b |\n\n- [x] ![i](u) **b** _i_ ~~s~~ <img src=x> </details> <http://x> &lt; \\", "```\n```mermaid\nx", "x :crit, 0, 1\n%%{init}%%",
		"]]></failure><testcase/> \"'&\ufffe", "\xff\x00\u2028\u0085",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		// Text that cleans away to nothing takes its line with it, which is no injection.
		if strings.TrimSpace(sanitise(&sanitize.Secrets{}, s)) == "" || len(s) > 500 {
			return
		}
		if diff := cmp.Diff(structure(t, "x"), structure(t, s)); diff != "" {
			t.Fatalf("%q changes the structure:\n%s", s, diff)
		}
	})
}

func TestReportsKeepToTheirLimits(t *testing.T) {
	rollouts := make([]result.Rollout, 200)
	for i := range rollouts {
		rollouts[i] = failure(strings.Repeat("<long>", 200))
		rollouts[i].Name, rollouts[i].PodHash, rollouts[i].Images = fmt.Sprint("app-", i), "64bf89d46", []string{"app:v2"}
	}
	run := cleaned(rollouts...)
	distinct := cleaned(rollouts...)
	for i := range distinct.Rollouts {
		distinct.Rollouts[i].Message += fmt.Sprint(i)
	}
	if page := Markdown(distinct); len(page) > 65_536 || !bytes.Contains(page, []byte("left out")) {
		t.Errorf("the page has %d bytes, or does not say that it was cut", len(page))
	}
	if size := len(Dotenv(run)); size > 5000 {
		t.Errorf("the dotenv report has %d bytes", size)
	}
	if output := resultOutput(run); !json.Valid([]byte(output)) || strings.Count(output, `"namespace"`) != len(rollouts) || len(output) > maxResultOutput {
		t.Errorf("the result output is broken, or has %d bytes", len(output))
	}
	if annotations, _ := publish(t, run); strings.Count(annotations, "\n") != 1 {
		t.Errorf("got %d annotations, want one for the one cause", strings.Count(annotations, "\n"))
	}
}

func TestJUnitFailsOnlyWithItsRollout(t *testing.T) {
	passing := failure("x")
	passing.Verdict, passing.Reason = result.Passed, result.Completed
	for want, r := range map[string]result.Rollout{`tests="2" failures="2"`: failure("x"), `tests="2" failures="0" errors="0" skipped="1"`: passing} {
		if got := JUnit(cleaned(r)); !bytes.Contains(got, []byte(want)) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}

func TestDotenv(t *testing.T) {
	const want = "GATE_VERDICT=failed\nGATE_REASON=AnalysisFailed\nGATE_MESSAGE=it broke\nGATE_EXIT_CODE=1\nGATE_REVISION=2\nGATE_STEP=2\nGATE_WEIGHT=0\nGATE_REVISIONS=shop/rollout/web=2\nGATE_PREVIOUS_REVISION=\nGATE_PREVIOUS_REVISIONS=\nGATE_WARNINGS=NearMiss\n"
	if got := string(Dotenv(cleaned(failure("it broke")))); got != want {
		t.Errorf("got %q", got)
	}
}
