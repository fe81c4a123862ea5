package gate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// tableRows returns the cells of the Markdown table rows whose first cell matches.
func tableRows(t *testing.T, path, first string) [][]string {
	t.Helper()
	var rows [][]string
	for _, row := range regexp.MustCompile(`(?m)^\| (`+first+` \|.*) \|$`).FindAllStringSubmatch(slurp(t, path), -1) {
		rows = append(rows, strings.Split(strings.ReplaceAll(row[1], "|  |", "|   |"), " | "))
	}
	return rows
}

func TestDocsListEveryFlag(t *testing.T) {
	got, want := map[string]string{}, map[string]string{}
	for _, row := range tableRows(t, "../docs/reference/flags.md", "`(?:-., )?--[^`]*`") {
		got[strings.Trim(row[0], "`")] = strings.Trim(row[1], "` ")
	}
	for _, f := range flags {
		spelt := "--" + f.name
		if f.short != "" {
			spelt = "-" + f.short + ", " + spelt
		}
		if argument := (typedFlag{flag: f}).Type(); argument != "bool" {
			spelt += " " + strings.ReplaceAll(argument, "|", `\|`)
		}
		want[spelt] = f.fallback
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/reference/flags.md differs in flags or defaults (-code +docs):\n%s", diff)
	}
}

func TestDocsListEveryReason(t *testing.T) {
	var got, want []string
	for _, row := range tableRows(t, "../docs/reference/reasons.md", "`[A-Z]\\w+`") {
		got = append(got, strings.Trim(row[0], "`")+" "+row[1])
		if len(row) != 4 || strings.TrimSpace(row[3]) == "" {
			t.Errorf("%s has no meaning or no advice", row[0])
		}
	}
	for _, reason := range result.Reasons() {
		verdict := string(reason.Verdict())
		if verdict == "" {
			verdict = "warning"
		}
		want = append(want, string(reason)+" "+verdict)
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/reference/reasons.md differs (-code +docs):\n%s", diff)
	}
}

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)\s]+))?\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnAnchor   = regexp.MustCompile(`[^\w\- ]`)
)

func TestDocsLinkToWhatExists(t *testing.T) {
	t.Chdir("..")
	guides, _ := filepath.Glob("docs/*.md")
	reference, _ := filepath.Glob("docs/reference/*.md")
	for _, page := range slices.Concat([]string{"README.md"}, guides, reference) {
		for _, link := range markdownLink.FindAllStringSubmatch(slurp(t, page), -1) {
			path, anchor, target := link[1], link[2], page
			if strings.HasPrefix(path, "https:") {
				continue
			}
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(slurp(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

// anchorsOf spells a page's headings as GitHub does in links.
func anchorsOf(page string) []string {
	var anchors []string
	for _, heading := range markdownHeading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
