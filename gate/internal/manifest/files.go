package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const maxInput = 64 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// reader collects the objects of all inputs, within limits that span them.
type reader struct {
	// namespace is that of objects which name none, and kinds are those to gate.
	namespace                string
	kinds                    []model.Kind
	bytesLeft, expansionLeft int
	// objects are those that bear on a workload. Of the others, only the kinds are kept.
	objects    []*object
	otherKinds []string
	observers  []func([]byte)
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return r.read("standard input", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(path)
	}
	return r.readFolder(path, map[string]bool{})
}

// readFolder follows symbolic links. seen holds the real path of each folder so far, so that a loop ends.
func (r *reader) readFolder(path string, seen map[string]bool) error {
	absolute, err := filepath.Abs(path)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil || seen[absolute] {
		return err
	}
	seen[absolute] = true
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := filepath.Join(path, entry.Name())
		switch info, statErr := os.Stat(name); {
		case err != nil, strings.HasPrefix(entry.Name(), "."):
		case statErr == nil && info.IsDir():
			err = r.readFolder(name, seen)
		case slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			err = r.readFile(name)
		}
	}
	return err
}

func (r *reader) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return r.read(path, f)
}

func (r *reader) read(name string, in io.Reader) error {
	limited := &io.LimitedReader{R: in, N: int64(r.bytesLeft) + 1}
	err := r.parse(name, sanitize.UTF8(limited))
	// The limit cuts a document short, so it is the cause of any error in that one.
	if r.bytesLeft = int(limited.N) - 1; r.bytesLeft < 0 {
		err = fmt.Errorf("the manifests are larger than %d MiB", maxInput>>20)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
