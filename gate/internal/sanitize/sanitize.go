// Package sanitize handles text from a cluster or a user. It decodes it, guesses at
// a mistyped name, and above all makes it safe to show: it can then neither
// command a terminal or a CI runner, nor carry a credential.
package sanitize

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// Whole sequences go, so that a coloured log stays readable. Any escape
	// that this misses still loses its ESC byte below.
	terminalEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))`)
	// Runners act on these anywhere in a line.
	bracketCommand = regexp.MustCompile(`(?i)##(vso|teamcity)?\[`)
	marks          = strings.NewReplacer(
		"section_start:", "section_start :",
		"section_end:", "section_end :",
		"_GitHubActionsFileCommandDelimeter_", "_GitHubActionsFileCommand Delimeter_",
	)
)

// Line returns s as one line of printable text with no runner command in it.
// Cleaning a clean line changes nothing.
func Line(s string) string {
	if s = strings.ToValidUTF8(s, "?"); strings.Contains(s, "\x1b") {
		s = terminalEscape.ReplaceAllString(s, "")
	}
	if s = strings.Map(printable, s); strings.Contains(s, "##") {
		s = bracketCommand.ReplaceAllString(s, "##$1 [")
	}
	for broken := marks.Replace(s); broken != s; broken = marks.Replace(s) {
		s = broken
	}
	// GitHub trims leading space before it looks for "::name::".
	if rest := strings.TrimLeftFunc(s, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		s = s[:len(s)-len(rest)] + ": " + rest[1:]
	}
	return s
}

func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.IsGraphic(r):
		return r
	}
	return -1
}

const cutMark = "..."

// Clip cuts s to at most limit bytes, on a character boundary, and marks the cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit-len(cutMark), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + cutMark
}

// ClipMiddle is Clip for a text whose end matters too, as that of a long error does. It keeps more of the end than of the start.
func ClipMiddle(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head := Clip(s, limit/3)
	start := min(len(s)-limit+len(head), len(s))
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return head + s[start:]
}
