package runner

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/shell"
)

// runCheck carries out one request for a check, and returns the answer and the log.
func runCheck(t *testing.T, line string, request model.Command, env ...string) (model.Change, string) {
	t.Helper()
	var log bytes.Buffer
	o := &Options{CommandEnv: append(shell.Env{"PATH=" + os.Getenv("PATH")}, env...)}
	o.Checks = []string{"false", line}
	ctx, r := Start(Process{Stdout: &log, Stderr: &log, Env: o.CommandEnv})
	s, err := r.Open(o)
	if err != nil {
		t.Fatal(err)
	}
	commands := s.newCommands(context.WithoutCancel(ctx), nil, nil)
	request.Role, request.Index, request.ID = model.RoleCheck, 1, 7
	answer := commands.carryOut(withTranscript(ctx, s, request.Role), request)
	commands.stop()
	r.Close()
	return answer, log.String()
}

func TestHowACheckEnds(t *testing.T) {
	for line, want := range map[string]model.CommandResult{
		`test "$GATE_WEIGHT" = 20`: {},
		"exit 3":                   {Failure: "exited with code 3", ExitCode: 3},
		"true; no-such-program":    {Failure: "could not be started: the shell exited with code 127", ExitCode: 127, NotStarted: true},
	} {
		answer, _ := runCheck(t, line, model.Command{Env: []string{"GATE_WEIGHT=20"}}, "GATE_WEIGHT=of an earlier job")
		want.Role, want.ID = model.RoleCheck, 7
		if *answer.CommandResult != want {
			t.Errorf("%s: got %+v, want %+v", line, *answer.CommandResult, want)
		}
	}
}

func TestCheckThatExitsWellOnlyWhenItsTimeIsUpHasFailed(t *testing.T) {
	answer, _ := runCheck(t, "trap 'exit 0' TERM; sleep 600 & wait", model.Command{Timeout: time.Second})
	if got := answer.CommandResult; !got.TimedOut || got.Failure != "did not end within 1s" {
		t.Errorf("got %+v", got)
	}
}

func TestFailedCheckKeepsItsLastLines(t *testing.T) {
	answer, log := runCheck(t, "seq 100; exit 1", model.Command{})
	lines := answer.Logs[0].Lines
	if len(lines) != keptLines || lines[keptLines-1] != "100" || !strings.Contains(log, "check: 1\n") {
		t.Errorf("got %q, and the log\n%s", lines, log)
	}
}

func TestLongLineKeepsItsEndInTheLog(t *testing.T) {
	_, log := runCheck(t, `printf 'applying '; head -c 300000 /dev/zero | tr '\0' x; echo ' is forbidden'`, model.Command{})
	if !strings.Contains(log, "check: applying x") || !strings.Contains(log, "x is forbidden\n") || len(log) > 5000 {
		t.Errorf("got %d bytes, which end in %q", len(log), log[max(len(log)-40, 0):])
	}
}

func TestCommandLeaksNoSecretThatItsCIWouldMask(t *testing.T) {
	const line = `echo "::add-mask::$(echo rehsaM-7 | tr 7 8)"; echo ::add-mask::x7; set -x; echo rehsaM-8 "$REGISTRY_PASSWORD"`
	_, log := runCheck(t, line, model.Command{}, "REGISTRY_PASSWORD=plum-Tart7")
	leaks := strings.Contains(log, "rehsaM") || strings.Contains(log, "x7") || strings.Contains(log, "plum")
	if leaks || !strings.Contains(log, "check: *** ***") {
		t.Errorf("the log is\n%s", log)
	}

	_, log = runCheck(t, line, model.Command{}, "GITHUB_ACTIONS=true", "GITHUB_OUTPUT="+filepath.Join(t.TempDir(), "outputs"))
	if !slices.Contains(strings.Split(log, "\n"), "::add-mask::rehsaM-8") || strings.Count(log, "rehsaM") != 1 {
		t.Errorf("on GitHub the log is\n%s", log)
	}
}
