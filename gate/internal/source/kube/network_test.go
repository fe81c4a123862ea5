package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

func TestRequestQueuedOnABusyLinkIsNoSilence(t *testing.T) {
	for name, c := range map[string]struct {
		bytesASecond int64
		ends         time.Duration
	}{"idle": {0, 10 * time.Second}, "only pings": {40, 10 * time.Second}, "1 Mbit/s": {125_000, maxQueued}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var l link
				ctx, end := context.WithCancelCause(t.Context())
				defer l.endIfSilent(10*time.Second, end)()
				for ; ctx.Err() == nil; time.Sleep(time.Second) {
					l.received.Add(c.bytesASecond)
				}
				if silence := feed.Silence(context.Cause(ctx)); silence != c.ends {
					t.Errorf("ended after %s, want %s", silence, c.ends)
				}
			})
		})
	}
}

func TestFirstAnswerMayTakeAnyTimeToArrive(t *testing.T) {
	s := &server{rollouts: []model.Ref{web}}
	s.instead = func(c *call) (*http.Response, error) {
		if c.resource != "rollouts" || c.watch {
			return nil, nil
		}
		response, stream := c.stream()
		go func() {
			for _, b := range []byte(s.list(c, 1)) {
				time.Sleep(time.Second)
				if _, err := stream.Write([]byte{b}); err != nil {
					return
				}
			}
		}()
		return response, nil
	}
	synctest.Test(t, func(t *testing.T) {
		if matches, err := s.client().Select(t.Context(), web.Kind, web.Namespace, ""); len(matches) != 1 || err != nil {
			t.Errorf("selected %v, %v", matches, err)
		}
		if _, at := awaitOp(t, s.follow(t, web), model.OpList, time.Hour); at < 2*firstContact {
			t.Errorf("the list came at %s, too soon to show anything", at)
		}
	})
}

func TestForeignAnswerIsDescribed(t *testing.T) {
	for want, response := range map[string]func() *http.Response{
		`200 OK with the web page "Sign in & go"`: func() *http.Response {
			return reply(http.StatusOK, "text/html", `<html><title>Sign in &amp; go</title><input value="s3cr3t">`)
		},
		`200 OK with "upstream is restarting"`:   func() *http.Response { return reply(http.StatusOK, "text/plain", "upstream is restarting") },
		`200 OK with "{"error":"no session"}"`:   func() *http.Response { return reply(http.StatusOK, "application/json", `{"error":"no session"}`) },
		`200 OK with nothing`:                    func() *http.Response { return reply(http.StatusOK, "application/json", "") },
		`502 Bad Gateway with the web page "Oh"`: func() *http.Response { return reply(http.StatusBadGateway, "text/html", "<title>Oh</title>") },
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{rollouts: []model.Ref{web}}
				source := s.follow(t, web)
				changesUntil(t, source, 5*time.Second)
				s.answerInstead(func(*call) (*http.Response, error) { return response(), nil })
				change, _ := awaitOp(t, source, model.OpBlind, 20*time.Second)
				if !strings.Contains(change.Message, want) || strings.Contains(change.Message, "s3cr3t") {
					t.Errorf("got %q", change.Message)
				}
				if slices.ContainsFunc(changesUntil(t, source, 10*time.Minute), func(c model.Change) bool { return c.Op == model.OpSight }) {
					t.Error("the outage ended, and so would never reach --max-outage")
				}
				s.answerInstead(nil)
				awaitOp(t, source, model.OpSight, 11*time.Minute)
			})
		})
	}
}

func TestRefusalOfWhatWasAllowed(t *testing.T) {
	for name, c := range map[string]struct {
		refused   func(*call) bool
		withdrawn bool
	}{
		"one right is withdrawn":        {func(c *call) bool { return c.resource == "events" }, true},
		"a starting server refuses all": {func(*call) bool { return true }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{rollouts: []model.Ref{web}}
				source := s.follow(t, web)
				changesUntil(t, source, 5*time.Second)
				s.answerInstead(func(request *call) (*http.Response, error) {
					if c.refused(request) {
						return reply(http.StatusForbidden, "application/json", `{"message":"no right"}`), nil
					}
					return nil, nil
				})
				source.Read(web)
				time.AfterFunc(25*time.Second, func() { s.answerInstead(nil) })
				read, _ := awaitOp(t, source, model.OpRead, time.Minute)
				at := slices.IndexFunc(read.Batches, func(b model.Batch) bool { return b.Collection == model.Events })
				if events := read.Batches[at]; (events.Unreadable == "no right") != c.withdrawn || events.Late {
					t.Errorf("got %+v", events)
				}
			})
		})
	}
}

func TestRoundTripsOfAFreshRead(t *testing.T) {
	const roundTrip = 300 * time.Millisecond
	for name, c := range map[string]struct {
		changed bool
		want    time.Duration
	}{"the workload is as it was last seen": {false, roundTrip}, "it has changed, so its needs are listed after it": {true, 2 * roundTrip}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{rollouts: []model.Ref{web}, roundTrip: roundTrip}
				source := s.follow(t, web)
				changesUntil(t, source, 5*time.Second)
				if c.changed {
					s.changeRollouts()
				}
				source.Read(web)
				read, at := awaitOp(t, source, model.OpRead, time.Minute)
				unread := slices.ContainsFunc(read.Batches, func(b model.Batch) bool { return b.Unreadable != "" })
				if took := at - 5*time.Second; took != c.want || len(read.Batches) != 4 || unread {
					t.Errorf("took %s, want %s; got %+v", took, c.want, read.Batches)
				}
			})
		})
	}
}

func TestCheckWrites(t *testing.T) {
	const roundTrip = 300 * time.Millisecond
	for name, c := range map[string]struct {
		allows     func(attributes) bool
		roundTrips int
		refusal    string
	}{
		"a Role for each namespace":       {func(attributes) bool { return true }, 3, ""},
		"Roles that name their workloads": {func(a attributes) bool { return a.Name != "" }, 7, ""},
		"two of them are left out": {
			func(a attributes) bool { return a.Name != "" && a.Name != "app-70" && a.Name != "app-99" },
			7, `may not patch rollouts/status "app-70" in namespace "team-17"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{roundTrip: roundTrip, instead: func(request *call) (*http.Response, error) {
					var review struct {
						Spec struct{ ResourceAttributes attributes }
					}
					if request.Method == http.MethodPost && json.NewDecoder(request.Body).Decode(&review) == nil && c.allows(review.Spec.ResourceAttributes) {
						return reply(http.StatusCreated, "application/json", `{"status":{"allowed":true}}`), nil
					}
					return reply(http.StatusOK, "application/json", "{}"), nil
				}}
				client, start := s.client(), time.Now()
				client.link.received.Add(1)
				err := client.CheckWrites(t.Context(), fleet(), true)
				if c.refusal == "" && err != nil || c.refusal != "" && (!result.HasReason(err, result.Forbidden) || !strings.Contains(err.Error(), c.refusal)) {
					t.Errorf("got %v, want %q", err, c.refusal)
				}
				if took := int(time.Since(start) / roundTrip); took > c.roundTrips {
					t.Errorf("took %d round trips, want at most %d", took, c.roundTrips)
				}
			})
		})
	}
}

// FuzzAnswer gives any bytes as the answer to a list and to a watch. A list that
// is taken for whole must be JSON with a version, or the gate would judge half of one.
func FuzzAnswer(f *testing.F) {
	f.Add(`{"kind":"PodList","metadata":{"resourceVersion":"7"},"items":[{"metadata":{"name":"a","resourceVersion":"6"}}]}`)
	f.Add(`{"items":null,"metadata":{"resourceVersion":"7"}}`)
	f.Add(`{"type":"ADDED","object":{"metadata":{"name":"a","resourceVersion":"8"}}}` + "\n" + `{"type":"ERROR","object":{"code":410}}`)
	f.Add("<html><title>Sign in</title>")
	f.Fuzz(func(t *testing.T, body string) {
		client := (&server{instead: func(*call) (*http.Response, error) { return reply(http.StatusOK, "application/json", body), nil }}).client()
		r := subscribeToNeed(access.Need{Resource: access.Pods}, web).request()
		check := func(raw []byte) {
			if !json.Valid(raw) {
				t.Errorf("got the object %q", raw)
			}
		}
		if l, err := client.list(t.Context(), r, func(_ decode.Head, raw []byte) error { check(raw); return nil }); err == nil {
			if err := json.NewDecoder(strings.NewReader(body)).Decode(new(json.RawMessage)); err != nil || l.version == "" {
				t.Errorf("a list with version %q was taken for whole: %v", l.version, err)
			}
		}
		_, _ = client.watch(t.Context(), r, "1", shortWatch, watchHandler{
			connected: func(bool) {},
			changed:   func(_ bool, _ decode.Head, raw []byte) error { check(raw); return nil },
		})
	})
}
