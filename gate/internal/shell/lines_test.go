package shell

import (
	"slices"
	"strings"
	"testing"
)

func linesOf(output string) []string {
	var lines []string
	eachLine(strings.NewReader(output), func(line string) { lines = append(lines, line) })
	return lines
}

func TestLineEnds(t *testing.T) {
	for output, want := range map[string][]string{
		"a\n\nb":             {"a", "", "b"},
		"a\r\nb\r\n":         {"a", "b"},
		"\r10%\r90%\rdone\n": {"10%", "90%", "done"},
		"":                   nil,
	} {
		if got := linesOf(output); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestLongLineKeepsBothEnds(t *testing.T) {
	lines := linesOf("start" + strings.Repeat("x", 1<<20) + "cause\nnext")
	if len(lines) != 2 || lines[1] != "next" {
		t.Fatalf("got %d lines", len(lines))
	}
	if line := lines[0]; !strings.HasPrefix(line, "start") || !strings.HasSuffix(line, "cause") || len(line) > 4*keptOfEachEnd {
		t.Errorf("got %d bytes, which end in %q", len(line), line[len(line)-10:])
	}
}
