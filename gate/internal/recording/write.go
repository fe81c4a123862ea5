package recording

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Recorder collects the changes of a run. It writes them only once the run is
// over, because a message may hold a secret that only a later object reveals to be one.
type Recorder struct {
	spool spool
	// format is the oldest that can hold the changes so far.
	format int
	err    error
}

// NewRecorder returns a Recorder that keeps a long run in a temporary file in
// that folder, or in the system's if it is "". Call Close to remove the file.
func NewRecorder(folder string) *Recorder { return &Recorder{spool: spool{folder: folder}} }

// Add takes a change. Any error is kept for Save.
func (r *Recorder) Add(at time.Duration, c model.Change) {
	if r.err != nil {
		return
	}
	line := convert[entry](Entry{Millis: at.Milliseconds(), Change: c})
	if r.format < version {
		r.format = max(r.format, line.formatNeeded())
	}
	r.err = json.NewEncoder(&r.spool).Encode(line)
}

// Save writes the whole recording, with all free text passed through mask.
func (r *Recorder) Save(w io.Writer, h Header, length time.Duration, mask func(string) string) error {
	if r.err != nil {
		return r.err
	}
	out, sum := bufio.NewWriter(w), sha256.New()
	writeLine := func(line any) error {
		maskText(reflect.ValueOf(line), mask)
		return json.NewEncoder(io.MultiWriter(out, sum)).Encode(line)
	}
	first := convert[header](h)
	first.Format, first.Version = format, max(r.format, first.formatNeeded())
	if err := writeLine(&first); err != nil {
		return err
	}
	for in := json.NewDecoder(r.spool.content()); ; {
		var e entry
		if err := in.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := writeLine(&e); err != nil {
			return err
		}
	}
	// Without this line, a recording counts as cut off.
	last := entry{Millis: length.Milliseconds(), change: change{Op: opEnd}, SHA256: verbatim(hex.EncodeToString(sum.Sum(nil)))}
	if err := writeLine(&last); err != nil {
		return err
	}
	return out.Flush()
}

// Close removes the temporary file.
func (r *Recorder) Close() { r.spool.discard() }

// maskText masks each plain string in v, and leaves those of the type verbatim.
func maskText(v reflect.Value, mask func(string) string) {
	switch {
	case v.IsZero(), v.Type() == reflect.TypeFor[time.Time]():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(mask(v.String()))
	case v.Kind() == reflect.Pointer:
		maskText(v.Elem(), mask)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			maskText(v.Field(i), mask)
		}
	case v.Kind() == reflect.Slice:
		for _, element := range v.Seq2() {
			maskText(element, mask)
		}
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			masked := reflect.New(value.Type()).Elem()
			masked.Set(value)
			maskText(masked, mask)
			v.SetMapIndex(key, masked)
		}
	}
}
