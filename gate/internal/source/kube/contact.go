package kube

import (
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

// startingServer is how long an API server that is starting may refuse some requests while it allows others.
const startingServer = 2 * time.Second

// contact is the state of the gate's contact with the API server: which requests
// it has allowed or denied. A request is known by its retrier.
type contact struct {
	feed *feed.Feed

	mu        sync.Mutex
	contacted bool
	allowed   map[permission]bool
	allowedAt time.Time // of the latest request that went through
	denials   map[query]error
}

type permission struct {
	query
	watch bool
}

func newContact(f *feed.Feed) *contact {
	return &contact{feed: f, allowed: map[permission]bool{}, denials: map[query]error{}}
}

// answered notes a request that went through.
func (c *contact) answered(request *retrier, q query, watch bool) {
	c.mu.Lock()
	c.contacted, c.allowed[permission{q.forRBAC(), watch}] = true, true
	c.allowedAt, request.refusal = time.Now(), refusal{}
	c.mu.Unlock()
	c.feed.Recovered(request)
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

// made reports whether the API server has ever answered.
func (c *contact) made() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.contacted
}
