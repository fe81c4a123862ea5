package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/util/connrotation"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

var web = model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: "web"}

// server stands in for an API server, on a virtual clock. It has Rollouts that are in the
// middle of an update and nothing else, and ends each watch when it was asked to.
type server struct {
	rollouts  []model.Ref
	roundTrip time.Duration
	http1     bool

	mu       sync.Mutex
	version  int
	requests []*call
	// instead answers a request in the server's place, unless it returns nil and no error.
	instead func(*call) (*http.Response, error)
}

// call is a request that the server got.
type call struct {
	*http.Request
	at       time.Time
	resource string
	watch    bool
	length   time.Duration
}

func (s *server) answerInstead(instead func(*call) (*http.Response, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instead = instead
}

func (s *server) changeRollouts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
}

func (s *server) calls(fits func(*call) bool) []*call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(c *call) bool { return !fits(c) })
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	c := &call{Request: r, at: time.Now(), resource: path.Base(r.URL.Path), watch: r.URL.Query().Has("watch")}
	c.length, _ = time.ParseDuration(r.URL.Query().Get("timeoutSeconds") + "s")
	s.mu.Lock()
	s.requests = append(s.requests, c)
	instead, version := s.instead, s.version+1
	s.mu.Unlock()
	select {
	case <-time.After(s.roundTrip):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	if instead != nil {
		if response, err := instead(c); response != nil || err != nil {
			return response, err
		}
	}
	if !c.watch {
		return reply(http.StatusOK, "application/json", s.list(c, version)), nil
	}
	response, stream := c.stream()
	if s.http1 {
		response.ProtoMajor = 1
	}
	time.AfterFunc(c.length, func() { _ = stream.Close() })
	return response, nil
}

func (s *server) list(c *call, version int) string {
	var items []string
	for _, r := range s.rollouts {
		if name, byName := strings.CutPrefix(c.URL.Query().Get("fieldSelector"), "metadata.name="); strings.HasSuffix(c.URL.Path, "/"+r.Namespace+"/rollouts") && (!byName || name == r.Name) {
			items = append(items, fmt.Sprintf(`{"metadata":{"name":%q,"uid":%[1]q,"resourceVersion":"%d"},"spec":{"strategy":{"canary":{"steps":[{"analysis":{}}]}}}}`, r.Name, version))
		}
	}
	return fmt.Sprintf(`{"metadata":{"resourceVersion":"%d"},"items":[%s]}`, version, strings.Join(items, ","))
}

func reply(status int, contentType, body string) *http.Response {
	return &http.Response{
		StatusCode: status, Status: fmt.Sprint(status, " ", http.StatusText(status)), ProtoMajor: 2,
		Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body)),
	}
}

// stream returns an answer whose body is what is written to the pipe.
func (c *call) stream() (*http.Response, *io.PipeWriter) {
	response := reply(http.StatusOK, "application/json", "")
	body, stream := io.Pipe()
	response.Body = body
	go func() {
		<-c.Context().Done()
		stream.CloseWithError(c.Context().Err())
	}()
	return response, stream
}

func (s *server) client() *Client {
	return &Client{
		server: &url.URL{Scheme: "https", Host: "127.0.0.1"}, http: &http.Client{Transport: s},
		dialer: connrotation.NewDialer(nil), plans: kind.PlanOf, silenceLimit: 10 * time.Second,
	}
}

func (s *server) follow(t *testing.T, workloads ...model.Ref) *Source {
	source := s.client().Follow(workloads, decode.New(&sanitize.Secrets{}, nil, nil), time.Now(), 0)
	t.Cleanup(source.Close)
	return source
}

// fleet names four Rollouts in each of 30 namespaces.
func fleet() []model.Ref {
	var refs []model.Ref
	for i := range 120 {
		refs = append(refs, model.Ref{Kind: model.KindRollout, Namespace: fmt.Sprint("team-", i/4), Name: fmt.Sprint("app-", i)})
	}
	return refs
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

// changesUntil returns every change up to that time.
func changesUntil(t *testing.T, source *Source, limit time.Duration) []model.Change {
	var changes []model.Change
	for {
		change, _ := source.Next(t.Context(), limit)
		if change.Op == model.OpTick {
			return changes
		}
		changes = append(changes, change)
	}
}
