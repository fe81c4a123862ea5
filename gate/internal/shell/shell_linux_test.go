package shell

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func newCommand(line string, say func(string)) *Command {
	return &Command{Line: line, Env: os.Environ(), Say: say, Signal: func() os.Signal { return syscall.SIGTERM }}
}

func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	for limit := time.Now().Add(30 * time.Second); time.Now().Before(limit); time.Sleep(10 * time.Millisecond) {
		if status, err := os.ReadFile("/proc/" + pid + "/status"); err != nil || strings.Contains(string(status), "zombie") {
			return
		}
	}
	t.Errorf("process %s is still running", pid)
}

func TestOutputAndEnding(t *testing.T) {
	for line, want := range map[string][]string{
		"echo one; printf two >&2":       {"one", "two", "<nil>"},
		"echo broken; exit 9":            {"broken", "exited with code 9"},
		"false\necho the script went on": {"exited with code 1"},
		"cat; kill -s KILL $$":           {"was ended by a signal: killed"},
	} {
		var got []string
		c := newCommand(line, func(text string) { got = append(got, text) })
		err := c.Run(t.Context())
		c.Close()
		if got = append(got, fmt.Sprint(err)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestSignalReachesTheCommand(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var last string
	c := newCommand(`trap 'echo cleaning up; exit 3' TERM; echo ready; while :; do sleep 1 & wait; done`, func(text string) { last = text; cancel() })
	defer c.Close()
	if err := c.Run(ctx); err == nil || last != "cleaning up" {
		t.Errorf("got %v after %q", err, last)
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	for name, end := range map[string]func(*Command){
		"the gate ends":      (*Command).Close,
		"the gate is killed": func(c *Command) { _ = c.group.lifeline.Close(); t.Cleanup(c.Close) },
	} {
		var pid string
		c := newCommand(`(trap '' TERM; sleep 600) >/dev/null 2>&1 & echo $!`, func(text string) { pid = text })
		if err := c.Run(t.Context()); err != nil || pid == "" {
			t.Fatalf("%s: got %v and the pid %q", name, err, pid)
		}
		end(c)
		awaitEnd(t, pid)
	}
}

func TestProcessThatLeavesTheGroupIsEndedToo(t *testing.T) {
	var pid string
	c := newCommand(`setsid sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &`, func(text string) { pid = text })
	if err := c.Run(t.Context()); err != nil || pid == "" {
		t.Fatalf("got %v and the pid %q", err, pid)
	}
	c.Close()
	awaitEnd(t, pid)
}
