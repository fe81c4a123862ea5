package runner

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFullDiskLeavesNoEarlierVerdict(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gate.env")
	if err := os.WriteFile(path, []byte("GATE_VERDICT=passed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := reserveFile(path, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = f.write(func(io.Writer) error { return syscall.ENOSPC })
	left, readErr := os.ReadFile(path)
	if !errors.Is(err, syscall.ENOSPC) || readErr != nil || len(left) > 0 {
		t.Errorf("the write ended with %v, and left %q (%v)", err, left, readErr)
	}
}
