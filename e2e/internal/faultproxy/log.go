package faultproxy

import (
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Fault is one kind of misbehaviour.
type Fault string

// The faults, each with the method that causes it and what Injected counts.
const (
	WatchDropped       Fault = "watch dropped"       // DropWatches: watches
	WatchEnded         Fault = "watch ended"         // EndWatches: watches
	WatchExpired       Fault = "watch expired"       // ExpireWatches: watches
	WatchGone          Fault = "watch gone"          // RejectWatches: replies
	Throttled          Fault = "throttled"           // Throttle: replies
	ServerError        Fault = "server error"        // Fail: replies
	ConnectionDropped  Fault = "connection dropped"  // DropConnections, StartOutage: connections
	ConnectionRefused  Fault = "connection refused"  // StartOutage: attempts to connect
	ConnectionSilenced Fault = "connection silenced" // Silence: connections
	DateShifted        Fault = "date shifted"        // ShiftClock: replies
)

// Request is one entry in the proxy's log.
type Request struct {
	Time   time.Time // of arrival
	Method string
	Path   string
	Query  url.Values
	Conn   int // TCP connections are numbered from 1
	Status int // 0 until the reply begins
}

// IsWatch reports whether the request opened, or tried to open, a watch.
func (r Request) IsWatch() bool { return isWatch(r.Query) }

func isWatch(query url.Values) bool { return query.Get("watch") == "true" || query.Get("watch") == "1" }

// Requests returns the log in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Injected returns how often a fault has struck. A test should check it: a
// fault that found nothing to strike proves nothing.
func (p *Proxy) Injected(fault Fault) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.injected[fault]
}

func (p *Proxy) record(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	id, _ := r.Context().Value(connKey{}).(int)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, Request{Time: time.Now(), Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Conn: id})
	return &reply{ResponseWriter: w, proxy: p, entry: len(p.requests) - 1}
}

// reply sees every header go out, whoever wrote it.
type reply struct {
	http.ResponseWriter
	proxy *Proxy
	entry int
	begun bool
}

func (r *reply) WriteHeader(status int) {
	r.begun = true
	p := r.proxy
	p.mu.Lock()
	p.requests[r.entry].Status = status
	if p.shift != 0 {
		r.Header().Set("Date", time.Now().Add(p.shift).UTC().Format(http.TimeFormat))
		p.injected[DateShifted]++
	}
	p.mu.Unlock()
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(data []byte) (int, error) {
	if !r.begun {
		r.WriteHeader(http.StatusOK)
	}
	return r.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush a stream.
func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }
