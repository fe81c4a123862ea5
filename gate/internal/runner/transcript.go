package runner

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// transcript logs the output of one request's commands, and keeps its last lines.
type transcript struct {
	session *Session
	role    model.CommandRole

	mu    sync.Mutex
	lines []string
}

type transcriptKey struct{}

// withTranscript gives a request its transcript. It travels in the context, since a tool stands between a request and its commands.
func withTranscript(ctx context.Context, s *Session, role model.CommandRole) context.Context {
	return context.WithValue(ctx, transcriptKey{}, &transcript{session: s, role: role})
}

// transcriptOf returns the transcript of the request. What a tool runs outside any request counts as part of the deploy.
func transcriptOf(ctx context.Context, s *Session) *transcript {
	if t, ok := ctx.Value(transcriptKey{}).(*transcript); ok {
		return t
	}
	return &transcript{session: s, role: model.RoleDeploy}
}

func (t *transcript) say(line string) {
	t.session.Note(result.NoteLine, string(t.role)+": "+line)
	if strings.TrimSpace(line) == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines[max(len(t.lines)+1-keptLines, 0):], line)
}

func (t *transcript) lastLines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.lines)
}
