// Package report renders progress and the result: as text, JSON, Markdown,
// JUnit, dotenv and GitHub Actions commands. It decides nothing.
//
// Every renderer expects a run that has been through Clean.
package report

import (
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/argo"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/plain"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const maxText = 4000

// Sanitise is the one way by which foreign text reaches any output.
func Sanitise(secrets *plain.Secrets, text string) string {
	// Masking first and last: cleaning can join a secret, and masking can leave a command.
	return plain.Line(plain.Clip(secrets.Mask(plain.Line(secrets.Mask(text))), maxText))
}

// Clean returns the run with all its text sanitised.
func Clean(secrets *plain.Secrets, run result.Run) result.Run {
	return run.Map(func(text string) string { return Sanitise(secrets, text) })
}

// Style is what a log can show.
type Style struct {
	Colour bool
	// Fold wraps lines that are folded away, where the log can do that.
	Fold Folder
}

// Folder returns the lines that open and close a part of a log that can be
// folded. It starts out folded only if collapsed is set.
type Folder func(title string, collapsed bool) (open string, shut func() string)

// GitLabSections folds by GitLab's collapsible sections.
func GitLabSections(now func() time.Time) Folder {
	return func(title string, collapsed bool) (string, func() string) {
		name := fmt.Sprintf("rollout_gate_%08x", crc32.ChecksumIEEE([]byte(title)))
		mark := func(edge, options string) string {
			return fmt.Sprintf("\x1b[0Ksection_%s:%d:%s%s\r\x1b[0K", edge, now().Unix(), name, options)
		}
		options := ""
		if collapsed {
			options = "[collapsed=true]"
		}
		return mark("start", options) + title + "\n", func() string { return mark("end", "") + "\n" }
	}
}

const (
	red, green, yellow, cyan = "1;31", "1;32", "1;33", "36"
	faint                    = "2"
)

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func verdictColour(v result.Verdict) string {
	switch v {
	case result.Passed:
		return green
	case result.Paused, result.Cancelled:
		return yellow
	default:
		return red
	}
}

// Progress prints append-only lines. Each begins with the time, so that no
// foreign text is ever at the start of one. It is safe for concurrent use.
type Progress struct {
	Out     io.Writer
	Style   Style
	Secrets *plain.Secrets

	mu    sync.Mutex
	named bool
}

// NameEachLine makes every later line say which Rollout it is about.
func (p *Progress) NameEachLine() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named = true
}

// Say prints one line.
func (p *Progress) Say(at time.Duration, about argo.Key, line judge.Line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := []string{p.Style.paint(faint, clock(at))}
	if about != (argo.Key{}) && (p.named || line.Kind == judge.NoteLine) {
		parts = append(parts, plain.Line(about.String()))
	}
	switch {
	case line.Kind == judge.WarningLine:
		parts = append(parts, p.Style.paint(yellow, "warning"))
	case line.Kind == judge.ActionLine:
		parts = append(parts, p.Style.paint(cyan, "action"))
	case line.Step > 0:
		const widest = 20
		width := min(line.Steps, widest)
		filled := min((line.Step*width+line.Steps-1)/max(line.Steps, 1), width)
		parts = append(parts, fmt.Sprintf("[%s%s] step %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), line.Step, line.Steps))
	}
	_, _ = fmt.Fprintln(p.Out, strings.Join(append(parts, Sanitise(p.Secrets, line.Text)), "  ")) // a closed log must not change the verdict
}

func clock(d time.Duration) string {
	s := int(d.Seconds())
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%02d:%02d", s/60, s%60)
}
