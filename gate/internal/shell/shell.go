// Package shell runs the user's own commands, and leaves none of their processes behind.
package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// patience is how long a command gets to end after a signal. A GitHub runner kills the gate 10 s after its first one.
	patience = 4 * time.Second
	// longestLine is where a line of output is broken.
	longestLine = 16 << 10
)

// Command is a program to run, or a line for the shell.
type Command struct {
	// Args are the program and its arguments, which no shell sees. If there are none, the shell runs Line.
	Args []string
	Line string
	Env  Env
	// Stdin is nil for a command that gets nothing on its standard input.
	Stdin io.Reader
	// Stdout, if it is set, gets the standard output in place of Say.
	Stdout io.Writer
	// Say gets each line that the command writes, to standard output or error.
	Say func(line string)
}

// Exit is how a command ended.
type Exit struct {
	// Failure completes "the command", as in "exited with code 9". It is "" if the command succeeded.
	Failure string
	// Code is the exit code, if the command exited by itself.
	Code       int
	NotStarted bool
	// Lines are the last lines of its output, as the log showed them. Whoever logs them fills this in.
	Lines []string
}

// Processes are those of every command that has been run. It is safe for concurrent use.
type Processes struct {
	// Signal returns the one to pass on to a command when its context ends.
	Signal func() os.Signal

	mu     sync.Mutex
	groups []*group
}

// Run runs a command to its end. What the command leaves in the background runs until Close.
func (p *Processes) Run(ctx context.Context, c Command) Exit {
	g := p.newGroup()
	cmd, err := g.command(ctx, c)
	if err != nil {
		return notStarted(err)
	}
	output, input := io.Pipe()
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		for lines := bufio.NewReaderSize(output, longestLine); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			c.Say(string(line))
		}
	}()
	defer func() {
		_ = input.Close() // a pipe in memory cannot fail
		<-relayed
	}()
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, c.Env...), c.Stdin, input, input
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	cmd.WaitDelay = patience
	cmd.Cancel = func() error { return g.signal(p.Signal()) }
	if err := g.start(cmd); err != nil {
		return notStarted(err)
	}
	return exitOf(cmd.Wait())
}

func (p *Processes) newGroup() *group {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := &group{}
	p.groups = append(p.groups, g)
	return g
}

// Close kills whatever the commands have left running. Call it once every Run has returned.
func (p *Processes) Close() {
	for _, g := range p.groups {
		g.kill()
	}
	p.groups = nil
}

func notStarted(err error) Exit {
	return Exit{Failure: "could not be started: " + err.Error(), NotStarted: true}
}

func exitOf(err error) Exit {
	exit, ended := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // what it left in the background still holds the output
		return Exit{}
	case ended && exit.Exited():
		return Exit{Failure: fmt.Sprintf("exited with code %d", exit.ExitCode()), Code: exit.ExitCode()}
	case ended:
		return Exit{Failure: "was ended by a " + exit.Error()}
	}
	return Exit{Failure: "could not be run: " + err.Error()}
}

// Output runs a program that only reads, and returns its standard output. An error quotes its standard error.
func Output(ctx context.Context, env Env, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.WaitDelay = append([]string{}, env...), time.Second
	output, err := cmd.Output()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended {
		return output, fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}
