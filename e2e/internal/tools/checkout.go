package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "e2e", "tools")) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the working directory is not inside a checkout of rollout-gate")
		}
		dir = parent
	}
	return dir, nil
}

// Gate builds rollout-gate into dir and returns its path.
func Gate(ctx context.Context, dir string) (string, error) {
	return Build(ctx, ".", filepath.Join(dir, "rollout-gate"))
}

// Build builds a folder of the checkout as a release is built, and returns the absolute path of the output.
func Build(ctx context.Context, folder, output string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if output, err = filepath.Abs(output); err != nil {
		return "", err
	}
	_, err = runGo(ctx, filepath.Join(root, folder), "build", "-trimpath", "-gcflags=./...=-l", "-ldflags=-s -w", "-o", output, ".")
	return output, err
}
