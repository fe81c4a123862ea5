package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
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
	out, err := runGo(ctx, dir, "mod", "download", "-json", dependency)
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

func runGo(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	// A workspace would merge the modules' versions and undo their pins.
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}
