package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/OWNER/rollout-gate/e2e/internal/tools"
)

const startTimeout = 2 * time.Minute

// process is a program that can be stopped and started again.
type process struct {
	name    string // of its log, and in errors
	program tools.Program
	dir     string
	args    []string
	env     []string

	mu     sync.Mutex
	leash  io.Closer // nil while stopped
	exited chan struct{}
}

// add has the cluster stop a process when it stops.
func (c *Cluster) add(p *process) *process {
	p.dir = c.Dir
	c.processes = append(c.processes, p)
	return p
}

// start runs the program, and waits for ready to succeed.
func (p *process) start(ctx context.Context, ready func(context.Context) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.spawn(ctx); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited; its log ends:\n%s", p.name, p.logTail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", p.name, err, p.logTail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *process) spawn(ctx context.Context) error {
	path, err := p.program.Path(ctx)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	// The watchdog kills its process group when its input closes, which happens
	// however this process ends. Pdeathsig would work only on Linux, and would
	// leave behind the plugins that the controller starts.
	watchdog := exec.Command("/bin/sh", "-c", "read _; kill -s KILL 0")
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	leash, err := watchdog.StdinPipe()
	if err != nil {
		return err
	}
	if err := watchdog.Start(); err != nil {
		return err
	}
	release := func() {
		_ = leash.Close()
		_ = watchdog.Wait() // always "killed"
	}

	cmd := exec.Command(path, p.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, log, log
	// Nothing is inherited, so that no proxy setting or real credential reaches it.
	// Collecting garbage less often trades spare memory for scarce CPU.
	cmd.Env = append([]string{"HOME=" + p.dir, "TMPDIR=" + p.dir, "GOGC=200"}, p.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		release()
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		release()
		close(exited)
	}()
	p.leash, p.exited = leash, exited
	return nil
}

// stop kills the program: a graceful API server would wait a minute for its watches.
func (p *process) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leash != nil {
		_ = p.leash.Close()
		<-p.exited
		p.leash = nil
	}
}

func (p *process) logPath() string { return filepath.Join(p.dir, p.name+".log") }

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.logPath()) // only decorates another error
	return log[max(0, len(log)-2000):]
}

// logs returns a readiness check for the first start of a program that has no port to ask.
func (p *process) logs(text string) func(context.Context) error {
	return func(context.Context) error {
		log, err := os.ReadFile(p.logPath())
		if err == nil && !bytes.Contains(log, []byte(text)) {
			return errors.New("it has not logged " + text)
		}
		return err
	}
}
