// Package tools provides the programs that the tests run. Those of "make test"
// are built with Go, each pinned by a tool line in a module under e2e/tools.
// Those of the real node are downloaded as packages.
package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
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
	if err := createOnce(path, func(partial string) error { return t.build(ctx, partial) }); err != nil {
		return "", fmt.Errorf("build %s: %w", t, err)
	}
	return path, nil
}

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
	cache, err := cacheDir(string(t.Module), sha256.Sum256(pins))
	return filepath.Join(cache, t.Name), err
}

func (t Tool) build(ctx context.Context, output string) error {
	dir, err := t.Module.dir()
	if err != nil {
		return err
	}
	// Nobody debugs these programs, and they build faster without debug data.
	_, err = runGo(ctx, dir, "build", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", output, t.Package)
	return err
}
