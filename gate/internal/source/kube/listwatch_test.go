package kube

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// follow starts a source on a server with no Rollouts, whose nth watch, counted from 1, is served by watch.
func follow(t *testing.T, watch func(n int, r *http.Request, stream *io.PipeWriter) error) (*Source, *atomic.Int32) {
	var watches atomic.Int32
	s := &server{instead: func(c *call) (*http.Response, error) {
		if !c.watch {
			return nil, nil
		}
		response, stream := c.stream()
		if err := watch(int(watches.Add(1)), c.Request, stream); err != nil {
			return nil, err
		}
		return response, nil
	}}
	return s.follow(t, web), &watches
}

func bookmark(stream io.Writer, version int) {
	_, _ = fmt.Fprintf(stream, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"%d"}}}`, version)
}

func TestWatchIsRetriedAfterLivingOverFifteenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resumedFrom := make(chan string, 1)
		source, watches := follow(t, func(n int, r *http.Request, stream *io.PipeWriter) error {
			switch {
			case n == 1:
				go func() {
					for version := 2; version <= 121; version++ {
						time.Sleep(10 * time.Second)
						bookmark(stream, version)
					}
					stream.CloseWithError(io.ErrUnexpectedEOF)
				}()
			case n < 700: // an outage that also lasts over 15 minutes
				return errors.New("connection refused")
			case n == 700:
				resumedFrom <- r.URL.Query().Get("resourceVersion")
			}
			return nil
		})
		_, lost := awaitOp(t, source, model.OpBlind, time.Hour)
		_, back := awaitOp(t, source, model.OpSight, 2*time.Hour)
		if lost < 20*time.Minute || back-lost < 16*time.Minute {
			t.Errorf("lost at %s and back at %s after %d tries: the retries did not keep their pace", lost, back, watches.Load())
		}
		if version := <-resumedFrom; version != "121" {
			t.Errorf("resumed from version %s, want that of the last bookmark", version)
		}
	})
}

func TestSilentWatchIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _ := follow(t, func(int, *http.Request, *io.PipeWriter) error { return nil })
		change, _ := awaitOp(t, source, model.OpBlind, 20*time.Second)
		awaitOp(t, source, model.OpSight, 20*time.Second)
		if change.Stale != shortWatch+watchSlack {
			t.Errorf("got %s of stale view, want %s", change.Stale, shortWatch+watchSlack)
		}
	})
}

func TestDroppedWatchesAreRetriedAtAPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, watches := follow(t, func(_ int, _ *http.Request, stream *io.PipeWriter) error { return stream.Close() })
		lists := len(changesUntil(t, source, time.Hour))
		if n := int(watches.Load()); n < 100 || n > 40*60 || lists < n/maxDrops {
			t.Errorf("got %d watches and %d lists in an hour", n, lists)
		}
	})
}

func TestWorkloadAddedLaterIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, watches := follow(t, func(int, *http.Request, *io.PipeWriter) error { return nil })
		first, _ := awaitOp(t, source, model.OpList, time.Second)
		added := model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "api"}
		source.Add([]model.Ref{first.Target, added})
		if change, _ := awaitOp(t, source, model.OpList, time.Second); change.Target != added {
			t.Errorf("got a list for %s, want one for %s", change.Target, added)
		}
		if synctest.Wait(); watches.Load() != 2 {
			t.Errorf("got %d watches, want one for each workload", watches.Load())
		}
	})
}
