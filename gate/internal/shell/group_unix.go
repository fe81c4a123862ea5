//go:build unix

package shell

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// keeperScript kills its process group when its input ends. The gate holds the
// other end of that pipe, so this works even if the gate itself is killed.
const keeperScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// group is a process group, led by a keeper.
type group struct {
	keeper   *exec.Cmd
	lifeline io.Closer
	// mark is an environment variable that only the command's processes have.
	mark string
}

func (g *group) command(ctx context.Context, c Command) (*exec.Cmd, error) {
	keeper := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", keeperScript)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	g.keeper, g.lifeline, g.mark = keeper, lifeline, "STARTED_BY_ROLLOUT_GATE="+rand.Text()
	args := c.Args
	if len(args) == 0 {
		args = []string{"/bin/sh", "-e", "-c", c.Line} // with -e, a script of several lines fails if any of them does
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: keeper.Process.Pid}
	return cmd, nil
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Env, g.mark)
	return cmd.Start()
}

func (g *group) signal(signal os.Signal) error {
	number, _ := signal.(syscall.Signal)
	g.signalStrays(number)
	return syscall.Kill(-g.keeper.Process.Pid, number)
}

func (g *group) kill() {
	if g.keeper != nil {
		_ = g.signal(syscall.SIGKILL) // the keeper is not reaped yet, so the group's id is still its own
		_ = g.lifeline.Close()
		_ = g.keeper.Wait()
	}
}

// isInForeground reports whether the gate may read the terminal. A background job that tries is stopped.
func isInForeground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}
