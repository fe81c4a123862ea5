package argocd

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
	"github.com/OWNER/rollout-gate/gate/internal/source/logtail"
)

// FuzzAnswer puts any status and body in the place of one sort of answer. The source must then
// refuse with a reason, report an outage or answer the read: it may never just fall silent.
func FuzzAnswer(f *testing.F) {
	usual := newFakeArgoCD(1)
	parts := append(slices.Sorted(maps.Keys(usual.answers)), "resource")
	add := func(part string, status uint16, body string) { f.Add(uint8(slices.Index(parts, part)), status, body) }
	for _, part := range parts {
		add(part, 200, usual.body(httptest.NewRequest(http.MethodGet, "/"+part+"?resourceName=web0", nil)))
		add(part, 200, "<title>Sign in</title>")
		add(part, 200, "{}")
		add(part, 403, `{"error":{"code":7,"message":"rpc error: code = Unknown desc = events is forbidden"}}`)
	}
	add("shop", 200, `{"metadata":{"name":"shop"},"spec":{"sources":[{"chart":"db"},{"targetRevision":"main"}]},"status":{
		"sync":{"status":"OutOfSync","revisions":["1.0","2222222"]},"history":[{"revisions":["1.0"]}],"resources":[{"kind":"Job","status":"OutOfSync"}],
		"operationState":{"phase":"Running","syncResult":{"resources":[{"kind":"Pod","namespace":"shop","name":"web0-new-a","hookType":"PreSync","hookPhase":"Failed"}]}}}}`)
	f.Fuzz(func(t *testing.T, part uint8, status uint16, body string) {
		if status < 200 || status > 599 {
			t.Skip()
		}
		t.Setenv("PATH", "") // so that no git is run
		synctest.Test(t, func(t *testing.T) {
			server, odd := newFakeArgoCD(1), parts[int(part)%len(parts)]
			server.intercept("", func(w http.ResponseWriter, r *http.Request) {
				if path.Base(r.URL.Path) == odd {
					reply(int(status), "application/json", body)(w, r)
				} else {
					server.answer(w, r)
				}
			})
			c := server.connect(t)
			app, err := c.Open(t.Context(), shop, commit)
			if err != nil {
				if _, hasReason := errors.AsType[*result.Problem](err); !hasReason {
					t.Errorf("got an error with no reason: %v", err)
				}
				return
			}
			s, web := c.Follow([]*App{app}, server.targets(), decode.New(&sanitize.Secrets{}, nil, nil), time.Now(), 2), rolloutRef(0)
			defer s.Close()
			s.Read(web)
			s.Logs(web, podLog)
			for read, logged := false, false; !read || !logged; {
				switch change, _ := s.Next(t.Context(), time.Minute); change.Op {
				case model.OpTick:
					t.Fatalf("nothing more came; read: %t, logs: %t", read, logged)
				case model.OpRead, model.OpBlind, model.OpFault:
					read = true
				case model.OpLogs:
					logged = true
					log, unsafe := change.Logs[0], func(line string) bool { return len(line) > logtail.MaxLine || strings.ContainsAny(line, "\n\r\x1b") }
					if len(log.Lines) == 0 && log.Missing == "" || len(log.Lines) > 2 || slices.ContainsFunc(log.Lines, unsafe) {
						t.Errorf("got the log %+v", log)
					}
				}
			}
		})
	})
}

// FuzzConnect checks what is made of ARGOCD_SERVER and ARGOCD_OPTS: an address that
// can be shown, since it has no credential, and the user's token and no other.
func FuzzConnect(f *testing.F) {
	f.Add("argocd.example.com:443", `--grpc-web --grpc-web-root-path /cd -H "X-Team: shop, Authorization: other" --insecure`)
	f.Add("", "--server=localhost:8080 --plaintext --auth-token other")
	f.Add("https://admin:hunter2@argocd.example.com/cd?x=1", "--core 'unclosed")
	f.Fuzz(func(t *testing.T, server, opts string) {
		if o, _ := parseOpts(opts); o.serverCrt+o.clientCrt+o.clientKey != "" {
			t.Skip() // it would read any file
		}
		c, err := Connect(Config{Server: server, Opts: opts, Token: "a-token", Secrets: &sanitize.Secrets{}})
		if err != nil {
			if problem, _ := errors.AsType[*result.Problem](err); problem == nil || problem.Reason != result.BadArgoCDServer {
				t.Errorf("got %#v", err)
			}
			return
		}
		if u := c.base; u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "https" && u.Scheme != "http" {
			t.Errorf("got the address %s", u)
		}
		if got := c.header.Values("Authorization"); !slices.Equal(got, []string{"Bearer a-token"}) {
			t.Errorf("got the credentials %q", got)
		}
	})
}
