//go:build unix

package shell

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// members lists the command's living processes: those in its process group, and the strays that have left it,
// as those under timeout or setsid do. A stray is known by a variable that it has inherited. Only Linux shows any of this, in /proc.
func (g *group) members() (inGroup, strays []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	keeper := g.keeper.Process.Pid
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		processGroup, err := syscall.Getpgid(pid)
		switch {
		case err != nil || pid == keeper:
		case processGroup == keeper && !isZombie(folder):
			inGroup = append(inGroup, pid)
		case g.isMarked(folder):
			strays = append(strays, pid)
		}
	}
	return inGroup, strays
}

// isZombie knows a process that has ended, and that nobody has reaped. In a container with no init, nobody will.
func isZombie(folder string) bool {
	status, err := os.ReadFile(filepath.Join(folder, "status"))
	return err != nil || bytes.Contains(status, []byte("State:\tZ"))
}

func (g *group) isMarked(folder string) bool {
	environment, _ := os.ReadFile(filepath.Join(folder, "environ")) // that of another user's process cannot be read, and is not the command's
	return bytes.Contains(environment, []byte(g.mark))
}

func (g *group) hasProcesses() bool {
	inGroup, strays := g.members()
	return len(inGroup)+len(strays) > 0
}

func (g *group) signalStrays(signal syscall.Signal) {
	_, strays := g.members()
	for _, pid := range strays {
		_ = syscall.Kill(pid, signal) // it may just have ended
	}
}
