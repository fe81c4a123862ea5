package recording

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func TestRunWithNoTimeoutStillOpens(t *testing.T) {
	read := func(length time.Duration) (*Recording, error) {
		var file bytes.Buffer
		if err := NewRecorder("").Save(&file, Header{}, length, strings.Clone); err != nil {
			t.Fatal(err)
		}
		return Read(&file)
	}
	const quarter = 90 * 24 * time.Hour
	if rec, err := read(quarter); err != nil || rec.Length != quarter {
		t.Errorf("got %+v, %v", rec, err)
	}
	if _, err := read(5 * quarter); err == nil || !strings.Contains(err.Error(), "over a year") {
		t.Errorf("got %v", err)
	}
}
