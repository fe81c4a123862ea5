package kube

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/connrotation"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// These tests run on a virtual clock, against a server that has no Rollouts.

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// follow starts a source whose nth watch, counted from 1, is served by watch.
func follow(t *testing.T, watch func(n int, r *http.Request, stream *io.PipeWriter) error) (*Source, *atomic.Int32) {
	var watches atomic.Int32
	transport := roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.URL.Query().Get("watch") == "" {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"metadata":{"resourceVersion":"1"},"items":[]}`))}, nil
		}
		body, stream := io.Pipe()
		go func() {
			<-r.Context().Done()
			stream.CloseWithError(r.Context().Err())
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, watch(int(watches.Add(1)), r, stream)
	})
	secrets := &sanitize.Secrets{}
	client := &Client{
		server: &url.URL{Scheme: "https", Host: "127.0.0.1"}, http: &http.Client{Transport: transport},
		dialer: connrotation.NewDialer(nil), plans: kind.PlanOf, silenceLimit: 10 * time.Second,
	}
	source := client.Follow([]model.Ref{{Kind: model.KindRollout, Namespace: "shop", Name: "web"}}, decode.New(secrets, nil, nil), time.Now(), 0)
	t.Cleanup(source.Close)
	return source, &watches
}

// awaitOp returns the next change of that kind, and its time.
func awaitOp(t *testing.T, source *Source, op model.Op, limit time.Duration) (model.Change, time.Duration) {
	t.Helper()
	for {
		change, at := source.Next(t.Context(), limit)
		if change.Op == op {
			return change, at
		}
		if change.Op == model.OpFault || at >= limit {
			t.Fatalf("got %+v at %s, and no %q", change, at, op)
		}
	}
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
		if change.Stale != watchSilenceLimit {
			t.Errorf("got %s of stale view, want %s", change.Stale, watchSilenceLimit)
		}
	})
}

func TestRequestRates(t *testing.T) {
	for name, c := range map[string]struct {
		lives   time.Duration
		perHour int32
	}{
		"quiet watch":             {watchLength, 6 * 60},
		"proxy that drops it all": {0, 40 * 60},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source, watches := follow(t, func(_ int, _ *http.Request, stream *io.PipeWriter) error {
					time.AfterFunc(c.lives, func() { _ = stream.Close() })
					return nil
				})
				awaitOp(t, source, model.OpTick, time.Hour)
				if n := watches.Load(); n < 100 || n > c.perHour {
					t.Errorf("got %d watches in an hour, want at most %d", n, c.perHour)
				}
			})
		})
	}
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
