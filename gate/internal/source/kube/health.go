package kube

import (
	"errors"
	"sync"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// health knows which requests are failing, and what the API server allows.
type health struct {
	emit func(model.Change)

	mu        sync.Mutex
	contacted bool
	failing   map[*retrier]bool
	lastError string
	allowed   map[permission]bool
	denials   map[query]error
}

type permission struct {
	query
	watch bool
}

func newHealth(emit func(model.Change)) *health {
	return &health{emit: emit, failing: map[*retrier]bool{}, allowed: map[permission]bool{}, denials: map[query]error{}}
}

// answered notes a request that went through.
func (h *health) answered(who *retrier, q query, watch bool) {
	h.mu.Lock()
	h.contacted, h.allowed[permission{q.right(), watch}] = true, true
	h.mu.Unlock()
	h.forget(who)
}

// forget takes a request off the list of failing ones.
func (h *health) forget(who *retrier) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.failing[who] {
		return
	}
	if delete(h.failing, who); len(h.failing) == 0 {
		h.lastError = ""
		h.emit(model.Change{Op: model.OpSight})
	}
}

// failed notes that the view is incomplete until this request goes through.
func (h *health) failed(who *retrier, err error, message string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failing[who] = true
	if message == h.lastError {
		return
	}
	h.lastError = message
	change := model.Change{Op: model.OpBlind, Message: message}
	if silence, ok := errors.AsType[*silenceError](err); ok {
		change.Stale = silence.lasted
	}
	h.emit(change)
}

// deny reports whether err is a lasting refusal, and remembers it if so. An API
// server that is starting refuses, for a moment, what it allowed before.
func (h *health) deny(q query, watch bool, err error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !denied(err) || h.allowed[permission{q.right(), watch}] {
		return false
	}
	h.contacted, h.denials[q.right()] = true, err
	return true
}

// denial returns the refusal that the query has met before, or nil.
func (h *health) denial(q query) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.denials[q.right()]
}

func (h *health) status() (contacted bool, lastError string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.contacted, h.lastError
}
