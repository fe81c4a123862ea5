package faultproxy

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// OpenWatches returns how many JSON watches are streaming. The faults in this
// file strike only those: they cut between events, which needs a known framing.
func (p *Proxy) OpenWatches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.watches)
}

// DropWatches breaks off every open watch, as a load balancer would.
func (p *Proxy) DropWatches() { p.endWatches(WatchDropped, chunk{err: io.ErrUnexpectedEOF}) }

// EndWatches closes every open watch cleanly, as the API server's own timeout does.
func (p *Proxy) EndWatches() { p.endWatches(WatchEnded, chunk{err: io.EOF}) }

// ExpireWatches ends every open watch with a 410 ERROR event.
func (p *Proxy) ExpireWatches() {
	event, _ := json.Marshal(map[string]any{"type": "ERROR", "object": failure(http.StatusGone, tooOld)}) // plain data
	p.endWatches(WatchExpired, chunk{append(event, '\n'), io.EOF})
}

func (p *Proxy) endWatches(fault Fault, last chunk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.watches {
		s.ending <- last
	}
	p.injected[fault] += len(p.watches)
	clear(p.watches)
}

func (p *Proxy) trackWatch(response *http.Response) error {
	if response.StatusCode != http.StatusOK || !isWatch(response.Request.URL.Query()) ||
		!strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		return nil
	}
	s := &stream{proxy: p, upstream: response.Body, events: make(chan chunk), ending: make(chan chunk, 1), closed: make(chan struct{})}
	go s.split()
	response.Body = s
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[s] = true
	return nil
}

// chunk is some of a stream, and the error that follows it, if any.
type chunk struct {
	data []byte
	err  error
}

func (c *chunk) spent() bool { return len(c.data) == 0 && c.err == nil }

func (c *chunk) Read(buffer []byte) (int, error) {
	if len(c.data) == 0 {
		return 0, c.err
	}
	n := copy(buffer, c.data)
	c.data = c.data[n:]
	return n, nil
}

// stream is the body of a watch that can be ended between two events.
type stream struct {
	proxy          *Proxy
	upstream       io.ReadCloser
	events, ending chan chunk
	closed         chan struct{}
	current        chunk
}

func (s *stream) split() {
	lines := bufio.NewReader(s.upstream)
	for {
		line, err := lines.ReadBytes('\n')
		select {
		case s.events <- chunk{line, err}:
		case <-s.closed:
			return
		}
		if err != nil {
			return
		}
	}
}

func (s *stream) Read(buffer []byte) (int, error) {
	if s.current.spent() {
		select {
		case s.current = <-s.ending:
		case s.current = <-s.events:
		}
	}
	return s.current.Read(buffer)
}

func (s *stream) Close() error {
	s.proxy.mu.Lock()
	delete(s.proxy.watches, s)
	s.proxy.mu.Unlock()
	close(s.closed)
	return s.upstream.Close()
}
