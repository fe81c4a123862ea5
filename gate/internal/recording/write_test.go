package recording

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func TestFreeTextIsMaskedAndNamesAreNot(t *testing.T) {
	r := NewRecorder("")
	c := filled[model.Change]()
	c.Op = model.OpRead
	r.Add(0, c)
	var file bytes.Buffer
	if err := r.Save(&file, filled[Header](), 0, func(string) string { return "***" }); err != nil {
		t.Fatal(err)
	}
	// Each text that filled gives is the name of its field.
	for _, field := range []string{"Message", "Value", "Condition", "Failure", "Unschedulable", "Unreadable", "Error", "Probe"} {
		if strings.Contains(file.String(), `:"`+field+`"`) {
			t.Errorf("a field named %s is not masked; its type in keys*.go must be string", field)
		}
	}
	got := read(t, file.Bytes()).Entries[0]
	if r := got.Batches[0].Rollouts[0]; got.Target != c.Target || r.Meta != c.Batches[0].Rollouts[0].Meta || r.Status.Hash != "Hash" {
		t.Errorf("names were masked: %+v", got)
	}
}

func TestLongRunIsKeptOnDiskAndUnreadable(t *testing.T) {
	const changes, secret = 5000, "not-masked-yet"
	folder := t.TempDir()
	r := longRun(folder, changes, secret)
	if held := r.spool.recent.Cap(); held > 3*spoolMemory {
		t.Errorf("%d bytes are held in memory", held)
	}
	onDisk, err := io.ReadAll(io.NewSectionReader(r.spool.file, 0, 1<<40))
	if err != nil || len(onDisk) < 3*spoolMemory || bytes.Contains(onDisk, []byte(secret)) {
		t.Errorf("%d bytes are on disk, perhaps readable (%v)", len(onDisk), err)
	}
	expectWhole(t, r, changes)
	r.Close()
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestLongRunNeedsNoWritableFolder(t *testing.T) {
	expectWhole(t, longRun(filepath.Join(t.TempDir(), "missing"), 1500, "text"), 1500)
}

// longRun records changes of about 1 KB each.
func longRun(folder string, changes int, text string) *Recorder {
	r := NewRecorder(folder)
	for i := range changes {
		r.Add(time.Duration(i)*time.Second, model.Change{Op: model.OpBlind, Message: text + strings.Repeat(".", 1000)})
	}
	return r
}

func expectWhole(t *testing.T, r *Recorder, changes int) {
	t.Helper()
	var file bytes.Buffer
	if err := r.Save(&file, Header{}, 24*time.Hour, strings.Clone); err != nil {
		t.Fatal(err)
	}
	if got := len(read(t, file.Bytes()).Entries); got != changes {
		t.Errorf("%d of %d changes were saved", got, changes)
	}
}
