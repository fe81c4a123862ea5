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
)

const (
	format = "rollout-gate-recording"
	// version rises only when an older reader would misjudge the new format.
	version = 1
)

// Header is the first line.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Gate is the version of the program that wrote it.
	Gate  string    `json:"gate"`
	Start time.Time `json:"start"`
	// Flags holds the flags that bear on the verdict, as they were typed.
	Flags   map[string][]string `json:"flags,omitempty"`
	Targets []model.Target      `json:"targets"`
}

// Entry is each later line. The last has the op "end" and the checksum of all before it.
type Entry struct {
	// Millis is the time since the run began.
	Millis int64 `json:"ms"`
	model.Change
	SHA256 string `json:"sha256,omitempty"`
}

const opEnd model.Op = "end"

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
	h.Format, h.Version = format, version
	r.line(h)
	return r
}

// Add writes a change. Any error is kept for Close.
func (w *Writer) Add(at time.Duration, change model.Change) {
	w.line(Entry{Millis: at.Milliseconds(), Change: change})
}

// Close writes the last line, without which the recording counts as cut off.
func (w *Writer) Close(at time.Duration) error {
	w.line(Entry{Millis: at.Milliseconds(), Change: model.Change{Op: opEnd}, SHA256: hex.EncodeToString(w.sum.Sum(nil))})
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
