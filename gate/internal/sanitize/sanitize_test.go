package sanitize

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"größe ok ✓":                         "größe ok ✓",
		"a\r\n::error::b":                    "a  ::error::b",
		"  ::add-mask::x":                    "  : :add-mask::x",
		"x ##[error]y ##vso[task.complete]":  "x ## [error]y ##vso [task.complete]",
		"#\x00#\x1b[0m[error]":               "## [error]",
		"\x1b[31mred\x1b[0m \x1b]0;title\a.": "red .",
		"\x1b[0Ksection_start:1:a\r\x1b[0K":  "section_start :1:a ",
		"right\u202eto left\xff":             "rightto left?",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"::error::x", ":::x", "###[[", "_GitHubActionsFileCommandDelimeter_GitHubActionsFileCommandDelimeter_", "\u2028::x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Line(text)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.HasPrefix(strings.TrimSpace(line), "::") ||
			strings.Contains(line, "##[") || strings.Contains(line, "_GitHubActionsFileCommandDelimeter_") || Line(line) != line {
			t.Fatalf("Line(%q) = %q", text, line)
		}
	})
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	if got := Clip("ééééé", 8); got != "éé..." {
		t.Errorf("got %q", got)
	}
}

func TestNearest(t *testing.T) {
	if got := Nearest("chekout", []string{"billing", "chekout-api", "checkout"}); !slices.Equal(got, []string{"checkout", "chekout-api"}) {
		t.Errorf("got %q", got)
	}
}

func TestClipMiddleKeepsTheEnd(t *testing.T) {
	got := ClipMiddle("error: "+strings.Repeat("é", 100)+" is invalid", 31)
	if want := "error: ...ééééé is invalid"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
