package ci

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

// write makes the file executable, since some are scripts.
func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	// A child forked while the file is open would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(path, []byte(content), 0o755))
}

// checkout returns a new folder with copies of the named parts of this one.
func checkout(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	mustRun(t, command(t, root, nil, "cp", append(append([]string{"-R"}, names...), dir)...))
	return dir
}

func goEnv(t *testing.T, name string) string {
	t.Helper()
	return strings.TrimSpace(mustRun(t, exec.Command("go", "env", name)))
}

// offlineGo lets a child build with what is already downloaded and compiled.
func offlineGo(t *testing.T) []string {
	t.Helper()
	return []string{"GOCACHE=" + goEnv(t, "GOCACHE"), "GOMODCACHE=" + goEnv(t, "GOMODCACHE"), "GOPROXY=off"}
}

// command inherits only PATH: on a real runner, the rest would send the gate's
// outputs to the job that runs these tests.
func command(t *testing.T, dir string, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func exitCode(t *testing.T, err error) int {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	check(t, err)
	return 0
}

// wantExit runs a command and returns all that it printed.
func wantExit(t *testing.T, want int, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if code := exitCode(t, err); code != want {
		t.Fatalf("%s exited %d, want %d:\n%s", cmd, code, want, out)
	}
	return string(out)
}

func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	return wantExit(t, 0, cmd)
}

func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func wantNoFile(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s should not exist (stat: %v)", path, err)
	}
}
