package faultproxy

import (
	"net"
	"sync/atomic"
)

// DropConnections resets every TCP connection.
func (p *Proxy) DropConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injected[ConnectionDropped] += p.resetConns()
}

// StartOutage resets every connection, and each new one until EndOutage. The
// port stays open, so that attempts can be counted and nobody else takes it.
func (p *Proxy) StartOutage() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outage = true
	p.injected[ConnectionDropped] += p.resetConns()
}

// EndOutage accepts connections again.
func (p *Proxy) EndOutage() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outage = false
}

// Silence makes the present connections lose everything in both directions,
// HTTP/2 pings included, and never close, as when a VPN drops. New ones work.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if !c.silent.Swap(true) {
			p.injected[ConnectionSilenced]++
		}
	}
}

// resetConns needs the lock held.
func (p *Proxy) resetConns() int {
	n := len(p.conns)
	for c := range p.conns {
		reset(c.Conn)
	}
	clear(p.conns)
	return n
}

func reset(socket net.Conn) {
	// Both fail only if the socket is closed already.
	_ = socket.(*net.TCPConn).SetLinger(0)
	_ = socket.Close()
}

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c := l.proxy.admit(socket); c != nil {
			return c, nil
		}
	}
}

func (p *Proxy) admit(socket net.Conn) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage {
		p.injected[ConnectionRefused]++
		reset(socket)
		return nil
	}
	p.lastConn++
	c := &conn{Conn: socket, proxy: p, id: p.lastConn}
	p.conns[c] = true
	return c
}

type connKey struct{}

// conn sits below TLS, where silence also swallows alerts and pings.
type conn struct {
	net.Conn
	proxy  *Proxy
	id     int
	silent atomic.Bool
}

func (c *conn) Read(buffer []byte) (int, error) {
	for {
		n, err := c.Conn.Read(buffer)
		if !c.silent.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *conn) Write(data []byte) (int, error) {
	if c.silent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c *conn) Close() error {
	if c.silent.Load() {
		return nil // the client would notice; Proxy.Close does it later
	}
	c.proxy.mu.Lock()
	delete(c.proxy.conns, c)
	c.proxy.mu.Unlock()
	return c.Conn.Close()
}
