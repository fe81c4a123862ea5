package tools

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// cacheDir lies outside the checkout, so that clones share one slow build.
func cacheDir(name string, pins [sha256.Size]byte) (string, error) {
	cache, err := os.UserCacheDir()
	key := fmt.Sprintf("%s-%s-%s-%x", name, runtime.GOOS, runtime.GOARCH, pins[:8])
	return filepath.Join(cache, "rollout-gate", key), err
}

// createOnce has create make a file or folder, unless it exists. It appears
// whole or not at all, however many processes ask for it at once.
func createOnce(path string, create func(partial string) error) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if exists(path) {
		return nil
	}
	partial := path + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := create(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
