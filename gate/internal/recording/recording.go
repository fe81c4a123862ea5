// Package recording writes the changes of a run as JSON Lines, and plays them
// back on a virtual clock. docs/recordings.md describes the format.
package recording

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

const (
	format = "rollout-gate-recording"
	// version rises only when an older reader would misjudge the new format.
	version = 2
)

// Header describes the recorded run.
type Header struct {
	// Version is the format that the file was written in, and so says what evidence
	// it cannot hold. A Writer ignores it, and writes the newest.
	Version int
	// Gate is the version of the program that wrote it.
	Gate  string
	Start time.Time
	// Flags holds the flags that bear on the verdict, as they were typed.
	Flags   map[string][]string
	Targets []model.Target
	// Warnings are those about the whole run, which a replay gives again.
	Warnings []result.Warning
}

// Entry is one change, with its time.
type Entry struct {
	// Millis is the time since the run began.
	Millis int64
	model.Change
}

const opEnd = "end"

func (e Entry) at() time.Duration { return time.Duration(e.Millis) * time.Millisecond }

// Writer writes a recording as the run goes.
type Writer struct {
	out *bufio.Writer
	sum hash.Hash
	err error
}

// NewWriter starts a recording.
func NewWriter(w io.Writer, h Header) *Writer {
	r := &Writer{out: bufio.NewWriter(w), sum: sha256.New()}
	first := convert[header](h)
	first.Format, first.Version = format, version
	r.line(first)
	return r
}

// Add writes a change. Any error is kept for Close.
func (w *Writer) Add(at time.Duration, c model.Change) {
	w.line(convert[entry](Entry{Millis: at.Milliseconds(), Change: c}))
}

// Close writes the last line, without which the recording counts as cut off.
func (w *Writer) Close(at time.Duration) error {
	w.line(entry{Millis: at.Milliseconds(), change: change{Op: opEnd}, SHA256: verbatim(hex.EncodeToString(w.sum.Sum(nil)))})
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

func (w *Writer) line(value any) {
	if w.err == nil {
		w.err = json.NewEncoder(io.MultiWriter(w.out, w.sum)).Encode(value)
	}
}
