package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/OWNER/rollout-gate/gate/internal/source/feed"
)

const (
	// firstContact is how long a cluster may take to answer at all.
	firstContact = 20 * time.Second
	// busyBytes is how much must arrive, while a request hears nothing, to show that
	// it is queued behind other answers on a slow link. Pings and handshakes are far less.
	busyBytes = 16 << 10
	// maxQueued is how long a request may be taken to be queued.
	maxQueued = time.Minute
)

func silentFor(lasted time.Duration) error {
	return &feed.SilenceError{Lasted: lasted, Message: fmt.Sprintf("no answer from the API server, or from the credential plugin, for %s", lasted)}
}

// link tells a slow link to the API server from a dead one.
type link struct {
	// received counts the bytes of every connection.
	received atomic.Int64
	// arriving counts the answers, other than watches, whose bodies are being read.
	arriving atomic.Int32
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// counting returns a dialer whose connections add to received.
func (l *link) counting(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return countedConn{conn, &l.received}, nil
	}
}

type countedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

// endIfSilent calls end after limit, or later if the link is busy meanwhile, unless stop is called first.
func (l *link) endIfSilent(limit time.Duration, end context.CancelCauseFunc) (stop func()) {
	var stopped atomic.Bool
	var check func(waited time.Duration, before int64)
	check = func(waited time.Duration, before int64) {
		switch now := l.received.Load(); {
		case stopped.Load():
		case now-before >= busyBytes && waited < maxQueued:
			time.AfterFunc(limit, func() { check(waited+limit, now) })
		default:
			end(silentFor(waited))
		}
	}
	before := l.received.Load()
	first := time.AfterFunc(limit, func() { check(limit, before) })
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}

// untilFirstContact returns a context that ends after firstContact, but not in the middle of an answer.
func (l *link) untilFirstContact(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for wait := firstContact; ; wait = time.Second {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return
			}
			if l.arriving.Load() == 0 {
				return
			}
		}
	}()
	return ctx, cancel
}

// watchedReader ends a request whose body stops coming. It times only the
// wait for the server, and not the time that its caller takes.
type watchedReader struct {
	io.Reader
	link  *link
	limit time.Duration
	end   context.CancelCauseFunc
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.link.endIfSilent(r.limit, r.end)()
	return r.Reader.Read(p)
}

// pingIdleConnections closes an HTTP/2 connection that is silent for 18 s, where client-go takes 45 s.
// Many watches need several connections, and the heartbeat tests only the one that it is on.
func pingIdleConnections(transport http.RoundTripper) http.RoundTripper {
	switch t := transport.(type) {
	case *http.Transport:
		t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 8 * time.Second}
	case utilnet.RoundTripperWrapper:
		pingIdleConnections(t.WrappedRoundTripper())
	}
	return transport
}
