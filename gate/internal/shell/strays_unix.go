//go:build unix

package shell

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// signalStrays signals the command's processes that have left its process group,
// as those under timeout or setsid do. They are known by a variable that they have
// inherited. Only Linux shows that, in /proc.
func (g *group) signalStrays(signal syscall.Signal) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ") // the pattern is well formed
	for _, path := range paths {
		environment, _ := os.ReadFile(path) // that of another user's process cannot be read, and is not the command's
		if !bytes.Contains(environment, []byte(g.mark)) {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if in, err := syscall.Getpgid(pid); err == nil && in != g.keeper.Process.Pid {
			_ = syscall.Kill(pid, signal) // it may just have ended
		}
	}
}
