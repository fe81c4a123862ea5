package shell

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// runLine runs a line of shell, and returns its failure. The test ends what it leaves running.
func runLine(ctx context.Context, t *testing.T, line string, say func(string)) (*Processes, string) {
	p := &Processes{Signal: func() os.Signal { return syscall.SIGTERM }}
	t.Cleanup(p.Close)
	return p, p.Run(ctx, Command{Line: line, Env: os.Environ(), Say: say}).Failure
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
		"echo one; printf two >&2":       {"one", "two", ""},
		"echo broken; exit 9":            {"broken", "exited with code 9"},
		"false\necho the script went on": {"exited with code 1"},
		"cat; kill -s KILL $$":           {"was ended by a signal: killed"},
	} {
		var got []string
		_, failure := runLine(t.Context(), t, line, func(text string) { got = append(got, text) })
		got = append(got, failure)
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestSignalReachesTheCommand(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var last string
	const line = `trap 'echo cleaning up; exit 3' TERM; echo ready; while :; do sleep 1 & wait; done`
	_, failure := runLine(ctx, t, line, func(text string) { last = text; cancel() })
	if failure == "" || last != "cleaning up" {
		t.Errorf("got %q after %q", failure, last)
	}
}

func TestNoProcessIsLeft(t *testing.T) {
	for name, end := range map[string]func(*Processes){
		"the gate ends":      (*Processes).Close,
		"the gate is killed": func(p *Processes) { _ = p.groups[0].lifeline.Close() },
	} {
		var pid string
		p, failure := runLine(t.Context(), t, `(trap '' TERM; sleep 600) >/dev/null 2>&1 & echo $!`, func(text string) { pid = text })
		if failure != "" || pid == "" {
			t.Fatalf("%s: got %v and the pid %q", name, failure, pid)
		}
		end(p)
		awaitEnd(t, pid)
	}
}

func TestProcessThatLeavesTheGroupIsEndedToo(t *testing.T) {
	var pid string
	p, failure := runLine(t.Context(), t, `setsid sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &`, func(text string) { pid = text })
	if failure != "" || pid == "" {
		t.Fatalf("got %v and the pid %q", failure, pid)
	}
	p.Close()
	awaitEnd(t, pid)
}
