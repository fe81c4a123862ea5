// Package sandbox runs the calling program again in private network, mount,
// process and cgroup namespaces. A kubelet that is started there has no route
// out and changes nothing on the machine, and all that it starts ends with the
// program.
package sandbox

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

// NodeIP is on the sandbox's loopback device. A kubelet refuses 127.0.0.1.
const NodeIP = "10.200.0.1"

const insideEnv = "E2E_IN_SANDBOX"

//go:embed enter.sh
var enterScript string

// Inside reports whether this process was started by Rerun.
func Inside() bool { return os.Getenv(insideEnv) != "" }

// Check says why this machine cannot run a sandbox, if it cannot.
func Check() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("a real node needs root on Linux, to create namespaces and cgroups")
	}
	if out, err := exec.Command("unshare", "--net", "--mount", "--pid", "--cgroup", "--uts", "--ipc", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("a real node needs util-linux's unshare, and the right to create namespaces, which a container has only if it is privileged: %w: %s", err, out)
	}
	return nil
}

// Rerun runs this program with the same arguments in a new sandbox, and returns
// its exit code. Nothing can be downloaded there.
func Rerun(ctx context.Context, env ...string) (code int, err error) {
	busybox, err := tools.BusyBox.Path(ctx)
	if err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// An interrupt must not end this process before it has removed the cgroups.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	groups, err := createCgroups()
	defer func() { err = errors.Join(err, groups.remove()) }()
	if err != nil {
		return 0, fmt.Errorf("a real node needs to create cgroups: %w", err)
	}

	// The script ends the sandbox when this pipe closes, which happens however this process ends.
	leash, held, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer func() { _, _ = leash.Close(), held.Close() }()

	const join = `for group in $CGROUPS; do echo $$ >"$group/cgroup.procs" || exit; done; exec "$@"`
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", join, "sh",
		"unshare", "--net", "--mount", "--pid", "--cgroup", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc",
		busybox, "sh", "-c", enterScript, "sandbox", self}, os.Args[1:]...)...)
	cmd.Env = append(cmd.Environ(), append(env, insideEnv+"=1", "NODE_IP="+NodeIP, "BUSYBOX="+busybox, "CGROUPS="+groups.String())...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{leash}
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return 0, fmt.Errorf("run the sandbox: %w", cmp.Or(context.Cause(ctx), err))
	}
	return cmd.ProcessState.ExitCode(), nil
}
