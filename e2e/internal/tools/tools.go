// Package tools builds the programs that the tests run, so that Go is the only
// prerequisite. Each is pinned by a tool line in a module under e2e/tools.
package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Tool is one program pinned by a tool module.
type Tool struct {
	Module  Module
	Name    string // file name of the binary
	Package string // as in the module's tool line
}

func (t Tool) String() string { return fmt.Sprintf("%s (%s)", t.Name, t.Module) }

// Built reports whether Path would return without compiling.
func (t Tool) Built() bool {
	path, err := t.cachePath()
	return err == nil && exists(path)
}

// Path returns the binary, building it first if it is not in the cache.
func (t Tool) Path(ctx context.Context) (string, error) {
	path, err := t.cachePath()
	if err != nil {
		return "", err
	}
	if !exists(path) {
		if err := t.build(ctx, path); err != nil {
			return "", fmt.Errorf("build %s: %w", t, err)
		}
	}
	return path, nil
}

// cachePath lies outside the checkout, so that clones share one slow build.
func (t Tool) cachePath() (string, error) {
	dir, err := t.Module.dir()
	if err != nil {
		return "", err
	}
	var pins []byte
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		pins = append(pins, data...)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(pins)
	key := fmt.Sprintf("%s-%s-%s-%x", t.Module, runtime.GOOS, runtime.GOARCH, sum[:8])
	return filepath.Join(cache, "rollout-gate", key, t.Name), nil
}

func (t Tool) build(ctx context.Context, path string) error {
	dir, err := t.Module.dir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Test packages run as parallel processes; only one of them should compile.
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
	// Nobody debugs these programs, and they build faster without debug data.
	partial := path + ".partial"
	if _, err := runGo(ctx, dir, "build", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", partial, t.Package); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
