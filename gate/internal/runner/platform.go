package runner

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/OWNER/rollout-gate/gate/internal/report"
)

func (r *Runner) onGitHub() bool { return r.Env.Get("GITHUB_ACTIONS") == "true" }

func isTerminal(w io.Writer) bool {
	f, ok := underlying(w).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (r *Runner) style(w io.Writer) report.Style {
	var style report.Style
	switch {
	case r.onGitHub():
		style.Fold = report.GitHubGroups
	case r.Env.Get("GITLAB_CI") == "true":
		style.Fold = report.GitLabSections(time.Now)
	}
	colourTerminal := isTerminal(w) && r.Env.Get("TERM") != "dumb"
	showsColour := style.Fold != nil || colourTerminal
	style.Colour = showsColour && r.Env.Get("NO_COLOR") == ""
	return style
}
