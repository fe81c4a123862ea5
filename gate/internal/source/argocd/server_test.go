package argocd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	commit         = "1111111111111111111111111111111111111111"
	requestTimeout = 10 * time.Second
)

var shop = model.Ref{Kind: model.KindApplication, Name: "shop"}

func rolloutRef(i int) model.Ref {
	return model.Ref{Kind: model.KindRollout, Namespace: "shop", Name: fmt.Sprint("web", i)}
}

// fakeArgoCD serves a synced app whose Rollouts stand at a manual pause, each with a
// ReplicaSet and three pods. What the real one answers is tested in e2e.
type fakeArgoCD struct {
	rollouts int
	// answers holds the body for each last part of a path, and objects each object by name.
	answers, objects map[string]string
	// front, if it is set, gets each request in the server's place.
	front atomic.Pointer[http.HandlerFunc]
}

func newFakeArgoCD(rollouts int) *fakeArgoCD {
	f := &fakeArgoCD{rollouts: rollouts, objects: map[string]string{}}
	var nodes, resources, manifests []string
	add := func(group, kind, name, ownerKind, owner, rest string) {
		owners := ""
		if owner != "" {
			owners = fmt.Sprintf(`{"kind":%q,"name":%q,"uid":%[2]q,"controller":true}`, ownerKind, owner)
		}
		nodes = append(nodes, fmt.Sprintf(`{"group":%q,"version":"v1","kind":%q,"namespace":"shop","name":%q,"uid":%[3]q,"resourceVersion":"7","parentRefs":[%s]}`, group, kind, name, owners))
		f.objects[name] = fmt.Sprintf(`{"kind":%q,"metadata":{"namespace":"shop","name":%q,"uid":%[2]q,"resourceVersion":"7","generation":1,"ownerReferences":[%s],
			"labels":{"rollouts-pod-template-hash":"new"},"annotations":{"rollout.argoproj.io/revision":"2"}},%s}`, kind, name, owners, rest)
	}
	const podSpec = `"spec":{"containers":[{"name":"app","image":"web:2"}]}`
	for i := range rollouts {
		name := rolloutRef(i).Name
		add("argoproj.io", "Rollout", name, "", "", `"spec":{"replicas":3,"template":{`+podSpec+`},"strategy":{"canary":{"steps":[{"pause":{}}]}}},
			"status":{"observedGeneration":"1","phase":"Paused","currentPodHash":"new","stableRS":"old","currentStepIndex":0,"controllerPause":true,
			"replicas":3,"updatedReplicas":3,"availableReplicas":3,"pauseConditions":[{"reason":"CanaryPauseStep","startTime":"2000-01-01T00:00:00Z"}]}`)
		add("apps", "ReplicaSet", name+"-new", "Rollout", name, `"spec":{"replicas":3,"template":{`+podSpec+`}},"status":{"replicas":3,"availableReplicas":3}`)
		for _, pod := range []string{"a", "b", "c"} {
			add("", "Pod", name+"-new-"+pod, "ReplicaSet", name+"-new", podSpec+`,"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}`)
		}
		resources = append(resources, fmt.Sprintf(`{"group":"argoproj.io","kind":"Rollout","namespace":"shop","name":%q,"status":"Synced"}`, name))
		manifests = append(manifests, f.objects[name])
	}
	f.answers = map[string]string{
		"shop": fmt.Sprintf(`{"metadata":{"name":"shop"},"spec":{"source":{"repoURL":"https://git.example.com/shop"}},
			"status":{"sync":{"status":"Synced","revision":%q},"resources":[%s]}}`, commit, strings.Join(resources, ",")),
		"resource-tree": `{"nodes":[` + strings.Join(nodes, ",") + `]}`,
		"manifests":     asJSON(map[string]any{"manifests": manifests}),
		"events":        `{"items":[{"metadata":{"name":"e","resourceVersion":"7"},"involvedObject":{"kind":"Rollout"},"type":"Warning","message":"careful"}]}`,
		"logs":          `{"result":{"content":"no database","podName":"web0-new-a"}}` + "\n" + `{"result":{"last":true}}`,
		"metadata":      `{}`,
		"syncwindows":   `{}`,
	}
	return f
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (f *fakeArgoCD) body(r *http.Request) string {
	if name := path.Base(r.URL.Path); name != "resource" {
		return f.answers[name]
	}
	return asJSON(map[string]string{"manifest": f.objects[r.URL.Query().Get("resourceName")]})
}

func (f *fakeArgoCD) answer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, f.body(r))
}

// intercept gives a handler the requests whose path ends so, from now on.
func (f *fakeArgoCD) intercept(suffix string, handler http.HandlerFunc) {
	f.front.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			handler(w, r)
		} else {
			f.answer(w, r)
		}
	})))
}

func (f *fakeArgoCD) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if front := f.front.Load(); front != nil {
		(*front)(w, r)
	} else {
		f.answer(w, r)
	}
}

// pipes is a listener in memory. The clock of synctest stands still while a real socket is awaited.
type pipes struct {
	accepted chan net.Conn
	close    func()
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p.accepted; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { p.close(); return nil }

func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.accepted <- far
	return near, nil
}

// connect returns a client whose own transport leads to the fake.
func (f *fakeArgoCD) connect(t *testing.T) *Client {
	t.Helper()
	plans := map[model.Kind]access.Plan{}
	for _, k := range kind.All() {
		plans[k.Name] = k.Plan
	}
	c, err := Connect(Config{Server: "http://localhost", Token: "a-token", RequestTimeout: requestTimeout, Secrets: &sanitize.Secrets{}, Plans: plans})
	if err != nil {
		t.Fatal(err)
	}
	accepted := make(chan net.Conn)
	listener, server := pipes{accepted, sync.OnceFunc(func() { close(accepted) })}, &http.Server{Handler: f}
	c.http.Transport.(*http.Transport).DialContext = listener.dial
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		time.Sleep(time.Minute) // for dials and handlers that are under way
		_ = server.Close()
	})
	return c
}

func (f *fakeArgoCD) targets() []model.Target {
	var targets []model.Target
	for i := range f.rollouts {
		targets = append(targets, model.Target{Ref: rolloutRef(i), App: shop.Name})
	}
	return append(targets, model.Target{Ref: shop, App: shop.Name, Commit: commit})
}

// follow opens the app and starts to poll it. Call it inside synctest.Test.
func (f *fakeArgoCD) follow(t *testing.T) *Source {
	t.Helper()
	c := f.connect(t)
	app, err := c.Open(t.Context(), shop, commit)
	if err != nil {
		t.Fatal(err)
	}
	s := c.Follow([]*App{app}, f.targets(), decode.New(&sanitize.Secrets{}, nil, nil), time.Now(), 25)
	t.Cleanup(s.Close)
	return s
}

// await returns the next change of that sort about the target. An outage that is not awaited fails the test.
func await(t *testing.T, s *Source, op model.Op, target model.Ref) model.Change {
	t.Helper()
	for limit := s.Now() + 10*time.Minute; ; {
		switch change, _ := s.Next(t.Context(), limit); {
		case change.Op == op && change.Target == target:
			return change
		case change.Op == model.OpTick, change.Op == model.OpBlind && op != model.OpSight, change.Op == model.OpFault:
			t.Fatalf("got %q (%s), want %q of %v", change.Op, change.Message, op, target)
		}
	}
}
