// Package manifest finds the Rollouts in Kubernetes manifests, and the pod
// template that each is expected to get.
package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const maxInput = 64 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// reader holds the limits that span all inputs.
type reader struct {
	// namespace is that of objects which name none, and kinds are those to gate.
	namespace            string
	kinds                []model.Kind
	bytesLeft, nodesLeft int
	objects              []object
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
	// The separator makes WalkDir enter a root that is a symbolic link.
	root := filepath.Clean(path) + string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil || hidden || entry.IsDir() || !slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			return err
		}
		return r.readFile(name)
	})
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
	text, err := io.ReadAll(sanitize.UTF8(limited))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if r.bytesLeft = int(limited.N) - 1; r.bytesLeft < 0 {
		return fmt.Errorf("%s: the manifests are larger than %d MiB", name, maxInput>>20)
	}
	if err := r.parse(name, text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
