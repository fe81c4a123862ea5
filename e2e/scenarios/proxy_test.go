package scenarios

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/faultproxy"
)

func (g *gate) struck(fault faultproxy.Fault) func() {
	return func() { g.eventually(string(fault), func() bool { return g.proxy.Injected(fault) > 0 }) }
}

// repeatedly does something until the gate exits.
func (g *gate) repeatedly(every time.Duration, do func()) {
	go func() {
		for ; g.running(); time.Sleep(every) {
			do()
		}
	}()
}

// shortestRetry is the shortest time after which a request that got this status was sent again.
func (g *gate) shortestRetry(status int) time.Duration {
	var shortest time.Duration
	requests := g.proxy.Requests()
	for i, r := range requests {
		again := slices.IndexFunc(requests[i+1:], func(next faultproxy.Request) bool {
			return next.Path == r.Path && next.Query.Encode() == r.Query.Encode()
		})
		if r.Status == status && r.IsWatch() && again >= 0 {
			if wait := requests[i+1+again].Time.Sub(r.Time); shortest == 0 || wait < shortest {
				shortest = wait
			}
		}
	}
	return shortest
}

// hold makes the proxy keep back the requests that fit until release is called.
func (g *gate) hold(fits func(*http.Request) bool) (release func()) {
	released := make(chan struct{})
	g.proxy.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
		if fits(r) {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return false
	})
	return sync.OnceFunc(func() { close(released) })
}

func isRead(r *http.Request) bool { return r.URL.Query().Get("watch") == "" }

func isPatch(r *http.Request) bool { return r.Method == http.MethodPatch }

// ownersManager is the field manager of a write that changes only managedFields.
const ownersManager = "rollout-gate-owners"

// awaitPatch returns once the gate has sent a write, whatever becomes of it.
func (g *gate) awaitPatch() {
	g.Helper()
	g.eventually("the gate to write", func() bool { return g.sent(func(r faultproxy.Request) bool { return r.Method == http.MethodPatch }) })
}

// patches returns the writes that the gate sent and the API server accepted,
// less the touches with which it wakes a controller that has missed one, and the writes that change only the owners of fields.
func (g *gate) patches() []faultproxy.Request {
	return slices.DeleteFunc(g.proxy.Requests(), func(r faultproxy.Request) bool {
		changesNothing := slices.Contains([]string{"rollout-gate-touch", ownersManager}, r.Query.Get("fieldManager")) || r.Query.Has("dryRun")
		return r.Method != "PATCH" || r.Status != 200 || changesNothing
	})
}

func (g *gate) sent(fits func(faultproxy.Request) bool) bool {
	return slices.ContainsFunc(g.proxy.Requests(), fits)
}
