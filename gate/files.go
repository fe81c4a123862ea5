package gate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pendingFile is written under a temporary name, and renamed to its path by
// commit, so that a reader never sees half a report.
type pendingFile struct {
	*os.File
	path string
	// target is path with links followed; empty for a device or pipe, which is written in place.
	target string
}

// createFile opens a pendingFile for path. It refuses a path among those taken
// by the run's inputs and its other reports.
func createFile(path string, taken []string) (*pendingFile, error) {
	f := &pendingFile{path: path, target: resolve(path)}
	info, err := os.Stat(path)
	switch exists := err == nil; {
	case exists && info.IsDir() || os.IsPathSeparator(path[len(path)-1]):
		err = errors.New("it is a folder")
	case exists && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/")):
		f.target = ""
		f.File, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	case slices.ContainsFunc(taken, func(other string) bool { return other != "" && resolve(other) == f.target }):
		err = errors.New("it is also an input, or another report")
	default:
		mode := fs.FileMode(0o666)
		if exists {
			mode = info.Mode().Perm()
		}
		f.File, err = os.OpenFile(filepath.Join(filepath.Dir(f.target), ".rollout-gate-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

func resolve(path string) string {
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path
}

// folder returns where the file will be, or "" for a device or pipe.
func (f *pendingFile) folder() string {
	if f.target == "" {
		return ""
	}
	return filepath.Dir(f.target)
}

// failure names the path that the user gave, and not the temporary one.
func (f *pendingFile) failure(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return fmt.Errorf("cannot write %s: %w", f.path, err)
}

func (f *pendingFile) commit() error {
	err := f.Close()
	if err == nil && f.target != "" {
		err = os.Rename(f.Name(), f.target)
	}
	if err != nil {
		f.discard()
		return f.failure(err)
	}
	return nil
}

func (f *pendingFile) discard() {
	_ = f.Close()
	if f.target != "" {
		_ = os.Remove(f.Name())
	}
}

func replaceFile(path string, write func(io.Writer) error) error {
	f, err := createFile(path, nil)
	if err != nil {
		return err
	}
	if err := write(f); err != nil {
		f.discard()
		return f.failure(err)
	}
	return f.commit()
}
