package argocd

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

const (
	// gitTime is how long Argo CD may take to fetch and render before its answer begins. Its controller can overwrite
	// a request to refresh in its own cache, and then finds it only at its next periodic look, up to 3 minutes later.
	gitTime = 4 * time.Minute
	// probeEvery is how often, in that time, the gate checks that Argo CD is still there.
	probeEvery = 4 * time.Second
)

// watchedReader ends a request whose body stops coming. One that comes slowly may take any time.
type watchedReader struct {
	io.Reader
	limit time.Duration
	end   context.CancelCauseFunc
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer endAfter(r.limit, r.end).Stop()
	return r.Reader.Read(p[:min(len(p), 4<<10)]) // within one chunk of an answer, net/http returns only once p is full
}

func endAfter(limit time.Duration, end context.CancelCauseFunc) *time.Timer {
	return time.AfterFunc(limit, func() { end(&feed.SilenceError{Lasted: limit, Message: "no answer for " + result.Duration(limit)}) })
}

// probe tells an Argo CD that is busy with git from one that has gone silent. Until
// ctx ends it repeats a small request, and it calls end if that gets no answer either.
func (c *Client) probe(ctx context.Context, app model.Ref, end context.CancelCauseFunc) {
	for {
		select {
		case <-time.After(probeEvery):
		case <-ctx.Done():
			return
		}
		if err := c.get(ctx, request{app: app, path: "syncwindows"}, new(json.RawMessage)); feed.Silence(err) > 0 {
			end(err)
		}
	}
}
