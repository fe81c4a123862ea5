// Package faultproxy is a TLS reverse proxy that stands between a client and an
// API server and misbehaves on request. It has no credentials of its own: the
// client's Authorization header passes through.
package faultproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/util/cert"
)

// Proxy is a running proxy. Its methods may be called at any time, from hooks too.
type Proxy struct {
	URL string
	CA  []byte // PEM, for a kubeconfig

	server    *http.Server
	transport *http.Transport
	forward   *httputil.ReverseProxy

	mu       sync.Mutex
	conns    map[*conn]bool
	lastConn int
	watches  map[*stream]bool
	requests []Request
	injected map[Fault]int
	planned  []answer
	outage   bool
	shift    time.Duration
	hook     Hook
	onPatch  func()
}

type serverIdentity struct {
	chain       []byte
	certificate tls.Certificate
}

// identity is shared by all proxies: making the keys costs more than a whole test.
var identity = sync.OnceValues(func() (serverIdentity, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return serverIdentity{}, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	return serverIdentity{chain, certificate}, err
})

// Start listens on a free loopback port and forwards to the API server at
// upstream, whose certificate must be signed by the given PEM authority.
func Start(upstream string, upstreamCA []byte) (*Proxy, error) {
	target, err := url.Parse(upstream)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(upstreamCA) {
		return nil, errors.New("the upstream CA holds no certificate")
	}
	own, err := identity()
	if err != nil {
		return nil, err
	}
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	p := &Proxy{
		URL:       "https://" + socket.Addr().String(),
		CA:        own.chain,
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true},
		conns:     map[*conn]bool{},
		watches:   map[*stream]bool{},
		injected:  map[Fault]int{},
	}
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding") // so that bodies can be read
		},
		Transport:     p.transport,
		FlushInterval: -1,
		ModifyResponse: func(response *http.Response) error {
			p.shiftTimestamps(response)
			return p.trackWatch(response)
		},
		ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			WriteStatus(w, http.StatusBadGateway, err.Error())
		},
	}
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{own.certificate}},
		ErrorLog:  quiet,
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, c.(*tls.Conn).NetConn().(*conn).id)
		},
	}
	go func() { _ = p.server.ServeTLS(listener{socket, p}, "", "") }() // until Close
	return p, nil
}

// Close stops the proxy and closes every connection, silenced ones included.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resetConns()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	w = p.record(w, r)
	p.mu.Lock()
	hook, onPatch := p.hook, p.onPatch
	p.mu.Unlock()
	if onPatch != nil && r.Method == http.MethodPatch {
		onPatch()
	}
	if hook != nil && hook(w, r) {
		return
	}
	if a, planned := p.nextAnswer(r); planned {
		a.write(w)
		return
	}
	p.forward.ServeHTTP(w, r)
}

// LoseAnswer passes a request on to the API server, and gives the client a 502 in place of the answer. It is for hooks.
func (p *Proxy) LoseAnswer(w http.ResponseWriter, r *http.Request) {
	p.forward.ServeHTTP(httptest.NewRecorder(), r)
	WriteStatus(w, http.StatusBadGateway, "injected fault: the answer was lost")
}

// OnPatch has a function called as each PATCH arrives, whatever the hook does with it.
func (p *Proxy) OnPatch(call func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onPatch = call
}

// Hook sees each request before any planned fault, on the request's own
// goroutine. It may block, or change the request; if it has answered, it returns true.
type Hook func(w http.ResponseWriter, r *http.Request) (answered bool)

// SetHook replaces the hook. Nil removes it.
func (p *Proxy) SetHook(hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}
