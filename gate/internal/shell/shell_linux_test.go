package shell

import (
	"context"
	"os"
	"path/filepath"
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
		"the gate is killed": func(p *Processes) { _ = p.jobs[0].lifeline.Close() },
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

func TestChildInTheBackgroundMayPrintUntilTheGateEnds(t *testing.T) {
	t.Parallel()
	signal := filepath.Join(t.TempDir(), "go-on")
	lines := make(chan string, 10)
	line := `(until [ -e ` + signal + ` ]; do sleep 0.1; done; echo late; echo alive) &`
	_, failure := runLine(t.Context(), t, line, func(text string) { lines <- text })
	if err := os.WriteFile(signal, nil, 0o600); err != nil || failure != "" {
		t.Fatal(err, failure)
	}
	for _, want := range []string{"late", "alive"} {
		select {
		case got := <-lines:
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		case <-time.After(30 * time.Second):
			t.Fatalf("the child never said %q", want)
		}
	}
}

func TestChildThatWritesToAFileGetsItsTimeAfterASignal(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "log")
	ctx, cancel := context.WithCancel(t.Context())
	line := `(trap 'sleep 0.5; echo cleaned up; exit' TERM; echo ready; while :; do sleep 1 & wait; done) >` + log + ` 2>&1 &
		until [ -s ` + log + ` ]; do sleep 0.1; done; echo started; wait`
	p, _ := runLine(ctx, t, line, func(string) { cancel() })
	p.Close()
	if got, _ := os.ReadFile(log); !strings.Contains(string(got), "cleaned up") {
		t.Errorf("the child wrote %q", got)
	}
}

func TestEndsChildren(t *testing.T) {
	var pid string
	p := &Processes{}
	say := func(text string) { pid = text }
	exit := p.Run(t.Context(), Command{Line: `sleep 600 & echo $!`, Env: os.Environ(), EndsChildren: true, Say: say})
	if exit.Failure != "" || pid == "" {
		t.Fatalf("got %+v and the pid %q", exit, pid)
	}
	awaitEnd(t, pid)
}

func TestArgumentsSeeNoShellAndGetTheInput(t *testing.T) {
	var got []string
	p := &Processes{}
	defer p.Close()
	say := func(text string) { got = append(got, text) }
	p.Run(t.Context(), Command{Args: []string{"echo", "$HOME;", "*"}, Say: say})
	p.Run(t.Context(), Command{Args: []string{"cat"}, Stdin: strings.NewReader("piped"), Say: say})
	if want := []string{"$HOME; *", "piped"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFind(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain")
	if err := os.WriteFile(plain, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"no-such-program -v":               "not on the PATH",
		"no-such-program | cat && echo ok": "not on the PATH",
		"./no-such-script":                 "does not exist",
		plain:                              "not executable",
		"echo 'open":                       "sh cannot read it",
		"cat /etc/passwd":                  "",
		"cd /tmp && ./no-such-script":      "",
		"no-such-program || true":          "",
		"! no-such-program":                "",
		"PATH=/opt no-such-program":        "",
		"$TOOL test":                       "",
		"~/bin/test":                       "",
		"f() { true; }; f":                 "",
	} {
		err := Find(t.Context(), Command{Line: line, Env: os.Environ()})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
