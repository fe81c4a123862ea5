package faultproxy

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"time"
)

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// shiftTimestamps moves every timestamp in a reply. Its length stays the same.
func (p *Proxy) shiftTimestamps(response *http.Response) {
	p.mu.Lock()
	shift := p.shift
	p.mu.Unlock()
	if shift != 0 {
		response.Body = &shiftedBody{Closer: response.Body, lines: bufio.NewReader(response.Body), shift: shift}
	}
}

type shiftedBody struct {
	io.Closer
	lines   *bufio.Reader
	shift   time.Duration
	current chunk
}

func (b *shiftedBody) Read(buffer []byte) (int, error) {
	if b.current.spent() {
		line, err := b.lines.ReadBytes('\n')
		b.current = chunk{timestamp.ReplaceAllFunc(line, b.move), err}
	}
	return b.current.Read(buffer)
}

func (b *shiftedBody) move(stamp []byte) []byte {
	t, err := time.Parse(time.RFC3339, string(stamp))
	if err != nil {
		return stamp
	}
	return t.Add(b.shift).AppendFormat(nil, time.RFC3339)
}

// ShiftClock makes the server's clock run ahead by d, in the Date header and in
// the timestamps of replies that begin from now on. Zero ends it.
func (p *Proxy) ShiftClock(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shift = d
}
