// Package shell runs the user's own command line, and leaves none of its processes behind.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	// patience is how long a command gets to end after a signal. A GitHub runner kills the gate 10 s after its first one.
	patience = 4 * time.Second
	// longestLine is where a line of output is broken.
	longestLine = 16 << 10
)

// Command is a command line, and the processes that it starts.
type Command struct {
	Line string
	Env  []string
	// Say gets each line that it writes, to standard output or error.
	Say func(line string)
	// Signal returns the one to pass on when the context ends.
	Signal func() os.Signal

	group group
}

// Run runs the command, with nothing on its standard input. An error completes "the command".
func (c *Command) Run(ctx context.Context) error {
	cmd, err := c.group.command(ctx, c.Line)
	if err != nil {
		return fmt.Errorf("could not be started: %w", err)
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
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append([]string{}, c.Env...), input, input, patience
	cmd.Cancel = func() error { return c.group.signal(c.Signal()) }
	if err = c.group.start(cmd); err == nil {
		err = cmd.Wait()
	}
	_ = input.Close() // a pipe in memory cannot fail
	<-relayed
	exit, ended := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // what it left in the background still holds the output
		return nil
	case ended && exit.Exited():
		return fmt.Errorf("exited with code %d", exit.ExitCode())
	case ended:
		return fmt.Errorf("was ended by a %w", exit)
	}
	return fmt.Errorf("could not be run: %w", err)
}

// Close kills whatever the command has left running. Call it once Run has returned.
func (c *Command) Close() { c.group.kill() }
