package recording

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const (
	maxLine = 64 << 20
	// maxDuration bounds the heartbeats that a replay prints.
	maxDuration = 366 * 24 * time.Hour
)

// Recording is a whole recording that has been checked.
type Recording struct {
	Header
	// Entries leaves out the last line, and Length is its time.
	Entries []Entry
	Length  time.Duration
}

// Read reads a recording to its end before any of it is judged, so that a
// damaged one can never pass. Line endings and a byte order mark do not matter.
func Read(r io.Reader) (*Recording, error) {
	lines := bufio.NewScanner(sanitize.UTF8(r))
	lines.Buffer(nil, maxLine)
	var rec *Recording
	sum, ended := sha256.New(), false
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		var err error
		switch {
		case len(line) == 0:
			continue
		case ended:
			err = errors.New("there is more after the end of the recording")
		case rec == nil:
			rec, err = readHeader(line)
		default:
			ended, err = rec.add(line, hex.EncodeToString(sum.Sum(nil)))
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		sum.Write(line)
		sum.Write([]byte{'\n'})
	}
	switch {
	case lines.Err() != nil:
		return nil, lines.Err()
	case rec == nil:
		return nil, errors.New("the file is empty")
	case !ended:
		return nil, errors.New("the recording is cut off: it has no end line")
	}
	migrateEntries(rec)
	return rec, nil
}

func readHeader(line []byte) (*Recording, error) {
	// The version comes first: a newer header need not fit this one.
	var kind struct {
		Format  string
		Version int
	}
	if json.Unmarshal(line, &kind) != nil || kind.Format != format || kind.Version < 1 {
		return nil, errors.New("this is not a rollout-gate recording, or its header is damaged")
	}
	if kind.Version > version {
		return nil, fmt.Errorf("the recording has format version %d, and this rollout-gate reads up to %d: upgrade it", kind.Version, version)
	}
	var first header
	if err := json.Unmarshal(line, &first); err != nil {
		return nil, fmt.Errorf("the header is damaged: %w", err)
	}
	rec := &Recording{Header: convert[Header](first)}
	migrateHeader(&rec.Header)
	if !distinct(rec.Targets) {
		return nil, errors.New("the header is damaged: a workload is unnamed or named twice")
	}
	return rec, nil
}

// distinct reports whether each target has a name of its own.
func distinct(targets []model.Target) bool {
	for i, t := range targets {
		if t.Kind == "" || t.Name == "" || slices.ContainsFunc(targets[:i], func(other model.Target) bool { return other.Ref == t.Ref }) {
			return false
		}
	}
	return true
}

func (r *Recording) add(line []byte, sum string) (ended bool, err error) {
	var written entry
	if err := json.Unmarshal(line, &written); err != nil {
		return false, fmt.Errorf("the recording is cut off or damaged: %w", err)
	}
	e := convert[Entry](written)
	switch {
	case e.Millis < r.Length.Milliseconds():
		return false, errors.New("the recording is damaged: its time is out of order")
	case e.Millis > maxDuration.Milliseconds():
		return false, errors.New("the recording is damaged: it claims to last over a year")
	}
	r.Length = e.at()
	migrateChange(r.Version, &e.Change)
	if e.Op == opEnd {
		if string(written.SHA256) != sum {
			return false, errors.New("the recording is damaged: its checksum does not match")
		}
		return true, nil
	}
	if !wellFormed(e.Change) {
		return false, fmt.Errorf("the recording is damaged: it has a malformed %q", sanitize.Clip(string(e.Op), 40))
	}
	r.Entries = append(r.Entries, e)
	return false, nil
}

func wellFormed(c model.Change) bool {
	switch c.Op {
	case model.OpList, model.OpPut, model.OpDelete, model.OpAsk, model.OpRead, model.OpDeploy:
		return true
	case model.OpDeployed:
		return c.Deployed != nil && distinct(c.Deployed.Targets)
	case model.OpContents, model.OpReverted:
		return true
	case model.OpHelm:
		return c.Helm != nil && distinct(c.Helm.Targets) && distinct(c.Helm.Watched)
	case model.OpServed:
		return c.Served != nil
	case model.OpCommand:
		return c.Command != nil
	case model.OpCommandEnded:
		return c.CommandResult != nil
	case model.OpRendered:
		return c.Rendering != nil && c.Rendering.App.Kind == model.KindApplication && distinct(c.Rendering.Workloads)
	case model.OpWrote:
		return c.Wrote != nil
	case model.OpBlind, model.OpSight:
		return (c.Message == "") == (c.Op == model.OpSight)
	case model.OpFault:
		// A verdict on the update must be judged, never read from the file.
		verdict := result.Reason(c.Reason).Verdict()
		return verdict == result.Error || verdict == result.Cancelled
	default:
		return false
	}
}
