package gate

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/OWNER/rollout-gate/gate/internal/report"
)

func (in *invocation) onGitHub() bool { return in.getenv("GITHUB_ACTIONS") == "true" }

func isTerminal(w io.Writer) bool {
	f, ok := underlying(w).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (in *invocation) style(w io.Writer) report.Style {
	var style report.Style
	switch {
	case in.onGitHub():
		style.Fold = report.GitHubGroups
	case in.getenv("GITLAB_CI") == "true":
		style.Fold = report.GitLabSections(time.Now)
	}
	style.Colour = in.getenv("NO_COLOR") == "" && (style.Fold != nil || isTerminal(w) && in.getenv("TERM") != "dumb")
	return style
}
