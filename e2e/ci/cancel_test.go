package ci

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var cancelCodes = map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143}

// The runner signals the step's own process, and none of its children.
func TestCancelReachesTheGate(t *testing.T) {
	t.Parallel()
	s := openShop(t, "staged.yaml")
	s.deploy("v2")
	for signal, code := range cancelCodes {
		r := newRunner(t, "none")
		step := r.step("INPUT_BINARY="+gate, "KUBECONFIG="+s.kubeconfig, "INPUT_IMAGE="+repository+":v2", "INPUT_TIMEOUT=60s")
		log, err := step.StderrPipe()
		check(t, err)
		check(t, step.Start())
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if strings.Contains(lines.Text(), "revision 2") {
				break
			}
		}
		check(t, step.Process.Signal(signal))
		_, _ = io.Copy(io.Discard, log)
		if got := exitCode(t, step.Wait()); got != code {
			t.Errorf("after %v the step exited %d, want %d", signal, got, code)
		}
		r.wantOutputs(outputs{"verdict": "cancelled", "exit-code": strconv.Itoa(code), "revision": "2"})
	}
}

func TestCancelEndsADownload(t *testing.T) {
	t.Parallel()
	for signal, code := range cancelCodes {
		asked, hungUp := make(chan struct{}), make(chan struct{})
		silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			close(asked)
			select {
			case <-r.Context().Done():
				close(hungUp)
			case <-t.Context().Done():
			}
		}))
		t.Cleanup(silent.Close)
		r := newRunner(t, "v1.2.3")
		step := r.step("INPUT_DOWNLOAD_URL=" + silent.URL)
		check(t, step.Start())
		await(t, asked, time.Minute, "the download to start")
		check(t, step.Process.Signal(signal))
		await(t, hungUp, 3*time.Second, "the download to end")
		if got := exitCode(t, step.Wait()); got != code {
			t.Errorf("after %v the step exited %d, want %d", signal, got, code)
		}
		r.wantOutputs(outputs{"verdict": "cancelled", "exit-code": strconv.Itoa(code)})
	}
}

func await(t *testing.T, done <-chan struct{}, limit time.Duration, what string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(limit):
		t.Fatalf("waited %v for %s", limit, what)
	}
}
