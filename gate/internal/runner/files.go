package runner

import (
	"cmp"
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

// outputFile is the path of a report or a recording. It is written only when the run
// ends, so a killed run leaves nothing behind.
type outputFile struct {
	path string
	// target is path with links followed. It is empty for a device or pipe, which is written in place.
	target   string
	mode     fs.FileMode
	patience patience
}

// reserveFile checks that path can be written. It refuses a path among those taken
// by the run's inputs and its other reports.
func reserveFile(path string, taken []string, p patience) (*outputFile, error) {
	f := &outputFile{path: path, target: resolve(path), mode: 0o666, patience: p}
	info, err := os.Stat(path)
	exists := err == nil
	isFolder := exists && info.IsDir()
	isDevice := exists && !info.Mode().IsRegular()
	switch {
	case isFolder, os.IsPathSeparator(path[len(path)-1]):
		return nil, f.failure(errors.New("it is a folder"))
	case isDevice, exists && strings.HasPrefix(path, "/dev/"):
		f.target = ""
		// To open a FIFO only to try it would wait for its reader, and then tell that reader that it has ended.
		if info.Mode()&fs.ModeNamedPipe != 0 {
			return f, nil
		}
		return f, f.write(func(io.Writer) error { return nil })
	case slices.ContainsFunc(taken, func(other string) bool { return other != "" && resolve(other) == f.target }):
		return nil, f.failure(errors.New("it is also an input, or another report"))
	case exists:
		f.mode = info.Mode().Perm()
	}
	trial, err := f.createTemporary()
	if err != nil {
		f.emptyEarlier()
		return nil, f.failure(err)
	}
	_ = trial.Close()
	_ = os.Remove(trial.Name())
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

// inPlace reports whether it is a device or pipe, where what was written cannot be replaced.
func (f *outputFile) inPlace() bool { return f.target == "" }

// folder returns where the file will be, or "" for a device or pipe.
func (f *outputFile) folder() string {
	if f.inPlace() {
		return ""
	}
	return filepath.Dir(f.target)
}

func (f *outputFile) write(content func(io.Writer) error) error {
	write := f.replace
	if f.inPlace() {
		write = f.writeInPlace
	}
	if err := write(content); err != nil {
		f.emptyEarlier()
		return f.failure(err)
	}
	return nil
}

// emptyEarlier keeps a later step from taking an earlier run's verdict for this one's. It works on a full disk too.
func (f *outputFile) emptyEarlier() {
	if !f.inPlace() {
		_ = os.Truncate(f.target, 0) // there may be no such file, and the caller has an error to report already
	}
}

func (f *outputFile) writeInPlace(content func(io.Writer) error) error {
	var file *os.File
	if err := f.patience.wait(func() (err error) {
		file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return content(&stream{out: file, patience: f.patience})
}

// replace writes under a temporary name and then renames, so that a reader never sees half a report.
func (f *outputFile) replace(content func(io.Writer) error) error {
	file, err := f.createTemporary()
	if err != nil {
		return err
	}
	err = cmp.Or(content(file), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), f.target)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func (f *outputFile) createTemporary() (*os.File, error) {
	return os.OpenFile(filepath.Join(f.folder(), ".rollout-gate-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
}

// failure names the path that the user gave, and not the temporary one.
func (f *outputFile) failure(err error) error { return cannotWrite(f.path, err) }

func cannotWrite(name string, err error) error {
	return fmt.Errorf("cannot write %s: %w", name, cmp.Or(errors.Unwrap(err), err))
}
