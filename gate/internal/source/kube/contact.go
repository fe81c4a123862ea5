package kube

import (
	"errors"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// startingServer is how long an API server that is starting may refuse some requests while it allows others.
const startingServer = 2 * time.Second

// contact is the state of the gate's contact with the API server: which requests
// are failing, and which it has allowed or denied. A request is known by its
// retrier. While any is failing, the gate is blind, and the loop is told so.
type contact struct {
	emit func(model.Change)

	mu        sync.Mutex
	contacted bool
	failing   map[*retrier]bool
	lastError string
	allowed   map[permission]bool
	allowedAt time.Time // of the latest request that went through
	denials   map[query]error
}

type permission struct {
	query
	watch bool
}

func newContact(emit func(model.Change)) *contact {
	return &contact{emit: emit, failing: map[*retrier]bool{}, allowed: map[permission]bool{}, denials: map[query]error{}}
}

// answered notes a request that went through.
func (c *contact) answered(request *retrier, q query, watch bool) {
	c.mu.Lock()
	c.contacted, c.allowed[permission{q.forRBAC(), watch}] = true, true
	c.allowedAt, request.refusal = time.Now(), refusal{}
	c.mu.Unlock()
	c.forget(request)
}

// forget takes a request off the list of failing ones.
func (c *contact) forget(request *retrier) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.failing[request] {
		return
	}
	if delete(c.failing, request); len(c.failing) == 0 {
		c.lastError = ""
		c.emit(model.Change{Op: model.OpSight})
	}
}

// failed notes that the view is incomplete until this request goes through.
func (c *contact) failed(request *retrier, err error, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failing[request] = true
	if message == c.lastError {
		return
	}
	c.lastError = message
	change := model.Change{Op: model.OpBlind, Message: message}
	if silence, ok := errors.AsType[*silenceError](err); ok {
		change.Stale = silence.lasted
	}
	c.emit(change)
}

// refusal is the history of a request that is being refused, though it was allowed before.
type refusal struct {
	since time.Time
	// alone is set once other requests are known to have gone through meanwhile.
	alone bool
}

// noteDenial reports whether err is a lasting refusal, and remembers it if so. An API server
// that is starting refuses everything for a moment. So a right that the gate had counts
// as withdrawn only when the request is refused both before and after another is allowed.
func (c *contact) noteDenial(request *retrier, q query, watch bool, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, q := &request.refusal, q.forRBAC()
	switch {
	case !denied(err):
		*r = refusal{}
	case !c.allowed[permission{q, watch}], c.denials[q] != nil, r.alone:
		c.contacted, c.denials[q] = true, err
		return true
	case r.since.IsZero():
		r.since = time.Now()
	default:
		r.alone = c.allowedAt.Sub(r.since) >= startingServer
	}
	return false
}

// denial returns the lasting refusal that the query has met before, or nil.
func (c *contact) denial(q query) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.denials[q.forRBAC()]
}

func (c *contact) status() (contacted bool, lastError string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.contacted, c.lastError
}
