package faultproxy

import (
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// Link is a long or narrow line to a server. It relays TCP, so the handshakes of TCP and TLS cost their round trips too.
type Link struct {
	// RoundTrip is the latency there and back.
	RoundTrip time.Duration
	// BitsPerSecond is what all connections share towards the client; 0 for no limit.
	BitsPerSecond int

	socket net.Listener
	mu     sync.Mutex
	// freeAt is when the line will have carried all that it has been given.
	freeAt time.Time
}

// Interpose starts to relay on a loopback port, and changes access to go through it.
func (l *Link) Interpose(access *cluster.Access) error {
	server, err := url.Parse(access.Server)
	if err != nil {
		return err
	}
	if l.socket, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	access.Server = server.Scheme + "://" + l.socket.Addr().String()
	go func() {
		for {
			client, err := l.socket.Accept()
			if err != nil {
				return
			}
			go l.relay(client, server.Host)
		}
	}()
	return nil
}

// Close stops accepting connections. Each open one lasts until either side ends it.
func (l *Link) Close() { _ = l.socket.Close() }

func (l *Link) relay(client net.Conn, address string) {
	time.Sleep(l.RoundTrip) // the TCP handshake, which the kernel has made at once
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	go l.carry(server, client, func(int) {})
	l.carry(client, server, l.awaitTurn)
}

// carry copies one direction, half a round trip late, and then closes the receiving side.
func (l *Link) carry(to, from net.Conn, pace func(bytes int)) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for {
			data := make([]byte, 8<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			pace(n)
			inFlight <- packet{data[:n], time.Now().Add(l.RoundTrip / 2)}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if that side has gone, the other direction closes this one's source
	}
	_ = to.Close()
}

func (l *Link) awaitTurn(bytes int) {
	if l.BitsPerSecond == 0 {
		return
	}
	l.mu.Lock()
	if now := time.Now(); l.freeAt.Before(now) {
		l.freeAt = now
	}
	l.freeAt = l.freeAt.Add(time.Duration(8*bytes) * time.Second / time.Duration(l.BitsPerSecond))
	sent := l.freeAt
	l.mu.Unlock()
	time.Sleep(time.Until(sent))
}
