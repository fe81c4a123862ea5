package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Module is the name of a folder under e2e/tools.
type Module string

// Source returns the folder that holds the pinned version of a dependency,
// downloading it if needed.
func (m Module) Source(ctx context.Context, dependency string) (string, error) {
	dir, err := m.dir()
	if err != nil {
		return "", err
	}
	out, err := runGo(ctx, dir, nil, "mod", "download", "-json", dependency)
	if err != nil {
		return "", err
	}
	var download struct{ Dir string }
	if err := json.Unmarshal(out, &download); err != nil {
		return "", fmt.Errorf("locate %s: %w", dependency, err)
	}
	return download.Dir, nil
}

func (m Module) dir() (string, error) {
	root, err := Root()
	return filepath.Join(root, "e2e", "tools", string(m)), err
}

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

// Gate builds rollout-gate from the checkout into dir and returns its path.
func Gate(ctx context.Context, dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(dir, "rollout-gate"))
	if err != nil {
		return "", err
	}
	if _, err := runGo(ctx, root, nil, "build", "-ldflags=-s -w", "-o", path, "."); err != nil {
		return "", err
	}
	return path, nil
}

func runGo(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	// A workspace would merge the modules' versions and undo their pins.
	cmd.Env = append(append(cmd.Environ(), "GOWORK=off"), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}
