// Package shell runs the user's own commands, and leaves none of their processes behind.
package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// Command is a program to run, or a line for the shell.
type Command struct {
	// Args are the program and its arguments, which no shell sees. If there are none, the shell runs Line.
	Args []string
	Line string
	Env  Env
	// Stdin is nil for a command that gets nothing on its standard input.
	Stdin io.Reader
	// EndsChildren ends what the command leaves in the background as soon as the command itself has ended.
	EndsChildren bool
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
	return OutputFor(ctx, env, nil, args...)
}

// OutputFor is Output for a program that gets something on its standard input.
func OutputFor(ctx context.Context, env Env, stdin io.Reader, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.WaitDelay = append([]string{}, env...), stdin, time.Second
	output, err := cmd.Output()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended {
		return output, fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}
