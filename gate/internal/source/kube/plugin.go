package kube

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const pluginMark = "STARTED_BY_ROLLOUT_GATE"

// Plugins ends the credential plugins of one run. client-go starts a plugin with no
// context and keeps its process to itself, so each gets a variable by which it can be
// found, and which whatever it starts inherits. The zero value is ready.
type Plugins struct{ id atomic.Pointer[string] }

func (p *Plugins) mark(config *rest.Config) {
	if p != nil && config.ExecProvider != nil {
		p.id.CompareAndSwap(nil, new(rand.Text()))
		config.ExecProvider.Env = append(config.ExecProvider.Env, clientcmdapi.ExecEnvVar{Name: pluginMark, Value: *p.id.Load()})
	}
}

// End kills a plugin that is still running, with all that it started. If none is, it leaves
// alone what earlier ones started, such as a key agent. It finds processes only on Linux.
func (p *Plugins) End() {
	id := p.id.Load()
	if id == nil {
		return
	}
	var marked []int
	hung := false
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		// A process that has ended, or is another user's, cannot be read and is not ours.
		if variables, _ := os.ReadFile(process + "/environ"); bytes.Contains(variables, []byte(pluginMark+"="+*id)) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			status, _ := os.ReadFile(process + "/status")
			marked, hung = append(marked, pid), hung || bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid()))
		}
	}
	for _, pid := range marked {
		if process, err := os.FindProcess(pid); err == nil && hung {
			_ = process.Kill() // it may have ended meanwhile
		}
	}
}
