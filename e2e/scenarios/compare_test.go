package scenarios

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// pluginSlack is how much longer than the gate the plugin may take before it
// counts as hanging. It is over twice the deadline of any scenario that stalls.
const pluginSlack = 20 * time.Second

type pluginRun struct {
	exit chan int
	// early is set if it answered before the update was applied, so that a pass is about the one before.
	early bool
}

// beside starts "kubectl argo rollouts status" next to the gate, under -compare.
//
// Scenarios call it once the update has been applied, and only where the right
// answer follows from the Rollout alone within its own progress deadline. The
// plugin does not claim to know which update is meant, to question what a person
// skipped, to notice a dead controller, to fail early, or to act.
func (g *gate) beside() *gate {
	g.Helper()
	return g.besideProgram(tools.KubectlPlugin, "status", g.args[0])
}

// besideProgram starts a program that answers the gate's question, under -compare.
func (g *gate) besideProgram(program tools.Program, args ...string) *gate {
	g.Helper()
	if *compare == "" {
		return g
	}
	path, err := program.Path(context.Background())
	g.must(err)
	cmd := exec.CommandContext(g.Context(), path, append(args, "--kubeconfig", g.cluster.Kubeconfig, "-n", g.name)...)
	cmd.Env = []string{"HOME=" + g.dir}
	g.must(cmd.Start())
	g.plugin = &pluginRun{exit: make(chan int, 1)}
	go func() {
		_ = cmd.Wait() // the exit code is what counts
		g.plugin.exit <- cmd.ProcessState.ExitCode()
	}()
	return g
}

// tally appends a line with how each tool did.
func (g *gate) tally(want, gateExit int) {
	g.Helper()
	if g.plugin == nil {
		return
	}
	plugin := "hang"
	select {
	case exit := <-g.plugin.exit:
		if plugin = grade(want, exit); g.plugin.early && exit == passed {
			plugin = "false pass"
		}
	case <-time.After(pluginSlack):
	}
	g.noteGrades(grade(want, gateExit), plugin)
}

func (g *gate) noteGrades(ofGate, ofOther string) {
	g.Helper()
	f, err := os.OpenFile(*compare, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	g.must(err)
	_, err = fmt.Fprintf(f, "%s\t%s\t%s\n", g.label, ofGate, ofOther)
	g.must(err)
	g.must(f.Close())
}

// grade asks only for pass or fail: the plugin has no other exit codes.
func grade(want, got int) string {
	switch {
	case (want == passed) == (got == passed):
		return "right"
	case got == passed:
		return "false pass"
	}
	return "false failure"
}
