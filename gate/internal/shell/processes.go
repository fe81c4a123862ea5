package shell

import (
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"
)

const (
	// patience is how long a command gets to end after a signal. A GitHub runner kills the gate 10 s after its first one.
	patience = 4 * time.Second
	// lastOutput is how long the output is still read after the kill. Only a process that was not found can keep it open.
	lastOutput = 500 * time.Millisecond
	pollPeriod = 25 * time.Millisecond
)

// Processes are those of every command that has been run. It is safe for concurrent use.
type Processes struct {
	// Signal returns the one to pass on to a command when its context ends.
	Signal func() os.Signal

	mu   sync.Mutex
	jobs []*job
}

// job is one command, and all that it has started.
type job struct {
	group
	// output is what they write. relayed is closed once all of it has been said.
	output  *os.File
	relayed chan struct{}

	signalled, ended sync.Once
	killAt           time.Time
}

// Run runs a command to its end. What the command leaves in the background runs until
// ctx ends or until Close, and Say gets its output for as long.
func (p *Processes) Run(ctx context.Context, c Command) Exit {
	j := &job{relayed: make(chan struct{})}
	cmd, err := j.begin(ctx, c, p.Signal)
	if err != nil {
		j.kill()
		return notStarted(err)
	}
	exit := exitOf(cmd.Wait())
	if !c.EndsChildren {
		select {
		case <-j.relayed:
		case <-ctx.Done():
		case <-time.After(patience): // a process in the background holds the output open
		}
	}
	if c.EndsChildren || ctx.Err() != nil {
		j.end()
		return exit
	}
	context.AfterFunc(ctx, j.end)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.jobs = append(p.jobs, j)
	return exit
}

// Close ends whatever the commands have left running. Call it once every Run has returned.
func (p *Processes) Close() {
	var all sync.WaitGroup
	for _, j := range p.jobs {
		all.Go(j.end)
	}
	all.Wait()
	p.jobs = nil
}

// begin starts the command. Its pipes are the job's own, since those of os/exec close when the first process ends.
func (j *job) begin(ctx context.Context, c Command, signal func() os.Signal) (*exec.Cmd, error) {
	cmd, err := j.command(ctx, c)
	if err != nil {
		return nil, err
	}
	stdin, closeStdin, err := inputOf(c.Stdin)
	if err != nil {
		return nil, err
	}
	defer closeStdin()
	output, written, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = written.Close() }() // the command has its own copy
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, c.Env...), stdin, written, written
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	cmd.WaitDelay = patience
	cmd.Cancel = func() error {
		j.askToEnd(signal())
		return nil
	}
	if err := j.start(cmd); err != nil {
		_ = output.Close()
		return nil, err
	}
	j.output = output
	go func() {
		defer close(j.relayed)
		eachLine(output, c.Say)
	}()
	return cmd, nil
}

// askToEnd signals every process, the first time that it is called.
func (j *job) askToEnd(signal os.Signal) {
	j.signalled.Do(func() {
		j.killAt = time.Now().Add(patience)
		_ = j.signal(signal) // they may all have ended
	})
}

// end asks the processes to end, gives them their time, and kills the rest.
func (j *job) end() {
	j.ended.Do(func() {
		j.askToEnd(syscall.SIGTERM)
		for j.isAlive() && time.Now().Before(j.killAt) {
			time.Sleep(pollPeriod)
		}
		j.kill()
		select {
		case <-j.relayed:
		case <-time.After(lastOutput):
		}
		_ = j.output.Close()
		<-j.relayed
	})
}

func (j *job) isAlive() bool {
	select {
	case <-j.relayed:
		return j.hasProcesses()
	default:
		return true // a process holds the output open
	}
}

// inputOf returns the standard input to give a command, and a function to call once the command has started.
func inputOf(from io.Reader) (io.Reader, func(), error) {
	file, isFile := from.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd()))
	switch {
	case from == nil, isFile && !isTerminal:
		return from, func() {}, nil
	case isTerminal && !isInForeground(file):
		return nil, func() {}, nil
	}
	// A command that read the terminal itself would be stopped, since its process group is not in the foreground.
	read, written, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	go func() {
		_, _ = io.Copy(written, from) // the command need not read it all
		_ = written.Close()
	}()
	return read, func() { _ = read.Close() }, nil
}
