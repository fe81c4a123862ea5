package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// transcript logs the output of one request's commands, and keeps its last lines.
type transcript struct {
	session *Session
	role    model.CommandRole

	mu     sync.Mutex
	output sanitize.Output
	lines  []string
}

func newTranscript(s *Session, role model.CommandRole) *transcript {
	t := &transcript{session: s, role: role, output: sanitize.Output{Secrets: &s.Secrets}}
	if s.onGitHub() { // the command expects later steps of the job to mask the value too
		t.output.PassOn = func(value string) { _ = s.GitHub.Mask(value) } // a closed log shows nothing
	}
	return t
}

type transcriptKey struct{}

// withTranscript gives a request its transcript. It travels in the context, since a tool stands between a request and its commands.
func withTranscript(ctx context.Context, s *Session, role model.CommandRole) context.Context {
	return context.WithValue(ctx, transcriptKey{}, newTranscript(s, role))
}

// transcriptOf returns the transcript of the request. What a tool runs outside any request counts as part of the deploy.
func transcriptOf(ctx context.Context, s *Session) *transcript {
	if t, ok := ctx.Value(transcriptKey{}).(*transcript); ok {
		return t
	}
	return newTranscript(s, model.RoleDeploy)
}

func (t *transcript) say(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	line = t.output.Line(line)
	t.session.Note(result.NoteLine, string(t.role)+": "+line)
	if strings.TrimSpace(line) == "" {
		return
	}
	t.lines = append(t.lines[max(len(t.lines)+1-keptLines, 0):], line)
}

func (t *transcript) lastLines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lines)
}
