package gate

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// These tests are about a runner whose pipes, disks and programs misbehave.

// ends runs the command, and fails if it hangs.
func ends(t *testing.T, c Command, args ...string) int {
	t.Helper()
	code := make(chan int, 1)
	go func() { code <- c.Run(args) }()
	select {
	case code := <-code:
		return code
	case <-time.After(time.Minute):
		t.Fatal("the gate hangs")
		return 0
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// fullPipe returns a writer on which every write blocks.
func fullPipe(t *testing.T) io.Writer {
	r, w := io.Pipe()
	t.Cleanup(func() { _ = r.Close() })
	return w
}

// silentServer accepts requests and answers none.
func silentServer(t *testing.T) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(server.Close)
	return server.URL
}

func silentCluster(t *testing.T) []string {
	return []string{"wait", "web", "--kubeconfig", kubeconfig(t), "--server", silentServer(t), "--insecure-skip-tls-verify", "--token", "a-token-1"}
}

// sigtermOnce sends the signal when the file exists.
func sigtermOnce(t *testing.T, path string) <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	go func() {
		for !fileExists(path) && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		signals <- syscall.SIGTERM
	}()
	return signals
}

func TestFIFOWithNoReaderDoesNotOutlastTheTimeout(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"ROLLOUT_GATE_RESULT_FILE", "ROLLOUT_GATE_RECORD", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			var log bytes.Buffer
			c := Command{Stdout: &log, Stderr: &log, Env: []string{"GITHUB_ACTIONS=true", variable + "=" + fifo(t)}}
			outcome{code: ends(t, c, append(silentCluster(t), "--timeout", "1s")...), stderr: log.String()}.expect(t, 2, "nothing reads it")
		})
	}
}

func TestPassWhoseFIFOHasNoReaderEndsAtASignalAsAnError(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	result := filepath.Join(t.TempDir(), "result.json")
	c := Command{Stdout: &log, Stderr: &log, Signals: sigtermOnce(t, result)}
	code := ends(t, c, "replay", recordingPath("canary-passes"), "--result-file", result, "--junit", fifo(t))
	outcome{code: code, stderr: log.String()}.expect(t, 2, "nothing reads it")
	if run := parseResult(t, slurp(t, result)); run.Reason != "ReportUnwritable" {
		t.Errorf("the result file says %s", run.Reason)
	}
}

func TestFIFOGetsItsReportWhole(t *testing.T) {
	t.Parallel()
	path, got := fifo(t), make(chan []byte)
	go func() {
		content, _ := os.ReadFile(path)
		got <- content
	}()
	code := ends(t, Command{Stdout: io.Discard, Stderr: io.Discard}, "replay", recordingPath("canary-passes"), "--result-file", path)
	if run := parseResult(t, string(<-got)); code != 0 || run.Verdict != "passed" {
		t.Errorf("got exit %d and %s", code, run.Verdict)
	}
}

func TestFullLogPipeDoesNotOutlastTheTimeout(t *testing.T) {
	t.Parallel()
	log := fullPipe(t)
	if code := ends(t, Command{Stdout: log, Stderr: log}, append(silentCluster(t), "--timeout", "1s")...); code != 2 {
		t.Errorf("got exit %d", code)
	}
}

func TestFullLogPipeDelaysNeitherTheVerdictNorASignal(t *testing.T) {
	t.Parallel()
	log, result := fullPipe(t), filepath.Join(t.TempDir(), "result.json")
	c := Command{Stdout: log, Stderr: log, Signals: sigtermOnce(t, result)}
	if code := ends(t, c, "replay", recordingPath("analysis-fails"), "--result-file", result); code != 1 {
		t.Errorf("got exit %d", code)
	}
}

func TestLostStandardOutput(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = full.Close() }()
	for name, c := range map[string]struct {
		args []string
		code int
	}{
		"a pass as JSON is an error": {[]string{"replay", recordingPath("canary-passes"), "-o", "json"}, 2},
		"a failure stays one":        {[]string{"replay", recordingPath("analysis-fails"), "-o", "json"}, 1},
		"text is only a log":         {[]string{"replay", recordingPath("canary-passes")}, 0},
	} {
		result, outputs := filepath.Join(t.TempDir(), "result.json"), filepath.Join(t.TempDir(), "outputs")
		env := []string{"ROLLOUT_GATE_RESULT_FILE=" + result, "GITHUB_ACTIONS=true", "GITHUB_OUTPUT=" + outputs}
		code := Command{Stdout: full, Stderr: io.Discard, Env: env}.Run(c.args)
		run, set := parseResult(t, slurp(t, result)), slurp(t, outputs)
		if last := set[strings.LastIndex(set, "\nreason<<")+1:]; code != c.code || run.ExitCode != c.code || strings.Split(last, "\n")[1] != string(run.Reason) {
			t.Errorf("%s: got exit %d, %d in the result file, and the outputs\n%s", name, code, run.ExitCode, last)
		}
	}
	if code := (Command{Stdout: full, Stderr: io.Discard}).Run([]string{"rbac", "web"}); code != 2 {
		t.Errorf("a lost Role gave exit %d", code)
	}
}

// alive reports whether the process whose id is in the file still runs. A zombie has no command line.
func alive(t *testing.T, pidFile string) bool {
	command, _ := os.ReadFile("/proc/" + strings.TrimSpace(slurp(t, pidFile)) + "/cmdline")
	return len(command) > 0
}

func TestHungPluginIsEndedWithAllItStarted(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	config := pluginKubeconfig(t, silentServer(t), "cd "+folder+"; echo $$ >plugin; sleep 300 & echo $! >child; touch started; wait")
	c := Command{Stdout: io.Discard, Stderr: io.Discard, Signals: sigtermOnce(t, filepath.Join(folder, "started"))}
	if code := ends(t, c, "wait", "web", "--kubeconfig", config); code != 143 {
		t.Errorf("got exit %d", code)
	}
	for _, process := range []string{"plugin", "child"} {
		eventually(t, "the "+process+" to end", func() bool { return !alive(t, filepath.Join(folder, process)) })
	}
}

func TestAgentOfAPluginThatEndedIsLeftRunning(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	// The agent ends when the test's folder is removed.
	config := pluginKubeconfig(t, server.URL, "cd "+folder+"; touch agent; (while [ -e agent ]; do sleep 0.1; done) >/dev/null 2>&1 & echo $! >agent\n"+
		`echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"a-token-1"}}'`)
	ends(t, Command{Stdout: io.Discard, Stderr: io.Discard}, "wait", "web", "--kubeconfig", config)
	time.Sleep(200 * time.Millisecond) // a killed process would be gone by now
	if !alive(t, filepath.Join(folder, "agent")) {
		t.Error("it was killed")
	}
}

// A step that only installs exits 0, which would read as a pass of whatever its inputs name.
func TestInstallRefusesInputsThatNameARelease(t *testing.T) {
	for _, input := range []string{"INPUT_ARGOCD_APP=shop", "INPUT_GIT_REVISION=" + myCommit} {
		outputs := filepath.Join(t.TempDir(), "outputs")
		step := exec.CommandContext(t.Context(), "bash", "../action/run.sh")
		step.Env = []string{"PATH=" + os.Getenv("PATH"), "GITHUB_OUTPUT=" + outputs, "INPUT_COMMAND=install", "INPUT_BINARY=./none", input}
		if log, err := step.CombinedOutput(); err == nil || !strings.Contains(slurp(t, outputs), "reason=BadUsage") {
			t.Errorf("%s: %v\n%s", input, err, log)
		}
	}
}
