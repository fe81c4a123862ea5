package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// Progress prints append-only lines. Each begins with the time, so that text
// from the cluster never starts a line, where a CI runner would take it for a command.
// It is safe for concurrent use.
type Progress struct {
	Out     io.Writer
	Style   Style
	Secrets *sanitize.Secrets

	mu    sync.Mutex
	named bool
}

// NameEachLine makes every later line say which workload it is about.
func (p *Progress) NameEachLine() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.named = true
}

// Say prints one line.
func (p *Progress) Say(at time.Duration, about model.Ref, line result.Line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := []string{p.Style.paint(faint, clock(at))}
	if about != (model.Ref{}) && (p.named || line.Kind == result.NoteLine) {
		parts = append(parts, sanitize.Line(about.String()))
	}
	switch {
	case line.Kind == result.WarningLine:
		parts = append(parts, p.Style.paint(yellow, "warning"))
	case line.Kind == result.ActionLine:
		parts = append(parts, p.Style.paint(cyan, "action"))
	case line.Step > 0:
		const widest = 20
		width := min(line.Steps, widest)
		filled := min((line.Step*width+line.Steps-1)/max(line.Steps, 1), width)
		parts = append(parts, fmt.Sprintf("[%s%s] step %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), line.Step, line.Steps))
	}
	_, _ = fmt.Fprintln(p.Out, strings.Join(append(parts, sanitise(p.Secrets, line.Text)), "  ")) // a closed log must not change the verdict
}

func clock(d time.Duration) string {
	s := int(d.Seconds())
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%02d:%02d", s/60, s%60)
}
