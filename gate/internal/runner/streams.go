package runner

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

// A write to a pipe that nobody reads blocks, and no context interrupts it. The types
// here wait for a slow reader as any program would, but not past --timeout or a signal.

// lastChance is how long a write may still block once the run is overdue.
const lastChance = time.Second

var errNoReader = errors.New("nothing reads it")

// patience is closed when a signal has come, or --timeout has run out.
type patience <-chan struct{}

// wait runs a job that may block. If patience ends first, the job is left behind.
func (p patience) wait(job func() error) error {
	done := make(chan error, 1)
	go func() { done <- job() }()
	select {
	case err := <-done:
		return err
	case <-p:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(lastChance):
		return errNoReader
	}
}

// stream is a pipe, a terminal or a device. Once it has given up on its reader, every write fails at once.
type stream struct {
	out      io.Writer
	patience patience
	// after, if set, is a log whose lines must come out before what is written here.
	after *logStream

	mu     sync.Mutex
	gaveUp bool
}

func (s *stream) Write(text []byte) (written int, err error) {
	if s.after != nil {
		s.after.flush()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Each chunk gets its own last chance, so a reader that is only slow gets everything.
	for chunk := range slices.Chunk(bytes.Clone(text), 32<<10) {
		if s.gaveUp {
			return written, errNoReader
		}
		err := s.patience.wait(func() error {
			_, err := s.out.Write(chunk)
			return err
		})
		s.gaveUp = errors.Is(err, errNoReader)
		if err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// logStream queues its lines, so that a log which nobody reads delays neither the
// verdict nor a write to the cluster. It reports no error: a lost log must not change the verdict.
type logStream struct {
	stream
	queue  chan func()
	closed chan struct{}
}

func newLogStream(out io.Writer, p patience) *logStream {
	l := &logStream{stream: stream{out: out, patience: p}, queue: make(chan func(), 4096), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case job := <-l.queue:
				job()
			case <-l.closed:
				return
			}
		}
	}()
	return l
}

func (l *logStream) Write(text []byte) (int, error) {
	line := bytes.Clone(text)
	select {
	case l.queue <- func() { _, _ = l.stream.Write(line) }:
	case <-l.closed:
	}
	return len(text), nil
}

// flush returns once the lines so far are written, or given up on.
func (l *logStream) flush() {
	done := make(chan struct{})
	l.queue <- func() { close(done) }
	<-done
}

func (l *logStream) close() {
	l.flush()
	close(l.closed)
}

// underlying returns the writer that the caller of Run gave.
func underlying(w io.Writer) io.Writer {
	switch w := w.(type) {
	case *stream:
		return w.out
	case *logStream:
		return w.out
	}
	return w
}
