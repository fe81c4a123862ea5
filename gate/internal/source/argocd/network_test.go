package argocd

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var (
	everything = model.Ref{}
	podLog     = []model.LogRef{{Namespace: "shop", Pod: "web0-new-a", Container: "app"}}
)

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func reply(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func forbidden(message string) http.HandlerFunc {
	return reply(http.StatusForbidden, "application/json", asJSON(map[string]any{"code": 7, "message": message}))
}

func TestSlowBytesAreNoOutage(t *testing.T) {
	for _, suffix := range []string{"/shop", "/manifests", "/resource-tree", "/resource", "/events", "/logs"} {
		t.Run(suffix[1:], func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeArgoCD(1)
				f.intercept(suffix, func(w http.ResponseWriter, r *http.Request) {
					for i := 0; i < 25 && r.Context().Err() == nil; i++ { // 1 MB in 125 s
						_, _ = io.WriteString(w, strings.Repeat(" ", 40_000))
						time.Sleep(5 * time.Second)
					}
					_, _ = io.WriteString(w, f.body(r))
				})
				s := f.follow(t)
				await(t, s, model.OpList, shop)
				s.Logs(rolloutRef(0), podLog)
				if log := await(t, s, model.OpLogs, rolloutRef(0)).Logs[0]; !slices.Equal(log.Lines, []string{"no database"}) {
					t.Errorf("got %+v", log)
				}
			})
		})
	}
}

func TestSilenceIsFoundInTime(t *testing.T) {
	halfAnAnswer := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"metadata":`)
		_ = http.NewResponseController(w).Flush()
		silent(w, r)
	}
	for name, handler := range map[string]http.HandlerFunc{"no answer": silent, "half an answer": halfAnAnswer} {
		// While the app has an error, some polls begin with a refresh, for which Argo CD may take minutes.
		for after := time.Second; after < 2*refreshEvery; after += 2 * time.Second {
			synctest.Test(t, func(t *testing.T) {
				f := newFakeArgoCD(1)
				f.answers["shop"] = strings.Replace(f.answers["shop"], `"status":{`, `"status":{"conditions":[{"type":"ComparisonError"}],`, 1)
				s := f.follow(t)
				time.Sleep(after)
				f.intercept("", handler)
				began := time.Now()
				blind := await(t, s, model.OpBlind, everything)
				if took := time.Since(began); took > 20*time.Second || blind.Stale < requestTimeout || !strings.Contains(blind.Message, "no answer") {
					t.Errorf("%s after %s: found in %s, as %q with %s of stale view", name, after, took, blind.Message, blind.Stale)
				}
				f.front.Store(nil)
				await(t, s, model.OpSight, everything)
			})
		}
	}
}

func TestRenderingMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeArgoCD(1)
		f.intercept("/manifests", func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(90 * time.Second)
			f.answer(w, r)
		})
		await(t, f.follow(t), model.OpList, shop)
	})
}

func TestForeignAnswerInMidRunIsAnOutage(t *testing.T) {
	const page = "<!DOCTYPE html><html><head><title>Sign in to\n the VPN</title></head></html>"
	for name, c := range map[string]struct {
		suffix  string
		handler http.HandlerFunc
		want    string
	}{
		"a page":                {"", reply(200, "text/html; charset=utf-8", page), `200 OK with the web page "Sign in to the VPN"`},
		"a page for objects":    {"/resource", reply(200, "text/html", page), "Sign in to the VPN"},
		"a page for events":     {"/events", reply(200, "text/html", page), "Sign in to the VPN"},
		"a page that says JSON": {"", reply(200, "application/json", page), "Sign in to the VPN"},
		"a gateway's text":      {"", reply(502, "text/plain", "no healthy upstream"), `502 Bad Gateway with "no healthy upstream"`},
		"nothing":               {"", reply(200, "text/plain", ""), "200 OK with nothing"},
		"other JSON":            {"", reply(200, "application/json", `{"login":"required"}`), "not an Application"},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeArgoCD(1)
			s := f.follow(t)
			await(t, s, model.OpList, shop)
			f.intercept(c.suffix, c.handler)
			if got := await(t, s, model.OpBlind, everything).Message; !strings.Contains(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
			f.front.Store(nil)
			await(t, s, model.OpSight, everything)
		})
	}
}

func TestWithdrawnRightIsAsOneThatWasMissing(t *testing.T) {
	const refusal = `events is forbidden: User "argocd-manager" cannot list resource "events" in API group "" in the namespace "shop"`
	type view struct {
		Events     int
		Unreadable string
		Log        model.Log
	}
	for suffix, c := range map[string]struct {
		handler http.HandlerFunc
		want    view
	}{
		"/events": {forbidden(refusal), view{Unreadable: refusal, Log: model.Log{Lines: []string{"no database"}}}},
		"/logs":   {forbidden("permission denied"), view{Events: 1, Log: model.Log{Missing: "permission denied"}}},
	} {
		for _, fromTheStart := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				f, web := newFakeArgoCD(1), rolloutRef(0)
				if fromTheStart {
					f.intercept(suffix, c.handler)
				}
				s := f.follow(t)
				var snapshot model.Snapshot
				snapshot.Apply(await(t, s, model.OpList, web), 0)
				f.intercept(suffix, c.handler)
				s.Read(web)
				snapshot.Apply(await(t, s, model.OpRead, web), 0)
				s.Logs(web, podLog)
				got := view{len(snapshot.Events), snapshot.Unreadable(model.Events), await(t, s, model.OpLogs, web).Logs[0]}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Errorf("%s, from the start: %t\n%s", suffix, fromTheStart, diff)
				}
			})
		}
	}
}

// Argo CD says no more than this when Kubernetes fails it, so it shows no missing right.
func TestBareDenialOfEventsIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFakeArgoCD(1)
		f.intercept("/events", forbidden("permission denied"))
		await(t, f.follow(t), model.OpBlind, everything)
	})
}

// When --timeout runs out, every judge asks for a read at once, and the loop waits only while answers keep coming.
func TestManyReadsAtALongRoundTrip(t *testing.T) {
	const rollouts, roundTrip = 120, 300 * time.Millisecond
	for _, after := range []time.Duration{0, 3 * time.Second, 7 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			f := newFakeArgoCD(rollouts)
			var underWay, refreshes atomic.Int64
			f.intercept("", func(w http.ResponseWriter, r *http.Request) {
				if n := underWay.Add(1); n > maxReadsAtOnce {
					t.Errorf("%d requests at once", n)
				}
				if r.URL.Query().Has("refresh") {
					refreshes.Add(1)
				}
				time.Sleep(roundTrip)
				underWay.Add(-1)
				f.answer(w, r)
			})
			s := f.follow(t)
			await(t, s, model.OpList, shop)
			time.Sleep(after)
			unanswered := map[model.Ref]bool{}
			for i := range rollouts {
				unanswered[rolloutRef(i)] = true
				s.Read(rolloutRef(i))
				if i == rollouts*4/5 {
					synctest.Wait() // a poll begins before the last ones have asked
				}
			}
			began := s.Now()
			for last := began; len(unanswered) > 0; {
				change, now := s.Next(t.Context(), last+10*roundTrip)
				if change.Op == model.OpTick || now > began+60*roundTrip {
					t.Fatalf("%d reads are open after %s, and the last answer came at %s", len(unanswered), now-began, last-began)
				}
				if change.Op == model.OpRead {
					delete(unanswered, change.Target)
					last = now
				}
			}
			t.Log("all were answered in", s.Now()-began)
			if n := refreshes.Load(); n != 1 {
				t.Errorf("got %d refreshes, want only that of Open", n)
			}
		})
	}
}
