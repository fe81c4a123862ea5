package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// checkLog is a file to which a check adds a line each time that it runs.
type checkLog struct {
	*scenario
	path string
}

func (s *scenario) checkLog() checkLog { return checkLog{s, filepath.Join(s.TempDir(), "runs")} }

// command returns a check that logs what it was told, and then runs the rest.
func (l checkLog) command(rest string) string {
	return fmt.Sprintf(`echo "$GATE_STEP $GATE_WEIGHT ${GATE_REVISIONS#*/}" >>%s; %s`, l.path, rest)
}

func (l checkLog) holds(want ...string) {
	l.Helper()
	content, err := os.ReadFile(l.path)
	l.must(err)
	got := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	l.check(slices.Equal(got, want), "the check ran with %q, want %q", got, want)
}

func TestCheck(t *testing.T) {
	t.Parallel()
	on(t, "check-fails", func(s *scenario) {
		worker := s.install(builtin{kind: deployment})
		s.watchUpdate(worker.at("v2"), "--check", "echo 'GET /health: 500'; exit 1", "--on-failure", "rollback").
			ends(failed, "CheckCommandFailed", "GET /health: 500").did("rollback")
		s.holds(worker)
		s.update(worker.at("v3"), "--check", "true", "--on-failure", "rollback").named("fixed").ends(passed, "Completed").acted(0)
	}, v110)
	on(t, "check-at-each-pause", func(s *scenario) {
		a, log := s.deploy(app{strategy: canary("{setWeight: 25}", manualPause, half, manualPause)}), s.checkLog()
		s.release(a.at("v2"), "--check", log.command("true"), "--on-pause", "promote").ends(passed, "Completed")
		log.holds("2 25 rollout/checkout=2", "4 50 rollout/checkout=2", "4 100 rollout/checkout=2")

		s.release(a.at("v3"), "--check", `test "$GATE_WEIGHT" -lt 50`, "--on-pause", "promote", "--on-failure", "rollback").named("fails-at-50").
			ends(failed, "CheckCommandFailed").did("promote", "abort")
		s.await(aborted)
	}, v110)
	on(t, "check-fails-after-the-soak", func(s *scenario) {
		worker, log := s.install(builtin{kind: deployment}), s.checkLog()
		s.update(worker.at("v2"), "--soak", "2s", "--check", log.command("test $(wc -l <"+log.path+") = 1")).ends(failed, "CheckCommandFailed")
		log.holds("  deployment/worker=2", "  deployment/worker=2")
	}, v110)
	on(t, "check-cannot-finish", func(s *scenario) {
		worker := s.install(builtin{kind: deployment})
		s.update(worker, "--check", "sleep 600", "--progress-deadline", "5s").named("hangs").
			ends(failed, "CheckCommandFailed", "did not end within 5s")

		s.deploying(s.applying(worker.at("v2").yaml()), worker.arg(), "--check", "./no-such-test").named("not-found").start().
			ends(errored, "BadUsage", "no-such-test")
		s.holds(worker)

		s.update(worker.at("v2"), "--check", "cd / && ./no-such-test", "--on-failure", "rollback").named("not-found-later").
			ends(errored, "BadUsage", "could not be started").acted(0)
	}, v110)
}
