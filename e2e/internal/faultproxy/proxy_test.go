package faultproxy_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

const (
	listPath  = "/pods"
	watchPath = "/pods?watch=true"
	event     = `{"type":"ADDED"}` + "\n"
)

// upstream sends a watch one event and half of another, then holds it open.
func upstream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Seen-Authorization", r.Header.Get("Authorization"))
	if r.URL.Query().Has("watch") {
		_, _ = io.WriteString(w, event+`{"type":`)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

type fixture struct {
	*testing.T
	proxy  *faultproxy.Proxy
	client *http.Client
}

func overBothProtocols(t *testing.T, test func(fixture)) {
	for name, http2 := range map[string]bool{"http1": false, "http2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewTLSServer(http.HandlerFunc(upstream))
			t.Cleanup(server.Close)
			proxy, err := faultproxy.Start(server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(proxy.Close)
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(proxy.CA)
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: http2}
			f := fixture{t, proxy, &http.Client{Transport: transport, Timeout: 20 * time.Second}}
			if got := f.expect(listPath, http.StatusOK); (got.ProtoMajor == 2) != http2 {
				t.Fatalf("the proxy spoke %s", got.Proto)
			}
			test(f)
		})
	}
}

func (f fixture) get(ctx context.Context, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.proxy.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer token")
	response, err := f.client.Do(request)
	if err == nil {
		f.Cleanup(func() { _ = response.Body.Close() })
	}
	return response, err
}

func (f fixture) expect(path string, status int) *http.Response {
	f.Helper()
	response, err := f.get(f.Context(), path)
	if err != nil {
		f.Fatal(err)
	}
	if response.StatusCode != status {
		f.Fatalf("GET %s: %s, want %d", path, response.Status, status)
	}
	return response
}

// watch returns an open watch whose first event has arrived.
func (f fixture) watch() io.Reader {
	f.Helper()
	body := bufio.NewReader(f.expect(watchPath, http.StatusOK).Body)
	if line, err := body.ReadString('\n'); line != event {
		f.Fatalf("first event %q, %v", line, err)
	}
	return body
}

func (f fixture) injected(fault faultproxy.Fault, want int) {
	f.Helper()
	if got := f.proxy.Injected(fault); got != want {
		f.Errorf("%s: injected %d, want %d", fault, got, want)
	}
}

func TestPlannedAnswersRunOut(t *testing.T) {
	overBothProtocols(t, func(f fixture) {
		f.proxy.RejectWatches(1)
		f.proxy.Throttle(1, 1500*time.Millisecond)
		f.proxy.Fail(2, http.StatusServiceUnavailable)
		if got := f.expect(listPath, http.StatusTooManyRequests).Header.Get("Retry-After"); got != "2" {
			f.Errorf("Retry-After %q", got)
		}
		f.expect(listPath, http.StatusServiceUnavailable)
		f.expect(listPath, http.StatusServiceUnavailable)
		if got := f.expect(listPath, http.StatusOK).Header.Get("Seen-Authorization"); got != "Bearer token" {
			f.Errorf("upstream saw Authorization %q", got)
		}
		f.expect(watchPath, http.StatusGone)
		f.watch()
		f.injected(faultproxy.WatchGone, 1)
		f.injected(faultproxy.Throttled, 1)
		f.injected(faultproxy.ServerError, 2)
		if log := f.proxy.Requests(); len(log) != 7 || !log[5].IsWatch() || log[5].Status != http.StatusGone {
			f.Errorf("log: %+v", log)
		}
	})
}

func TestWatchesEndBetweenEvents(t *testing.T) {
	overBothProtocols(t, func(f fixture) {
		body := f.watch()
		f.proxy.ExpireWatches()
		if rest, err := io.ReadAll(body); err != nil || !strings.HasPrefix(string(rest), `{"object":`) || !strings.Contains(string(rest), `"code":410`) {
			f.Errorf("expired: %q, %v", rest, err)
		}
		body = f.watch()
		f.proxy.EndWatches()
		if rest, err := io.ReadAll(body); err != nil || len(rest) > 0 {
			f.Errorf("ended: %q, %v", rest, err)
		}
		body = f.watch()
		f.proxy.DropWatches()
		if _, err := io.ReadAll(body); err == nil {
			f.Error("a dropped watch ended cleanly")
		}
		f.proxy.DropWatches()
		f.injected(faultproxy.WatchDropped, 1)
	})
}

func TestOutageBreaksOldAndNewConnections(t *testing.T) {
	overBothProtocols(t, func(f fixture) {
		body := f.watch()
		f.proxy.StartOutage()
		if _, err := io.ReadAll(body); err == nil {
			f.Error("the watch ended cleanly")
		}
		if _, err := f.get(f.Context(), listPath); err == nil {
			f.Error("a request got through")
		}
		if f.proxy.Injected(faultproxy.ConnectionRefused) == 0 {
			f.Error("no refusal was counted")
		}
		f.proxy.EndOutage()
		f.expect(listPath, http.StatusOK)
	})
}

func TestSilenceSparesNewConnections(t *testing.T) {
	overBothProtocols(t, func(f fixture) {
		f.proxy.Silence()
		ctx, cancel := context.WithTimeout(f.Context(), 300*time.Millisecond)
		defer cancel()
		if _, err := f.get(ctx, listPath); !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("on the silent connection: %v", err)
		}
		f.client.Transport = f.client.Transport.(*http.Transport).Clone()
		f.client.Transport.(*http.Transport).TLSNextProto = nil // or the clone shares the old HTTP/2 pool
		f.expect(listPath, http.StatusOK)
		f.injected(faultproxy.ConnectionSilenced, 1)
		if log := f.proxy.Requests(); len(log) != 2 || log[1].Conn != 2 {
			f.Errorf("log: %+v", log)
		}
	})
}

func TestHookAnswersWithShiftedDate(t *testing.T) {
	overBothProtocols(t, func(f fixture) {
		f.proxy.ShiftClock(time.Hour)
		f.proxy.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
			faultproxy.WriteStatus(w, http.StatusUnauthorized, "expired")
			return true
		})
		date, err := http.ParseTime(f.expect(listPath, http.StatusUnauthorized).Header.Get("Date"))
		if err != nil || time.Until(date) < 59*time.Minute {
			f.Errorf("Date %s, %v", date, err)
		}
		f.proxy.SetHook(nil)
		f.expect(listPath, http.StatusOK)
	})
}
