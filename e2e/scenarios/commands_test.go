package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/OWNER/rollout-gate/e2e/internal/cluster"
)

// command sets up abort, retry or rollback under the least Role for it.
func (s *scenario) command(name string, args ...string) *gate {
	s.Helper()
	g := s.prepareAs(s.leastRole(append([]string{"--command", name}, args...)...), args...)
	g.command = name
	return g
}

// cutOffAfter starts the gate, and returns once that many of its writes have landed. None of its later requests gets through.
func (g *gate) cutOffAfter(writes int) (resume func()) {
	g.Helper()
	resume = g.hold(func(*http.Request) bool { return len(g.patches()) >= writes })
	g.start()
	g.eventually("the gate to write", func() bool { return len(g.patches()) >= writes })
	return resume
}

// writingCommand is a command, the state that it starts from, and the state that it must leave.
type writingCommand struct {
	name   string
	args   []string
	writes int
	reason string
	before func(*scenario)
	after  []condition
}

var writingCommands = []writingCommand{{
	name: "abort", args: []string{checkout, "--revision", "2"}, writes: 1, reason: "UpdateAborted",
	before: func(s *scenario) { s.pauseAtRevision2() },
	after:  []condition{revision(2), aborted, has("status.updatedReplicas", "")},
}, {
	name: "retry", args: []string{checkout, "--image", "checkout:v2", "--strict"}, writes: 1, reason: "Completed",
	before: func(s *scenario) {
		a := s.deploy(app{strategy: canary(half, analysis(s.webMetric("success-rate", 0, "")))})
		s.apply(a.at("v2").yaml())
		s.await(aborted, has("status.updatedReplicas", ""))
		s.measure("success-rate", 1)
	},
	after: []condition{stableAt(2)},
}, {
	name: "rollback", args: []string{checkout, "--revision", "2"}, writes: 2, reason: "Restored",
	before: func(s *scenario) {
		s.pauseAtRevision2()
		s.must(s.Promote(checkout))
		s.await(stableAt(2))
	},
	after: []condition{stableAt(3), mentions("spec.template", "checkout:v1")},
}}

func (s *scenario) pauseAtRevision2() app {
	s.Helper()
	a := s.deploy(app{strategy: canary(half, manualPause)})
	s.apply(a.at("v2").yaml())
	s.await(revision(2), paused)
	return a
}

func TestCommands(t *testing.T) {
	t.Parallel()
	for _, c := range writingCommands {
		leaves := func(s *scenario, gates ...*gate) {
			s.Helper()
			s.await(c.after...)
			writes := 0
			for _, g := range gates {
				writes += len(g.patches())
			}
			s.check(writes == c.writes, "got %d writes in all, want %d", writes, c.writes)
		}
		on(t, "command-"+c.name, func(s *scenario) {
			c.before(s)
			first := s.command(c.name, c.args...).start().ends(passed, c.reason).pinned(2).acted(c.writes, c.name)
			leaves(s, first.gate, s.command(c.name, c.args...).named("again").start().ends(passed, c.reason).gate)
		}, v110, v17)
		on(t, "command-"+c.name+"-twice-at-once", func(s *scenario) {
			c.before(s)
			one, other := s.command(c.name, c.args...), s.command(c.name, c.args...).named("other")
			// Both must have decided to write before either does.
			releaseOne, releaseOther := one.hold(isPatch), other.hold(isPatch)
			one.start().awaitPatch()
			other.start().awaitPatch()
			releaseOne()
			releaseOther()
			leaves(s, one.ends(passed, c.reason).gate, other.ends(passed, c.reason).gate)
		}, v110)
		for writes := 1; writes <= c.writes; writes++ {
			on(t, fmt.Sprintf("command-%s-killed-after-write-%d", c.name, writes), func(s *scenario) {
				c.before(s)
				killed := s.command(c.name, c.args...)
				killed.cutOffAfter(writes)
				killed.kill()
				leaves(s, killed, s.command(c.name, c.args...).start().ends(passed, c.reason).gate)
			}, v110)
		}
	}
	on(t, "commands-after-a-takeover", func(s *scenario) {
		s.apply(s.pauseAtRevision2().at("v3").yaml())
		s.await(revision(3), paused)
		for _, c := range writingCommands {
			s.command(c.name, c.args...).named(c.name).start().ends(superseded, "NewerUpdate", "nothing was changed").acted(0)
		}
		s.command("rollback", checkout, "--revision", "3").named("rollback-before-promotion").start().ends(passed, "Restored", "checkout:v1").acted(1, "rollback")
		s.await(stableAt(4))
	}, v110)
	for _, kind := range []cluster.Kind{deployment, statefulSet} {
		on(t, "command-rollback-"+strings.ToLower(string(kind)), func(s *scenario) {
			b := s.install(builtin{kind: kind})
			s.install(b.at("v2"))
			s.install(b.at("v3"))
			rollback := func(name string, more ...string) *gate {
				return s.command("rollback", append([]string{b.arg(), "--revision", "3"}, more...)...).named(name).start()
			}
			rollback("cannot-know").ends(stalled, "NotUndone", "--to-revision one of 2 (worker:v2), 1 (worker:v1)").acted(0, "rollback?")
			rollback("told", "--to-revision", "1").ends(passed, "Restored", "(worker:v1) is stable again, as revision 4").acted(1, "rollback")
			rollback("again", "--to-revision", "1").ends(passed, "Restored").acted(0, "rollback")
			s.holds(b)
		}, v110)
	}
}

func TestInterruptedRollback(t *testing.T) {
	t.Parallel()
	// interrupt sends SIGTERM between the two writes of --on-failure rollback.
	interrupt := func(s *scenario) (g *gate, resume func()) {
		a := s.deploy(app{strategy: canary(half, manualPause)})
		command := s.applying(a.at("v2").yaml()) + `; until kubectl get rollout checkout -o jsonpath='{.status.pauseConditions}' | grep -q Canary; do sleep 1; done
			kubectl patch rollout checkout --subresource status --type merge -p '{"status":{"pauseConditions":null}}'
			kubectl wait rollout checkout --for 'jsonpath={.status.phase}=Healthy' --timeout 80s; exit 1`
		g = s.deploying(command, checkout, "--on-failure", "rollback")
		resume = g.cutOffAfter(1)
		s.await(revision(3))
		s.must(g.cmd.Process.Signal(syscall.SIGTERM))
		return g.await("finishing the rollback first"), resume
	}
	on(t, "sigterm-between-writes", func(s *scenario) {
		g, resume := interrupt(s)
		resume()
		g.eventually("the gate to exit", func() bool { return !g.running() })
		s.check(g.cmd.ProcessState.ExitCode() == 143 && len(g.patches()) == 2, "got exit %d after %d writes", g.cmd.ProcessState.ExitCode(), len(g.patches()))
		s.await(stableAt(3), mentions("spec.template", "checkout:v1"))
	}, v110)
	on(t, "sigterm-with-no-time-left", func(s *scenario) {
		g, _ := interrupt(s)
		g.eventually("the gate to exit", func() bool { return !g.running() })
		_, advice, found := strings.Cut(g.stdout.String(), "finish the rollback with `rollout-gate rollback ")
		if advice, _, _ = strings.Cut(advice, "`"); !found {
			s.Fatal("the advice does not finish the rollback")
		}
		s.await(revision(3), paused)
		s.command("rollback", strings.Fields(advice)...).start().ends(passed, "Restored").acted(1, "rollback")
		s.await(stableAt(3), mentions("spec.template", "checkout:v1"))
	}, v110)
}
