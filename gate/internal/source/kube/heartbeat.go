package kube

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// shortWatch is the length of a watch that proves its connection alive by ending on time.
	// Nothing else notices a proxy that stays up, and answers pings, while its upstream hangs.
	shortWatch = 12 * time.Second
	// watchSlack is how late the end of a watch may be.
	watchSlack = 4 * time.Second
	// The other watches are renewed only in case one has died alone.
	leastLongWatch, mostLongWatch = 4 * time.Minute, 8 * time.Minute
)

// longWatch picks a length at random, so that many watches are not renewed at once.
func longWatch() time.Duration {
	return (leastLongWatch + rand.N(mostLongWatch-leastLongWatch)).Truncate(time.Second)
}

// heartbeat lets one short watch prove the connection alive for all the others, which can
// then be long. Whenever that proof breaks, they are renewed, since any may be dead.
type heartbeat struct {
	mu sync.Mutex
	// holder is the short watch. It is on workloads, so its failure makes the gate blind.
	holder *listWatch
	// holderFailed is set from a failure of the holder until it connects again.
	holderFailed bool
	// allShort is set while the holder's fate says nothing of the others.
	allShort bool
	// unbroken ends when the proof breaks.
	unbroken   context.Context
	breakProof context.CancelFunc
}

func newHeartbeat() *heartbeat {
	h := &heartbeat{}
	h.unbroken, h.breakProof = context.WithCancel(context.Background())
	return h
}

// lease returns how long the next request of a watch may last, and a context that ends if it must be renewed sooner.
func (h *heartbeat) lease(lw *listWatch) (time.Duration, context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holder == nil && lw.watchesWorkloads() {
		h.holder = lw
	}
	if h.holder == lw || h.allShort {
		return shortWatch, context.Background()
	}
	return lw.longLength, h.unbroken
}

// connected notes that a watch has begun. It can vouch for the others if it shares their
// connection, and came at once: a proxy that buffers would hold a long watch back for minutes.
func (h *heartbeat) connected(lw *listWatch, multiplexed bool, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holder != lw {
		return
	}
	h.allShort = !multiplexed || took >= shortWatch/2
	if h.allShort || h.holderFailed {
		h.renewOthers()
	}
	h.holderFailed = false
}

// failed notes a failed request. The others are renewed only after it, to spare a server in trouble.
func (h *heartbeat) failed(lw *listWatch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.holderFailed = h.holderFailed || h.holder == lw
}

// ended notes that a watch is over for good. If it was the holder, the next to be renewed takes its place.
func (h *heartbeat) ended(lw *listWatch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holder == lw {
		h.holder = nil
		h.renewOthers()
	}
}

func (h *heartbeat) renewOthers() {
	h.breakProof()
	h.unbroken, h.breakProof = context.WithCancel(context.Background())
}
