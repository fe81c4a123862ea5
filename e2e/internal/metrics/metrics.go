// Package metrics is a loopback server for Argo's web metric provider, whose
// answers a test sets per path.
package metrics

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// Server answers 404 on a path until Set or Fail is called for it.
type Server struct {
	http *httptest.Server

	mu      sync.Mutex
	answers map[string]answer
}

type answer struct {
	status int
	value  any
}

// Start listens on a free loopback port.
func Start() *Server {
	s := &Server{answers: map[string]answer{}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Close stops the server.
func (s *Server) Close() { s.http.Close() }

// URL returns the address to put in a metric's provider.web.url.
func (s *Server) URL(path string) string { return s.http.URL + rooted(path) }

// Set makes path answer {"value": value}, to be read with jsonPath "{$.value}".
func (s *Server) Set(path string, value any) { s.store(path, answer{http.StatusOK, value}) }

// Fail makes path answer with an HTTP error, which Argo counts as a provider error.
func (s *Server) Fail(path string, status int) { s.store(path, answer{status: status}) }

func (s *Server) store(path string, a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[rooted(path)] = a
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	a, known := s.answers[r.URL.Path]
	s.mu.Unlock()

	if !known {
		a.status = http.StatusNotFound
	}
	if a.status != http.StatusOK {
		http.Error(w, http.StatusText(a.status), a.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// Argo passes a metric whose body is empty, so a bad value must be an error.
	if err := json.NewEncoder(w).Encode(map[string]any{"value": a.value}); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func rooted(path string) string { return "/" + strings.TrimPrefix(path, "/") }
